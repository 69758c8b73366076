"""The fleet's scatter, and the tube's field over it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from simulators.uav import design
from simulators.uav.loads import balance
from simulators.uav.structure import Structure, solve_structure
from twin.signals import Floats

BATCH = 16
"""Airframes that are solved together: their matrices still fit the processor's cache."""
SHARE = 8 * BATCH
"""What a worker gets at a time."""
GAUGE_ZERO_MICROSTRAIN, GAUGE_GAIN_SCATTER = 3.0, 0.005
_NOMINAL = np.array([list(design.LAMINATES.values())] * 2)
_LOW, _HIGH = np.array(list(design.ENVELOPE.values())).T
HIDDEN = _NOMINAL.size + 3
"""The laminates' values, two flaps and the mass."""


Mapper = Callable[..., Iterable[Any]]
"""Like `map`, but free to share the work out."""


class DataSet(NamedTuple):
    x: Floats
    """(samples, conditions)"""
    y: Floats
    """(samples, rings, around, 6)"""
    names: tuple[str, ...] = design.CONDITIONS


@dataclass(frozen=True, eq=False)
class Airframe:
    """What is fixed about one aircraft of the fleet."""

    tube_modulus_pa: float
    tube_wall_m: float
    laminates: Floats
    """(2 sides, parts, 3), ordered as in design.LAMINATES."""
    gauge_zeros_microstrain: Floats
    gauge_gains: Floats

    @classmethod
    def draw(cls, seed: int) -> "Airframe":
        random = np.random.default_rng([seed, 1])
        modulus_pa, wall_m = random.uniform(_LOW[6:], _HIGH[6:]).tolist()
        zeros, gains = random.standard_normal((2, len(design.GAUGES)))
        laminates = _laminates(random.random((1, _NOMINAL.size)))[0]
        return cls(
            modulus_pa, wall_m, laminates, GAUGE_ZERO_MICROSTRAIN * zeros, 1 + GAUGE_GAIN_SCATTER * gains
        )

    def structure(self, softening: float = 0.0) -> Structure:
        """Its finite elements, with the tube's modulus lower by the share `softening`."""
        modulus_pa = np.array([self.tube_modulus_pa * (1 - softening)])
        return solve_structure(modulus_pa, np.array([self.tube_wall_m]), self.laminates[None])


def data_set(samples: int, seed: int = 0, mapper: Mapper = map) -> DataSet:
    """One Latin hypercube over the conditions and the hidden variables together."""
    shares = _hypercube(samples, len(_LOW) + HIDDEN, np.random.default_rng([seed, 2]))
    x = _in_envelope(shares[:, : len(_LOW)])
    return DataSet(x, _solve(x, shares[:, len(_LOW) :], mapper))


def conditions(states: int, seed: int = 0) -> Floats:
    """(states, conditions): a Latin hypercube over the envelope."""
    return _in_envelope(_hypercube(states, len(_LOW), np.random.default_rng([seed, 3])))


def fields(x: ArrayLike, draws: int, seed: int = 0, mapper: Mapper = map) -> Floats:
    """(rows of x, draws, rings, around, 6): independent draws of the hidden variables at each row."""
    table = np.array(x, dtype=float, ndmin=2)
    if table.shape[1:] != _LOW.shape or not np.isfinite(table).all():
        raise ValueError(f"each row needs {len(_LOW)} numbers: {', '.join(design.CONDITIONS)}")
    if (table[:, [0, 6]] <= 0).any():
        raise ValueError("the airspeed and the tube's modulus must be above 0")
    shares = np.random.default_rng([seed, 4]).random((len(table) * draws, HIDDEN))
    solved = _solve(np.repeat(table, draws, axis=0), shares, mapper)
    return solved.reshape(len(table), draws, *design.TUBE.field_shape)


def flaps_rad(shares: Floats) -> Floats:
    """Settings from uniform shares: all are equally likely."""
    return np.asarray(design.FLAP_SETTINGS_RAD[(shares * len(design.FLAP_SETTINGS_RAD)).astype(int)])


def mass_kg(shares: Floats) -> Floats:
    return design.MASS_KG * (1 + design.MASS_SCATTER * _normal(shares))


def _in_envelope(shares: Floats) -> Floats:
    return np.asarray(_LOW + (_HIGH - _LOW) * shares)


def _laminates(shares: Floats) -> Floats:
    scores = _normal(shares).reshape(-1, *_NOMINAL.shape)
    return np.asarray(_NOMINAL * (1 + scores * design.LAMINATE_SCATTER))


def _normal(shares: Floats) -> Floats:
    scores: Floats = ndtri(shares).clip(-6, 6)
    return scores


def _hypercube(samples: int, dimensions: int, random: np.random.Generator) -> Floats:
    cells = random.permuted(np.tile(np.arange(samples), (dimensions, 1)), axis=1).T
    return np.asarray((cells + random.random(cells.shape)) / samples)


def _solve(x: Floats, hidden_shares: Floats, mapper: Mapper) -> Floats:
    y, spans = np.empty((len(x), *design.TUBE.field_shape)), range(0, len(x), SHARE)
    shares = [(x[start : start + SHARE], hidden_shares[start : start + SHARE]) for start in spans]
    for start, solved in zip(spans, mapper(_solve_share, shares), strict=True):
        y[start : start + SHARE] = solved
    return y


def _solve_share(share: tuple[Floats, Floats]) -> Floats:
    x, hidden_shares = share
    y = np.empty((len(x), *design.TUBE.field_shape))
    for start in range(0, len(x), BATCH):
        known, hidden = x[start : start + BATCH], hidden_shares[start : start + BATCH]
        structure = solve_structure(known[:, 6], known[:, 7], _laminates(hidden[:, 3:]))
        trimmed = balance(
            structure, known[:, :6, None], flaps_rad(hidden[:, :2, None]), mass_kg(hidden[:, 2])
        )
        y[start : start + BATCH] = structure.fields(trimmed.loads)[:, 0]
    return y
