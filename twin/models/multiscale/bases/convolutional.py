"""The fully convolutional form: any cell size, any edge data.

A U-Net turns log(a) into 2 x 2 matrices at each element. Two of them guess how the slopes of the edge data
bend inside the cell. Each of the others steers a conjugate-gradient step. With all matrices zero, a
classical method is left: conjugate gradients, preconditioned by 1 / a between two Laplace solves.
"""

import numpy as np

from twin.models.arrays import Array, library, single
from twin.models.multiscale.bases.arrays import Weights, convolve, enlarge, like, swish
from twin.models.multiscale.bases.gradients import ODD, Waves, centred_logarithm, dot, mixed, slopes_of

CYCLES = 4
LAYERS = {
    "whole": (16, 9),
    "half": (24, 9 * 16),
    "quarter": (32, 9 * 24),
    "quarter again": (32, 9 * 32),
    "eighth": (32, 9 * 32),
    "eighth again": (32, 9 * 32),
    "quarter out": (24, 9 * 32),
    "half out": (16, 9 * 24),
    "whole out": (16, 16),
    "last": (4 * (2 + CYCLES), 16),
}
"""Each layer's outputs and inputs, named by the resolution at which it works."""


def predict(weights: Weights, cells: Array, boundary: Array) -> Array:
    logarithm = centred_logarithm(cells)
    amplitudes, _ = improve(weights, logarithm, single(mixed(ODD, boundary)))
    return boundary + mixed(ODD.T / 4, like(Waves(logarithm).nodal(amplitudes), boundary))


def improve(weights: Weights, logarithm: Array, start: Array) -> tuple[Array, Array]:
    """The waves to add to `start`, (count, functions, m + 1, k + 1), and the slopes of the sum."""
    waves, a = Waves(logarithm), library(logarithm).exp(logarithm)[:, None]
    from_corners, from_start, *steering = _matrices(weights, logarithm)
    slopes = slopes_of(start)
    amplitudes = waves.nearest(_times(from_corners, slopes_of(_bilinear(start))) + _times(from_start, slopes))
    slopes = slopes + waves.slopes(amplitudes)
    earlier: list[tuple[Array, ...]] = []
    for matrices in steering:
        residual = waves.nearest(a * slopes)
        excess = waves.slopes(residual) / a
        step = waves.nearest(excess + _times(matrices, excess))
        change = waves.slopes(step)
        for old_step, old_change, old_flux, old_energy in earlier:
            overlap = dot(change, old_flux).sum(axis=0) / old_energy
            step, change = step - overlap * old_step, change - overlap * old_change
        flux = a * change
        energy = dot(change, flux).sum(axis=0) + 1e-18
        length = dot(residual, step) / energy
        amplitudes, slopes = amplitudes - length * step, slopes - length * change
        earlier.append((step, change, flux, energy))
    return amplitudes, slopes


def _matrices(weights: Weights, logarithm: Array) -> list[list[Array]]:
    """The U-Net. Each matrix is a list of its four entries, each (count, 1, m, k)."""

    def layer(name: str, images: Array, stride: int = 1) -> Array:
        return swish(convolve(images, weights[name], weights[f"{name} bias"], stride))

    def joined(fine: Array, coarse: Array) -> Array:
        return fine + enlarge(coarse, *fine.shape[1:3])

    count, m, k = logarithm.shape
    whole = layer("whole", logarithm[..., None])
    half = layer("half", whole, 2)
    quarter = layer("quarter again", layer("quarter", half, 2))
    eighth = layer("eighth again", layer("eighth", quarter, 2))
    half = joined(half, layer("quarter out", joined(quarter, eighth)))
    whole = joined(whole, layer("half out", half)).reshape(count * m * k, -1)
    hidden = swish(weights["whole out"] @ whole.T + weights["whole out bias"][:, None])
    entries = list((weights["last"] @ hidden + weights["last bias"][:, None]).reshape(-1, count, 1, m, k))
    return [entries[first : first + 4] for first in range(0, len(entries), 4)]


def _times(matrix: list[Array], slopes: Array) -> Array:
    (xx, xy, yx, yy), (x, y, twist) = matrix, slopes
    return library(slopes).stack([xx * x + xy * y, yx * x + yy * y, (xx + yy) / 2 * twist])


def _bilinear(nodal: Array) -> Array:
    """The bilinear functions with the same corners."""
    m, k = (size - 1 for size in nodal.shape[-2:])
    along_x, along_y = (like(np.linspace([1, 0], [0, 1], size + 1), nodal) for size in (m, k))
    return along_x @ nodal[..., ::m, ::k] @ along_y.T
