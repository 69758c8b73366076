"""A cell problem in terms of slopes, where Laplace's equation is solved by a few matrix products.

A bilinear function has three slopes in each element: along x, along y, and its twist. They are scaled so that
the element's energy is `a` times the sum of their squares. Slopes are (3, ..., m, k).

Functions that vanish on the cell's edge are sums of sine waves, each scaled here to unit energy at a = 1.
Their amplitudes are (..., m, k), of which the first row and column are unused.
"""

from functools import lru_cache

import numpy as np

from twin.models.arrays import Array, library, single
from twin.models.multiscale.bases.arrays import like
from twin.signals import Floats

TWIST = 6**-0.5
ODD = np.array([[-1.0, -1, 1, 1], [-1, 1, -1, 1], [1, -1, -1, 1]])
"""The bases sum to 1, so these three mixtures of them (rising along x, along y, a saddle) hold all four."""


def mixed(matrix: Floats, functions: Array) -> Array:
    """Mixtures of each cell's functions, (count, functions, m + 1, k + 1)."""
    count, _, *nodes = functions.shape
    return (like(matrix, functions) @ functions.reshape(count, matrix.shape[1], -1)).reshape(
        count, -1, *nodes
    )


def centred_logarithm(cells: Array) -> Array:
    """Bases do not change with the conductivity's unit, so networks are never shown it."""
    logarithm = library(cells).log(cells)
    return single(logarithm - logarithm.mean(axis=(1, 2), keepdims=True))


def slopes_of(nodal: Array) -> Array:
    rise, mean = nodal[..., 1:, :] - nodal[..., :-1, :], (nodal[..., 1:, :] + nodal[..., :-1, :]) / 2
    along_x, along_y = (rise[..., 1:] + rise[..., :-1]) / 2, mean[..., 1:] - mean[..., :-1]
    return library(nodal).stack([along_x, along_y, (rise[..., 1:] - rise[..., :-1]) * TWIST])


def dot(first: Array, second: Array) -> Array:
    """The sum of products over a cell, as (..., 1, 1)."""
    return (first * second).sum(axis=(-2, -1), keepdims=True)


class Waves:
    """The sine waves of cells like `cells`. `slopes` is an isometry, and `nearest` its transpose."""

    def __init__(self, cells: Array) -> None:
        tables = (like(table, cells) for table in _tables(*cells.shape[-2:]))
        self._sines_x, self._sines_y, self._left, self._right, self._scale = tables

    def nodal(self, amplitudes: Array) -> Array:
        return self._sines_x @ (amplitudes * self._scale) @ self._sines_y.T

    def slopes(self, amplitudes: Array) -> Array:
        m, k = self._scale.shape
        half = (amplitudes * self._scale).reshape(1, -1, k) @ self._right.mT
        return (self._left @ half.reshape(3, -1, m, k)).reshape(3, *amplitudes.shape)

    def nearest(self, slopes: Array) -> Array:
        """The amplitudes whose slopes are nearest to these. Of a flux, that is its residual."""
        m, k = self._scale.shape
        half = (self._left.mT @ slopes.reshape(3, -1, m, k)).reshape(3, -1, k)
        return (half @ self._right).reshape(slopes.shape).sum(axis=0) * self._scale


@lru_cache(maxsize=8)
def _tables(m: int, k: int) -> tuple[Floats, ...]:
    (sines_x, rise_x, mean_x), (sines_y, rise_y, mean_y) = _along(m), _along(k)
    left, right = np.stack([rise_x, mean_x, TWIST * rise_x]), np.stack([mean_y, rise_y, rise_y])
    energies = (left**2).sum(axis=1).T @ (right**2).sum(axis=1)
    return sines_x, sines_y, left[:, None], right, np.where(energies > 0, energies, np.inf) ** -0.5


def _along(size: int) -> tuple[Floats, Floats, Floats]:
    sines = np.sin(np.pi * np.outer(np.arange(size + 1), np.arange(size)) / size)
    sines[-1] = 0
    return sines, sines[1:] - sines[:-1], (sines[1:] + sines[:-1]) / 2
