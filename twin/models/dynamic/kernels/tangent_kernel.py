"""The step, linearised along a trace. The lanes run over directions, and for the polynomial over samples."""

from typing import NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.compute.lanes import (
    WIDTH,
    get,
    inlined,
    keep_loops_plain,
    lanes_of,
    load,
    merged,
    put,
    rows_from,
    scratch,
    store,
    transpose,
)
from twin.models.dynamic.kernels.packing import Packed
from twin.models.dynamic.kernels.pieces import TILE, expand, multiply, plan_product, plan_size, turn
from twin.signals import Integers, Mask, Singles


class Pushes(NamedTuple):
    """What the weights' own change adds to the signals. A cell is one signal's push in one direction."""

    groups: Integers
    """The first cell of each group of WIDTH directions, and the end of the last."""
    cells: Integers
    """(cells, 3): the signal, the direction's lane, and the end of its entries."""
    sources: Integers
    """For each entry: a column of the trace or, counting on from those, a term."""
    sizes: Singles
    most_cells: int
    """In any group."""


@inlined
def _sum_cells(pushes: Pushes, first: int, stop: int, sources: Singles, sums: Singles) -> None:
    entry = get(merged(pushes.cells), 3 * first - 1) if first else 0
    for cell in range(first, stop):
        total, end = lanes_of(0.0), get(merged(pushes.cells), 3 * cell + 2)
        while entry < end:
            total = total + get(sources, get(pushes.sources, entry)) * get(pushes.sizes, entry)
            entry += 1
        put(sums, cell - first, total)


@inlined
def _push(cells: Integers, count: int, pushes: Singles, unit: Singles, base: Singles) -> None:
    for cell in range(count):
        signal, lane = get(cells, 3 * cell), get(cells, 3 * cell + 1)
        put(base, signal, get(base, signal) + get(unit, lane) * get(pushes, cell * WIDTH))


@inlined
def _list_links(model: Packed, slots: Integers, links: Integers) -> int:
    """Which forces depend on which features. `slots` gives each factor of each term its link."""
    count = 0
    for factor in range(2 * len(model.terms)):
        force, row = model.terms[factor // 2, 0], model.terms[factor // 2, 1 + factor % 2]
        link, feature = 0, row % len(model.limits)
        while link < count and (links[2 * link] != force or links[2 * link + 1] != feature):
            link += 1
        links[2 * link], links[2 * link + 1], slots[factor] = force, feature, link
        count = max(count, link + 1)
    return count


@inlined
def _differentiate(
    model: Packed, values: Singles, slopes: Singles, slots: Integers, products: Singles, jacobian: Singles
) -> None:
    """Each term's value, and its share of its links' slopes."""
    for term in range(len(model.terms)):
        a, b, coefficient = model.terms[term, 1], model.terms[term, 2], get(model.coefficients, term)
        put(products, term, get(values, a) * get(values, b))
        for link, own, other in ((slots[2 * term], a, b), (slots[2 * term + 1], b, a)):
            put(jacobian, link, get(jacobian, link) + get(slopes, own) * get(values, other) * coefficient)


@compiled(_nrt=False, fastmath={"contract"})
def propagate(
    model: Packed,
    whitening: Singles,
    pushes: Pushes,
    trace: Singles,
    seen: Mask,
    derivatives: Singles,
    result: Singles,
) -> None:
    """Moves `derivatives`, which is (states, directions), through the trace."""
    keep_loops_plain()
    wide, directions, width, terms = whitening, derivatives.shape[1], trace.shape[1], len(model.terms)
    first_force = model.states + 1 + model.inputs
    first_error, first_feature = first_force + model.forces, width - model.features
    change, base, zeros = (
        scratch(wide, width + TILE),
        scratch(wide, width + TILE),
        scratch(wide, width + TILE),
    )
    sums, basis_rows = scratch(wide, width + TILE), (model.degree + 3) * len(model.limits)
    values, slopes = scratch(wide, basis_rows), scratch(wide, basis_rows)
    sources, jacobian = scratch(wide, width + WIDTH + terms), scratch(wide, 2 * terms)
    recent, unit, cells = scratch(wide, width + 1), scratch(wide, WIDTH), scratch(wide, pushes.most_cells)
    for lane in range(WIDTH):
        unit[lane, lane] = 1
    slots, links = scratch(model.widths, 2 * terms), scratch(model.widths, 4 * terms)
    link_count = _list_links(model, slots, links)
    room = plan_size(model.feature_map) + plan_size(model.readout) + plan_size(model.drive)
    plan = scratch(model.widths, room + plan_size(whitening))
    at = plan_product(model.feature_map, 0, model.states, model.features, wide, plan, 0)
    at = plan_product(model.readout, 0, first_error, model.sensors, wide, plan, at)
    at = plan_product(whitening, 0, model.sensors, model.sensors, wide, plan, at)
    plan_product(model.drive, 1 + model.inputs, len(model.drive), model.states, wide, plan, at)
    forces, errors = rows_from(change, first_force), rows_from(change, first_error)
    features = rows_from(change, first_feature)
    for first in range(0, len(trace), WIDTH):
        samples = min(WIDTH, len(trace) - first)
        rows = rows_from(merged(trace), first * width)
        if (first + WIDTH) * width + WIDTH > trace.size:  # Whole squares would reach beyond the trace's end.
            for i in range(samples * width):
                put(merged(recent), i, get(rows, i))
            rows = merged(recent)
        for i in range(0, width, WIDTH):
            transpose(rows, i, width, sources, i * WIDTH, WIDTH)
        expand(model, rows_from(sources, first_feature), values, slopes)
        for link in range(link_count):
            put(jacobian, link, 0.0)
        _differentiate(model, values, slopes, slots, rows_from(sources, width), jacobian)
        for group in range(directions // WIDTH):
            own = min(group, len(pushes.groups) - 1), min(group + 1, len(pushes.groups) - 1)
            first_cell, stop_cell = get(pushes.groups, own[0]), get(pushes.groups, own[1])
            _sum_cells(pushes, first_cell, stop_cell, sources, cells)
            places = rows_from(merged(pushes.cells), 3 * first_cell)
            for i in range(model.states):
                put(change, i, load(derivatives, i * directions + group * WIDTH))
            for sample in range(samples):
                k = first + sample
                turn(model, change, base)
                for i in range(first_force, width):
                    put(base, i, 0.0)
                _push(places, stop_cell - first_cell, rows_from(merged(cells), sample), unit, base)
                pushed = rows_from(base, first_feature)
                at = multiply(model.feature_map, model.features, plan, 0, change, pushed, features)
                for i in range(model.forces):
                    put(forces, i, get(base, first_force + i))
                for link in range(link_count):
                    force, slope = get(links, 2 * link), get(merged(jacobian), link * WIDTH + sample)
                    put(forces, force, get(forces, force) + get(features, get(links, 2 * link + 1)) * slope)
                at = multiply(
                    model.readout, model.sensors, plan, at, change, rows_from(base, first_error), sums
                )
                for i in range(model.sensors):
                    put(errors, i, get(sums, i) * np.float32(-1 if seen[k] else 0))
                at = multiply(whitening, model.sensors, plan, at, errors, zeros, sums)
                for i in range(model.sensors):
                    store(result, (k * model.sensors + i) * directions + group * WIDTH, get(sums, i))
                multiply(model.drive, model.states, plan, at, rows_from(change, model.states), base, change)
            for i in range(model.states):
                store(derivatives, i * directions + group * WIDTH, get(change, i))
