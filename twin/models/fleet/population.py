"""A fleet as a fixed set of possible airframes, each followed through every flight state.

Each draw is one latent vector of the generator, with its own tube where that is not known. Its sampled fields
drive the tube's submodel over the whole envelope, and a cubic in the flight state stands for the result, so
that a flight costs one matrix product whatever the generator.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from twin.models.fleet.airframe import GAUGE_FACTOR_ERROR, MICROSTRAIN, Airframe, Condition, Spot
from twin.models.fleet.generator import Generator
from twin.models.polynomial import monomials, terms
from twin.signals import Floats

DRAWS, SURFACE_DRAWS = 128, 32
MOST_TERMS, STATES_PER_TERM = 200, 4
MOST_ANGLES = 36
SUBMODEL_ERROR = 0.005
"""Of the stress, as a standard deviation: about how far the shell model and CalculiX differ."""
FURTHEST = 1.3
"""Half-ranges from the envelope's middle. A state further out is taken as if it were here."""


@dataclass(frozen=True)
class Population:
    """Weights on `features`. Stresses are over the tube's modulus, in millionths, and so like strains."""

    low: Floats
    high: Floats
    degree: int
    gauges: Floats
    """(terms, gauges, draws), each draw with its own error of the gauge factor."""
    spots: Floats
    """(terms, hot spots, draws)"""
    surface: Floats
    """(terms, positions * angles): the mean of the draws."""
    spot_gain: Floats
    surface_gain: Floats
    """(gauges, places): how far each place moves when a gauge is found away from its prediction."""
    modulus_pa: Floats
    hot_spots: tuple[Spot, ...]
    positions_m: Floats
    angles_deg: Floats
    misfit: float
    """What the cubic leaves out, over the stress's spread across the envelope."""

    def scaled(self, states: Floats) -> Floats:
        return np.asarray((2 * states - self.low - self.high) / (self.high - self.low))

    def features(self, states: Floats) -> Floats:
        return monomials(np.clip(self.scaled(states), -FURTHEST, FURTHEST).astype(np.float32), self.degree)


def possible_airframes(generator: Generator, airframe: Airframe) -> tuple[Floats, Floats, Floats]:
    """For each draw: its latents, its row of x with NaN for the flight state, and its errors.

    Those are standard normal: one for each gauge's factor, and a last one for the submodel.
    """
    from scipy.special import ndtri
    from scipy.stats import qmc

    conditions, count = airframe.conditions, len(airframe.gauges) + 1
    shares = qmc.Sobol(len(conditions) + generator.latent_size + count, seed=0).random(DRAWS)
    fixed, latents, errors = np.split(shares, np.cumsum([len(conditions), generator.latent_size]), axis=1)
    low, high = np.array([(np.nan,) * 2 if each.channel else (each.low, each.high) for each in conditions]).T
    return ndtri(latents), low + fixed * (high - low), ndtri(errors)


def values_of(condition: Condition, airframe: Airframe, x: Floats) -> Floats:
    """A property of the tube, for each row of x."""
    if condition in airframe.conditions:
        return x[:, airframe.conditions.index(condition)]
    return np.full(len(x), condition.low)


def rows_by_wall(airframe: Airframe, rows: Callable[[float], Floats]) -> Callable[[float], Floats]:
    """A tube driven by displacements feels its wall only faintly, so two solutions serve for all walls."""
    thin_m = airframe.wall_m.low
    thick_m = max(airframe.wall_m.high, 1.01 * thin_m)
    thin = rows(thin_m)
    slope = (rows(thick_m) - thin) / (thick_m - thin_m)
    return lambda wall_m: thin + (wall_m - thin_m) * slope


class _Design:
    """Flight states spread over the envelope, and the regression on them."""

    def __init__(self, airframe: Airframe) -> None:
        from scipy.stats import qmc

        count = len(airframe.measured)
        self.degree = 3 if len(terms(count, 3)) <= MOST_TERMS else 2
        self.low, self.high = np.array([(each.low, each.high) for each in airframe.measured]).T
        self._shares = qmc.Halton(count, seed=0).random(STATES_PER_TERM * len(terms(count, self.degree)))
        self.features = monomials(2 * self._shares - 1, self.degree)
        self._inverse = np.linalg.pinv(self.features)

    def states(self, x: Floats) -> Floats:
        """A row of x, once for each flight state, which takes the place of its NaNs."""
        states = np.tile(x, (len(self._shares), 1))
        states[:, np.isnan(x)] = self.low + self._shares * (self.high - self.low)
        return states

    def weights(self, values: Floats) -> Floats:
        """From (states, draws, places) to (terms, places, draws)."""
        return np.ascontiguousarray(np.tensordot(self._inverse, values, 1).swapaxes(1, 2), np.float32)

    def gain(self, weights: Floats, noise_microstrain: Floats) -> Floats:
        """Regress the places on the gauges, which come first, across the draws and over the envelope."""
        gauges, gram = len(noise_microstrain), self.features.T @ self.features / len(self.features)
        centred = weights - weights.mean(axis=2, keepdims=True)
        weighted = np.tensordot(gram, centred[:, :gauges], 1) / weights.shape[2]
        among, between = np.split(np.tensordot(weighted, centred, ((0, 2), (0, 2))), [gauges], axis=1)
        return np.linalg.solve(among + np.diag(noise_microstrain**2), between).astype(np.float32)


def populate(generator: Generator, airframe: Airframe) -> Population:
    design, gauges, noise = _Design(airframe), len(airframe.gauges), airframe.gauge_noise_microstrain
    latents, x, errors = possible_airframes(generator, airframe)
    walls_m = values_of(airframe.wall_m, airframe, x)

    def rows(points: Floats, wall_m: float) -> Floats:
        return np.vstack(
            [airframe.gauge_rows(wall_m), MICROSTRAIN * airframe.tube.stress_rows(points, wall_m)]
        )

    grid = airframe.tube.surface_points().reshape(-1, airframe.tube.around, 2)
    grid = grid[:, :: -(-airframe.tube.around // MOST_ANGLES)]
    points, states = grid.reshape(-1, 2), design.states(x.mean(axis=0))
    whole = design.weights(generator.project(states, latents[:SURFACE_DRAWS], rows(points, walls_m.mean())))
    surface = whole[:, gauges:].mean(axis=2)

    named = np.array([(each.position_m, each.angle_deg) for each in airframe.hot_spots])
    spots = named if len(named) else points[_hottest(design.features @ surface, points)]
    rows_at = rows_by_wall(airframe, lambda wall_m: rows(spots, wall_m))
    draws = zip(x, latents, walls_m, strict=True)
    values = np.hstack(
        [generator.project(design.states(row), z[None], rows_at(wall)) for row, z, wall in draws]
    )
    values[..., :gauges] *= 1 + GAUGE_FACTOR_ERROR * errors[:, :-1]
    weights = design.weights(values)
    left_out = values - np.tensordot(design.features, weights, 1).swapaxes(1, 2)
    return Population(
        design.low,
        design.high,
        design.degree,
        weights[:, :gauges].copy(),
        weights[:, gauges:].copy(),
        surface,
        design.gain(weights, noise),
        design.gain(whole, noise),
        values_of(airframe.modulus_pa, airframe, x) * (1 + SUBMODEL_ERROR * errors[:, -1]),
        tuple(Spot(*map(float, point)) for point in spots),
        grid[:, 0, 0],
        grid[0, :, 1],
        float(np.sqrt(np.mean(left_out**2) / values.var(axis=0).mean())),
    )


def _hottest(stress: Floats, points: Floats) -> list[int]:
    """In each half of the tube, the point that is pulled hardest over the envelope."""
    pull = np.mean(np.maximum(stress, 0) ** 4, axis=0)
    left = points[:, 0] < (points[:, 0].min() + points[:, 0].max()) / 2
    return [int(np.argmax(np.where(half, pull, -1))) for half in (left, ~left) if half.any()]
