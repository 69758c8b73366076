"""How wrong predicted bases are, told from their residual alone.

Any flux q that balances the residual bounds the error's energy by the integral of q^2 / a, and one Laplace
solve gives such a flux. The function whose slopes are nearest to q / a has about the error's shape.
"""

from typing import NamedTuple

from twin.models.arrays import Array, library, single
from twin.models.multiscale.bases.gradients import ODD, Waves, centred_logarithm, dot, mixed, slopes_of

ENERGY_LIMIT = 5e-4
"""How much too stiff a cell may be, in any direction."""
BASIS_LIMIT = 3.5e-3
"""For each basis: its overstated root-mean-square error over its mean, its share of an even load."""


class Check(NamedTuple):
    error: Array
    """For each cell, the estimated root-mean-square error of its bases at the inner nodes."""
    cautious: Array
    """The same if the error has all the energy that it can have."""
    passed: Array


def check(cells: Array, bases: Array) -> Check:
    xp = library(cells)
    a = xp.exp(centred_logarithm(cells))[:, None]
    waves, slopes = Waves(a), slopes_of(single(mixed(ODD, bases)))
    residual = waves.nearest(a * slopes)
    balancing = waves.slopes(residual)
    step = waves.nearest(balancing / a)

    margin = ENERGY_LIMIT * _products(slopes, a * slopes) - _products(balancing, balancing / a)
    margin = xp.nan_to_num(margin, nan=-1.0, posinf=-1.0, neginf=-1.0)
    soft_enough = xp.linalg.eigvalsh(margin)[:, 0] > 0

    # The step overstates each mode of the error. That suits a guard; an estimate needs its best length.
    change, overstated = waves.slopes(step), waves.nodal(step)
    allowed = (BASIS_LIMIT * bases.mean(axis=(2, 3))) ** 2
    near_enough = (_mean_square(mixed(ODD.T / 4, overstated)) <= allowed).all(axis=1)
    length = abs(dot(residual, step) / (dot(change, a * change).sum(axis=0) + 1e-30))[..., 0, 0]
    squares = _mean_square(overstated / 4)
    error, cautious = (xp.sqrt((length**power * squares).sum(axis=1)) for power in (2, 1))
    return Check(error, cautious, soft_enough & near_enough)


def _mean_square(functions: Array) -> Array:
    """Over the inner nodes, of functions that vanish on the edge."""
    m, k = functions.shape[-2:]
    return (functions**2).sum(axis=(-2, -1)) / max(1, (m - 2) * (k - 2))


def _products(first: Array, second: Array) -> Array:
    """(count, 3, 3): the products of each function's slopes with each other's."""
    shape = *first.shape[:3], -1
    return (first.reshape(shape) @ second.reshape(shape).mT).sum(axis=0)
