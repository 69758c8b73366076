"""The step of a Network on the CPU, for one stream or for sixteen at a time."""

from typing import NamedTuple

import numpy as np

from twin.jit import compiled
from twin.lanes import (
    WIDTH,
    get,
    greater,
    inlined,
    lesser,
    load,
    put,
    store,
    swish,
    unless_nan,
)
from twin.signals import Integers, Singles

SIGN_SOFTNESS = 0.1
"""The smooth sign of a feature s is s / (|s| + SIGN_SOFTNESS), and its smooth size s times that."""
HARD_LIMIT = 4.0
"""Features saturate at this multiple of their limit, so the force is bounded whatever comes in."""
DUST = 1e-15
"""Added to each state so that a decaying one never becomes a slow subnormal number."""


class Packed(NamedTuple):
    """A Network's weights as the kernels read them. Matrices are (sources, targets padded to WIDTH)."""

    states: int
    inputs: int
    forces: int
    sensors: int
    features: int
    outputs: int
    degree: int
    has_signs: bool
    rotation: Singles
    drive: Singles
    feature_map: Singles
    readout: Singles
    limits: Singles
    terms: Integers
    """(terms, 3): the force, and the two rows of the basis table whose product it is."""
    coefficients: Singles
    layers: Singles
    widths: Integers


def padded(rows: int) -> int:
    return -(-rows // WIDTH) * WIDTH


def work_array(*shape: int) -> Singles:
    """Zeros that start on a cache line: a vector that straddles two costs double."""
    size = int(np.prod(shape))
    spare = np.zeros(size + WIDTH, np.float32)
    start = -spare.ctypes.data % (4 * WIDTH) // 4
    return spare[start : start + size].reshape(shape)


@inlined
def multiply(
    weights: Singles,
    sources: int,
    targets: int,
    source: Singles,
    first: int,
    target: Singles,
    at: int,
    activated: bool = False,
) -> None:
    """target[at:] = weights.T @ source[first:], overwriting the padding too; swish of that if `activated`."""
    stride = weights.shape[1]
    if source.ndim == 1:
        # One stream: the lanes run over the targets.
        for i in range(0, targets, WIDTH):
            even = load(weights, i) * get(source, first)
            odd = even * 0.0
            for j in range(1, sources - 1, 2):
                odd = odd + load(weights, j * stride + i) * get(source, first + j)
                even = even + load(weights, (j + 1) * stride + i) * get(source, first + j + 1)
            if sources % 2 == 0:
                odd = odd + load(weights, (sources - 1) * stride + i) * get(source, first + sources - 1)
            store(target, at + i, swish(even + odd) if activated else even + odd)
    else:
        flat = weights.reshape(weights.size)
        for i in range(0, targets, 4):
            a = b = c = d = put(target, at + i, 0.0)
            for j in range(sources):
                value, row = get(source, first + j), j * stride + i
                a = a + value * get(flat, row)
                b = b + value * get(flat, row + 1)
                c = c + value * get(flat, row + 2)
                d = d + value * get(flat, row + 3)
            if activated:
                a, b, c, d = swish(a), swish(b), swish(c), swish(d)
            put(target, at + i, a)
            put(target, at + i + 1, b)
            put(target, at + i + 2, c)
            put(target, at + i + 3, d)


@inlined
def expand(model: Packed, features: Singles, first: int, values: Singles, slopes: Singles) -> None:
    """The basis table and its slopes: for each feature 1, its powers, then its smooth size and sign.

    Beyond the feature's limit each power goes on as a straight line.
    """
    for i in range(model.features):
        limit, row = get(model.limits, i), i * (model.degree + 3)
        feature = lesser(greater(get(features, first + i), -HARD_LIMIT * limit), HARD_LIMIT * limit)
        inside = lesser(greater(feature, -limit), limit)
        power = put(values, row, 1.0)
        for exponent in range(1, model.degree + 1):
            slope = put(slopes, row + exponent, power * np.float32(exponent))
            power = power * inside
            put(values, row + exponent, power + slope * (feature - inside))
        if not model.has_signs:
            continue
        softness = np.float32(SIGN_SOFTNESS)
        inverse = np.float32(1) / (greater(feature, np.float32(0) - feature) + softness)
        sign = put(values, row + model.degree + 2, feature * inverse)
        steepness = put(slopes, row + model.degree + 2, inverse * inverse * softness)
        put(values, row + model.degree + 1, feature * sign)
        put(slopes, row + model.degree + 1, sign + feature * steepness)


@inlined
def rotate(model: Packed, signals: Singles, pushed: Singles) -> None:
    """The next state, in place: each pair of states turns by its block and takes its push."""
    dust = np.float32(DUST)
    for i in range(0, model.states, 2):
        first, second = get(signals, i), get(signals, i + 1)
        for row in range(i, i + 2):
            turned = first * get(model.rotation, 2 * row) + (second * get(model.rotation, 2 * row + 1) + dust)
            put(signals, row, turned + get(pushed, row))


@inlined
def _perceptron(model: Packed, features: Singles, first: int, hidden: Singles) -> int:
    """Returns the row of `hidden` at which the MLP's output begins.

    Layers write to its two halves in turn. The row before each half holds 1, for the bias.
    """
    here, there = WIDTH, WIDTH + len(hidden) // 2
    put(hidden, here - 1, 1.0)
    put(hidden, there - 1, 1.0)
    for i in range(model.features):
        put(hidden, here + i, get(features, first + i))
    for layer in range(len(model.layers)):
        sources, targets, is_hidden = (
            model.widths[layer] + 1,
            model.widths[layer + 1],
            layer + 1 < len(model.layers),
        )
        multiply(model.layers[layer], sources, targets, hidden, here - 1, hidden, there, is_hidden)
        here, there = there, here
    return here


@compiled(_nrt=False, fastmath={"contract"})
def step(
    model: Packed, work: Singles, inputs: Singles, measured: Singles, predicted: Singles, trace: Singles
) -> None:
    """Steps through the samples. `work` is five work arrays, the first of which begins with the state."""
    signals, scratch, values, slopes, hidden = work[0], work[1], work[2], work[3], work[4]
    first_force = model.states + 1 + model.inputs
    first_error = first_force + model.forces
    first_feature = first_error + model.sensors
    put(signals, model.states, 1.0)
    for k in range(len(inputs)):
        for i in range(model.inputs):
            put(signals, model.states + 1 + i, get(inputs[k], i))
        if model.forces:
            multiply(model.feature_map, first_force, model.features, signals, 0, signals, first_feature)
            first_output = _perceptron(model, signals, first_feature, hidden) if len(model.layers) else 0
            expand(model, signals, first_feature, values, slopes)
            term = 0
            for i in range(model.forces):
                force = get(hidden, first_output + i)
                while term < len(model.terms) and model.terms[term, 0] == i:
                    product = get(values, model.terms[term, 1]) * get(values, model.terms[term, 2])
                    force = force + product * get(model.coefficients, term)
                    term += 1
                put(signals, first_force + i, force)
        multiply(model.readout, first_error, model.outputs, signals, 0, scratch, 0)
        for i in range(model.outputs):
            put(predicted[k], i, get(scratch, i))
        for i in range(model.sensors):
            put(signals, first_error + i, unless_nan(get(measured[k], i) - get(scratch, i), 0.0))
        if len(trace):
            row = trace[k]
            for i in range(len(row)):
                put(row, i, get(signals, i))
        multiply(model.drive, first_feature - model.states, model.states, signals, model.states, scratch, 0)
        rotate(model, signals, scratch)
