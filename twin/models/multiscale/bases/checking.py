"""How wrong predicted bases are, told from their residual alone.

Any flux q that balances the residual bounds the error's energy by the integral of q^2 / a (Prager and Synge);
one solve of Laplace's equation gives such a flux. The function with slopes nearest to q / a estimates the error.
"""

from typing import NamedTuple

from twin.models.multiscale.bases.arrays import Array, library, single
from twin.models.multiscale.bases.gradients import ODD, Waves, centred_logarithm, dot, mixed, slopes_of

ENERGY_LIMIT = 2e-3
"""How much too stiff a cell may be, in any direction."""
BASIS_LIMIT = 2e-3
"""How far off each basis may be, relative to its own root mean square."""


class Check(NamedTuple):
    error: Array
    """For each cell, the estimated root-mean-square error of its bases at the inner nodes."""
    passed: Array


def check(cells: Array, bases: Array) -> Check:
    xp, (count, m, k) = library(cells), cells.shape
    a = xp.exp(centred_logarithm(cells))[:, None]
    waves, slopes = Waves(a), slopes_of(single(mixed(ODD, bases)))
    residual = waves.nearest(a * slopes)
    balancing = waves.slopes(residual)
    step = waves.nearest(balancing / a)

    margin = ENERGY_LIMIT * _products(slopes, a * slopes) - _products(balancing, balancing / a)
    margin = xp.nan_to_num(margin, nan=-1.0, posinf=-1.0, neginf=-1.0)
    stiff_enough = xp.linalg.eigvalsh(margin)[:, 0] > 0

    # The step's best length estimates the error. The guard stretches it to the most energy the error can have.
    change, shape = waves.slopes(step), waves.nodal(step)
    length = dot(residual, step) / (dot(change, a * change).sum(axis=0) + 1e-30)
    worst = mixed(ODD.T / 4, xp.sqrt(abs(length)) * shape)
    near_enough = (dot(worst, worst) <= BASIS_LIMIT**2 * dot(bases, bases)).reshape(count, 4).all(axis=1)
    squares = (length**2 * dot(shape, shape)).reshape(count, 3).sum(axis=1) / 16
    return Check(xp.sqrt(squares / max(1, (m - 1) * (k - 1))), stiff_enough & near_enough)


def _products(first: Array, second: Array) -> Array:
    """(count, 3, 3): the products of each function's slopes with each other's."""
    shape = *first.shape[:3], -1
    return (first.reshape(shape) @ second.reshape(shape).mT).sum(axis=0)
