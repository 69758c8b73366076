"""The arithmetic that the step and its tangent share, each piece for one stream and for sixteen.

Both do the same sums in the same order, so a stream's results do not depend on the company that it had.
"""

import numpy as np

from twin.compute.lanes import (
    get,
    get_span,
    greater,
    inlined,
    is_zero,
    lanes_of,
    lesser,
    load,
    merged,
    put,
    put_span,
    span,
    store,
    swap_neighbours,
)
from twin.models.dynamic.kernels.packing import Packed
from twin.signals import Integers, Singles

SIGN_SOFTNESS = 0.1
"""The smooth sign of a feature s is s / (|s| + SIGN_SOFTNESS), and its smooth size s times that."""
HARD_LIMIT = 4.0
"""Features saturate at this multiple of their limit, so the force is bounded whatever comes in."""
DUST = 1e-15
"""Added to each state so that a decaying one never becomes a slow subnormal number."""
TILE = 4
"""Targets summed at a time on lanes: with two sums each, they keep both multipliers busy."""


@inlined
def plan_size(weights: Singles) -> int:
    return int((len(weights) // 2 + 1) * (weights.shape[1] // TILE))


@inlined
def plan_product(
    weights: Singles, first: int, stop: int, targets: int, work: Singles, plan: Integers, at: int
) -> int:
    """For each tile of targets, lists the pairs of sources from `first` to `stop` that have any weight.

    Each list follows the place where it ends. Returns where the next product's plan begins.
    """
    flat, stride, tile = merged(weights), weights.shape[1], max(span(work), TILE)
    for i in range(0, targets, tile):
        head, at = at, at + 1
        for j in range(first - first % 2, stop, 2):
            for target in range(i, i + tile, span(work)):
                even, odd = j * stride + target, (j + 1) * stride + target
                if not (is_zero(get_span(work, flat, even)) and is_zero(get_span(work, flat, odd))):
                    put(plan, at, j)
                    at += 1
                    break
        put(plan, head, at)
    return at


@inlined
def multiply(
    weights: Singles, targets: int, plan: Integers, at: int, source: Singles, base: Singles, target: Singles
) -> int:
    """target = base + weights.T @ source, overwriting the padding too. Returns the next place in the plan."""
    flat, stride = merged(weights), weights.shape[1]
    if source.ndim == 1:
        # One stream: the lanes run over the targets.
        for i in range(0, targets, span(source)):
            even, odd = load(base, i), lanes_of(0.0)
            first, at = at + 1, get(plan, at)
            for entry in range(first, at):
                j = get(plan, entry)
                even = even + load(flat, j * stride + i) * get(source, j)
                odd = odd + load(flat, (j + 1) * stride + i) * get(source, j + 1)
            store(target, i, even + odd)
    else:
        for i in range(0, targets, TILE):
            a, b, c, d = get(base, i), get(base, i + 1), get(base, i + 2), get(base, i + 3)
            p = q = r = s = lanes_of(0.0)
            first, at = at + 1, get(plan, at)
            for entry in range(first, at):
                j = get(plan, entry)
                value, row = get(source, j), j * stride + i
                a, b = a + value * get(flat, row), b + value * get(flat, row + 1)
                c, d = c + value * get(flat, row + 2), d + value * get(flat, row + 3)
                value, row = get(source, j + 1), row + stride
                p, q = p + value * get(flat, row), q + value * get(flat, row + 1)
                r, s = r + value * get(flat, row + 2), s + value * get(flat, row + 3)
            put(target, i, a + p)
            put(target, i + 1, b + q)
            put(target, i + 2, c + r)
            put(target, i + 3, d + s)
    return at


@inlined
def expand(model: Packed, features: Singles, values: Singles, slopes: Singles) -> None:
    """The basis table and its slopes. Beyond a feature's limit each power goes on as a straight line."""
    stride = len(model.limits)
    for i in range(0, model.features, span(features)):
        limit = get_span(features, model.limits, i)
        feature = get_span(features, features, i)
        feature = lesser(greater(feature, -HARD_LIMIT * limit), HARD_LIMIT * limit)
        inside = lesser(greater(feature, -1.0 * limit), limit)
        power, beyond = lanes_of(1.0), feature - inside
        put_span(values, i, power)
        for exponent in range(1, model.degree + 1):
            slope, power = power * np.float32(exponent), power * inside
            put_span(slopes, i + exponent * stride, slope)
            put_span(values, i + exponent * stride, slope * beyond + power)
        if model.has_signs:
            inverse = 1.0 / (greater(feature, 0.0 - feature) + SIGN_SOFTNESS)
            sign, steepness = feature * inverse, inverse * inverse * SIGN_SOFTNESS
            size_row = i + (model.degree + 1) * stride
            put_span(values, size_row, feature * sign)
            put_span(slopes, size_row, feature * steepness + sign)
            put_span(values, size_row + stride, sign)
            put_span(slopes, size_row + stride, steepness)


@inlined
def turn(model: Packed, state: Singles, turned: Singles) -> None:
    """Each pair of states, turned by its block."""
    own, crossed = model.rotation[0], model.rotation[1]
    if state.ndim == 1:
        for i in range(0, model.states, span(state)):
            pairs = load(state, i)
            store(turned, i, pairs * load(own, i) + (swap_neighbours(pairs) * load(crossed, i) + DUST))
    else:
        for i in range(0, model.states, 2):
            first, second = get(state, i), get(state, i + 1)
            put(turned, i, first * get(own, i) + (second * get(crossed, i) + DUST))
            put(turned, i + 1, second * get(own, i + 1) + (first * get(crossed, i + 1) + DUST))
