"""Small pieces that the detector's compiled passes share."""

import math

import numpy as np

from twin.compute.jit import compiled
from twin.compute.lanes import WIDTH, inlined, lanes_of, load, padded, store
from twin.signals import Floats, Singles

ANY_ORDER = {"reassoc", "contract"}
"""A `fastmath` that lets sums vectorise, and still knows NaN."""


def singles(values: Floats) -> Singles:
    return np.ascontiguousarray(values, np.float32)


def whole_lanes(values: Floats, fill: float | None = None) -> Singles:
    """With the last axis padded to a multiple of WIDTH: by `fill`, or else by whatever costs least."""
    if not values.shape[-1] % WIDTH:
        return singles(values)
    shape, base = (*values.shape[:-1], padded(values.shape[-1])), values.base
    if fill is None and isinstance(base, np.ndarray) and base.dtype == np.float32 and base.flags.c_contiguous:
        # A view of rows that are padded already needs no copy.
        offset = values.ctypes.data - base.ctypes.data
        if offset + values.itemsize * math.prod(shape) <= base.nbytes:
            view: Singles = np.ndarray(shape, np.float32, base, offset)
            if view.strides == values.strides:
                return view
    whole = np.full(shape, fill or 0, np.float32)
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


@compiled(fastmath=False)
def gram(rows: Singles, weights: Singles, count: int) -> Singles:
    """The weighted sum of the rows' outer products, below the diagonal and on it, for `count` columns.

    `rows` is in whole lanes, and even in number. Four sums fit into any processor's registers, and two rows
    at a time keep it busy.
    """
    width = rows.shape[1]
    sums = np.empty((width, width), np.float32)
    for first in range(0, count, 4):
        for lane in range(0, first + 1, WIDTH):
            a = b = c = d = lanes_of(0)
            for pair in range(len(rows) // 2):
                k = 2 * pair
                x, u = load(rows, k * width + lane) * weights[k], rows[k, first:]
                y, v = load(rows, (k + 1) * width + lane) * weights[k + 1], rows[k + 1, first:]
                a, b = a + (x * u[0] + y * v[0]), b + (x * u[1] + y * v[1])
                c, d = c + (x * u[2] + y * v[2]), d + (x * u[3] + y * v[3])
            for i, total in enumerate((a, b, c, d)):
                store(sums, (first + i) * width + lane, total)
    return sums
