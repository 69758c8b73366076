"""Small pieces that the detector's compiled passes share."""

import numpy as np

from twin.jit import compiled
from twin.lanes import WIDTH, inlined, lanes_of, load, padded, store
from twin.signals import Floats, Singles

ANY_ORDER = {"reassoc", "contract"}
"""A `fastmath` that lets sums vectorise, and still knows NaN."""
_TILE = 8


def singles(values: Floats) -> Singles:
    return np.ascontiguousarray(values, np.float32)


def whole_lanes(values: Floats, fill: float = 0.0) -> Singles:
    """With the last axis padded to a multiple of WIDTH. The front of such an array gives that array back."""
    if not values.shape[-1] % WIDTH:
        return singles(values)
    shape, base = (*values.shape[:-1], padded(values.shape[-1])), values.base
    if isinstance(base, np.ndarray) and (base.shape, base.strides) == (shape, values.strides) and not fill:
        return singles(base)
    whole = np.full(shape, fill, np.float32)
    whole[..., : values.shape[-1]] = values
    return whole


@inlined
def interpolated(x: float, knots: Floats, values: Floats) -> float:
    """As `np.interp`."""
    low, length = 0, len(knots)
    while length > 1:
        half = length // 2
        low, length = low + half * (knots[low + half] <= x), length - half
    found: float = values[low]
    if low + 1 < len(knots) and x > knots[low]:
        found += (values[low + 1] - found) * (x - knots[low]) / (knots[low + 1] - knots[low])
    return found


@compiled()
def gram(rows: Singles, weights: Singles, count: int) -> Singles:
    """The weighted sum of the rows' outer products, below the diagonal and on it, for `count` columns.

    `rows` is in whole lanes. Eight sums at a time stay in registers.
    """
    width = rows.shape[1]
    sums = np.zeros((width, width), np.float32)
    for first in range(0, count, _TILE):
        for lane in range(0, first + 1, WIDTH):
            a = b = c = d = e = f = g = h = lanes_of(0)
            for k in range(len(rows)):
                x, y = load(rows, k * width + lane) * weights[k], rows[k, first:]
                a, b, c, d = a + x * y[0], b + x * y[1], c + x * y[2], d + x * y[3]
                e, f, g, h = e + x * y[4], f + x * y[5], g + x * y[6], h + x * y[7]
            for i, total in enumerate((a, b, c, d, e, f, g, h)):
                store(sums, (first + i) * width + lane, total)
    return sums
