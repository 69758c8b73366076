"""The step of a Network on the CPU: for one stream, or for sixteen with shared weights or each its own."""

from twin.compute.jit import compiled
from twin.compute.lanes import (
    WIDTH,
    get,
    get_span,
    inlined,
    keep_loops_plain,
    load,
    merged,
    put,
    put_span,
    rows_from,
    scratch,
    span,
    store,
    swish,
    transpose,
    unless_nan,
)
from twin.models.dynamic.kernels.packing import Packed
from twin.models.dynamic.kernels.pieces import expand, multiply, plan_product, plan_size, turn
from twin.signals import Integers, Singles


@inlined
def _plan(model: Packed, work: Singles, plan: Integers) -> None:
    """The products, in the order in which a step takes them."""
    known, at = model.states + 1 + model.inputs, 0
    if model.forces:
        at = plan_product(model.feature_map, 0, known, model.features, work, plan, at)
        for layer in range(len(model.layers)):
            sources, targets = model.widths[layer] + 1, model.widths[layer + 1]
            at = plan_product(model.layers[layer], 0, sources, targets, work, plan, at)
    at = plan_product(model.readout, 0, known + model.forces, model.outputs, work, plan, at)
    plan_product(model.drive, 0, len(model.drive), model.states, work, plan, at)


@inlined
def _perceptron(
    model: Packed, plan: Integers, at: int, features: Singles, zeros: Singles, hidden: Singles, sums: Singles
) -> int:
    """The MLP's output, in `sums`. The row before `hidden` holds 1, for the bias."""
    for i in range(0, model.features, span(hidden)):
        put_span(hidden, i, get_span(features, features, i))
    for layer in range(len(model.layers)):
        targets = get(model.widths, layer + 1)
        at = multiply(model.layers[layer], targets, plan, at, rows_from(hidden, -1), zeros, sums)
        if layer + 1 < len(model.layers):
            for i in range(0, targets, span(hidden)):
                put_span(hidden, i, swish(get_span(sums, sums, i)))
    return at


@inlined
def _add_polynomial(model: Packed, values: Singles, base: Singles, forces: Singles) -> None:
    terms, term = merged(model.terms), 0
    for i in range(model.forces):
        force = get(base, i)
        while term < len(model.terms) and get(terms, 3 * term) == i:
            product = get(values, get(terms, 3 * term + 1)) * get(values, get(terms, 3 * term + 2))
            force = force + product * get(model.coefficients, term)
            term += 1
        put(forces, i, force)


@inlined
def _record(
    signals: Singles, width: int, by_stream: Singles, trace: Singles, places: Integers, sample: int
) -> None:
    """Copies whole vectors, which spill into the next sample's place."""
    row_length = len(by_stream)
    if signals.ndim > 1 and len(places):
        for i in range(0, width, WIDTH):
            transpose(signals, i * WIDTH, WIDTH, by_stream, i, row_length)
    rows = by_stream if signals.ndim > 1 else signals
    for stream in range(len(places)):
        start, columns = get(merged(places), 2 * stream), get(merged(places), 2 * stream + 1)
        source, target = stream * row_length + width - columns, start + sample * columns
        for i in range(0, columns, WIDTH):
            store(trace, target + i, load(rows, source + i))


@compiled(_nrt=False, fastmath={"contract"})
def step(
    model: Packed,
    state: Singles,
    inputs: Singles,
    measured: Singles,
    predicted: Singles,
    trace: Singles,
    places: Integers,
) -> None:
    """Moves `state` through the samples. For sixteen streams, those four arrays have a last axis over them.

    `places` has a row for each stream that is traced: where its part of the flat `trace` starts, and how many
    of the last columns of [x, 1, u, f, e, s] it takes. A vector's room must follow each part.
    """
    keep_loops_plain()
    first_force = model.states + 1 + model.inputs
    width = first_force + model.forces + model.sensors + model.features
    signals, turned = scratch(state, width + WIDTH), scratch(state, model.states + WIDTH)
    targets = max(model.outputs, model.forces, model.layers.shape[1]) + WIDTH
    zeros, sums = scratch(state, targets), scratch(state, targets)
    hidden = rows_from(scratch(state, model.layers.shape[1] + 2 * WIDTH), span(state))
    by_stream = scratch(state, (width // WIDTH + 2) * WIDTH)
    basis_rows = (model.degree + 3) * len(model.limits)
    values, slopes = scratch(state, basis_rows), scratch(state, basis_rows)
    room = plan_size(model.feature_map) + plan_size(model.readout) + plan_size(model.drive)
    plan = scratch(model.widths, room + 2 * plan_size(merged(model.layers)))
    _plan(model, state, plan)
    driving, forces = rows_from(signals, model.states), rows_from(signals, first_force)
    errors, features = rows_from(forces, model.forces), rows_from(signals, width - model.features)
    put(hidden, -1, 1.0)
    for i in range(model.states):
        put(signals, i, get(state, i))
    for k in range(len(inputs)):
        turn(model, signals, turned)
        put(driving, 0, 1.0)
        for i in range(model.inputs):
            put(driving, 1 + i, get(merged(inputs), k * model.inputs + i))
        at = 0
        if model.forces:
            at = multiply(model.feature_map, model.features, plan, at, signals, zeros, features)
            expand(model, features, values, slopes)
            if len(model.layers):
                at = _perceptron(model, plan, at, features, zeros, hidden, sums)
            _add_polynomial(model, values, sums if len(model.layers) else zeros, forces)
        at = multiply(model.readout, model.outputs, plan, at, signals, zeros, sums)
        for i in range(model.sensors):
            put(errors, i, unless_nan(get(merged(measured), k * model.sensors + i) - get(sums, i), 0.0))
        for i in range(model.outputs):
            put(merged(predicted), k * model.outputs + i, get(sums, i))
        _record(signals, width, by_stream, trace, places, k)
        multiply(model.drive, model.states, plan, at, driving, turned, signals)
    for i in range(model.states):
        put(state, i, get(signals, i))


@compiled(_nrt=False)
def transpose_into(source: Singles, target: Singles) -> None:
    """Both are contiguous, with whole vectors along both axes."""
    rows, columns = source.shape
    for i in range(0, rows, WIDTH):
        for j in range(0, columns, WIDTH):
            transpose(source, i * columns + j, columns, target, j * rows + i, rows)
