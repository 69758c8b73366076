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

DRAWS = 128
MOST_TERMS, STATES_PER_TERM = 200, 4
MOST_ANGLES = 36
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
    """For each draw: its latents, its row of x with NaN for the flight state, and its gauges' factors."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    conditions, gauges = airframe.conditions, len(airframe.gauges)
    shares = qmc.Sobol(len(conditions) + generator.latent_size + gauges, seed=0).random(DRAWS)
    fixed, latents, factors = np.split(shares, np.cumsum([len(conditions), generator.latent_size]), axis=1)
    low, high = np.array([(np.nan,) * 2 if each.channel else (each.low, each.high) for each in conditions]).T
    return ndtri(latents), low + fixed * (high - low), 1 + GAUGE_FACTOR_ERROR * ndtri(factors)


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


def populate(generator: Generator, airframe: Airframe) -> Population:
    from scipy.stats import qmc

    measured, gauges = airframe.measured, len(airframe.gauges)
    degree = 3 if len(terms(len(measured), 3)) <= MOST_TERMS else 2
    low, high = np.array([(each.low, each.high) for each in measured]).T
    shares = qmc.Halton(len(measured), seed=0).random(STATES_PER_TERM * len(terms(len(measured), degree)))
    features = monomials(2 * shares - 1, degree)
    latents, x, factors = possible_airframes(generator, airframe)

    grid = airframe.tube.surface_points().reshape(-1, airframe.tube.around, 2)
    grid = grid[:, :: -(-airframe.tube.around // MOST_ANGLES)]
    points = np.vstack(
        [grid.reshape(-1, 2), *([each.position_m, each.angle_deg] for each in airframe.hot_spots)]
    )
    rows_at = rows_by_wall(
        airframe,
        lambda wall_m: np.vstack(
            [airframe.gauge_rows(wall_m), MICROSTRAIN * airframe.tube.stress_rows(points, wall_m)]
        ),
    )
    walls_m, solve = values_of(airframe.wall_m, airframe, x), np.linalg.pinv(features)
    weights = np.empty((len(solve), gauges + len(points), DRAWS), np.float32)
    misfit = 0.0
    for draw in range(DRAWS):
        states = np.tile(x[draw], (len(shares), 1))
        states[:, np.isnan(x[draw])] = low + shares * (high - low)
        values = generator.project(states, latents[draw, None], rows_at(walls_m[draw]))[:, 0]
        weights[..., draw] = solve @ values
        misfit += np.mean((values - features @ weights[..., draw]) ** 2) / values.var(axis=0).mean() / DRAWS

    readings, places = weights[:, :gauges] * factors.T.astype(np.float32), weights[:, gauges:]
    gram, mean = features.T @ features / len(features), places.mean(axis=2)
    gain = _gain(readings, places, gram, airframe.gauge_noise_microstrain)
    surface = grid.shape[0] * grid.shape[1]
    spots = np.arange(surface, len(points)) if airframe.hot_spots else _hottest(features @ mean, points)
    return Population(
        low,
        high,
        degree,
        readings,
        places[:, spots],
        mean[:, :surface],
        gain[:, spots],
        gain[:, :surface],
        values_of(airframe.modulus_pa, airframe, x),
        tuple(Spot(*map(float, point)) for point in points[spots]),
        grid[:, 0, 0],
        grid[0, :, 1],
        float(np.sqrt(misfit)),
    )


def _gain(readings: Floats, places: Floats, gram: Floats, noise_microstrain: Floats) -> Floats:
    """The regression of the places on the gauges, across the draws and over the envelope."""
    centred = readings - readings.mean(axis=2, keepdims=True)
    weighted = np.tensordot(gram, centred, 1).astype(np.float32) / DRAWS
    among, between = (np.tensordot(weighted, other, ((0, 2), (0, 2))) for other in (centred, places))
    return np.linalg.solve(among + np.diag(noise_microstrain**2), between).astype(np.float32)


def _hottest(stress: Floats, points: Floats) -> list[int]:
    """In each half of the tube, the point that is pulled hardest over the envelope."""
    pull = np.mean(np.maximum(stress, 0) ** 4, axis=0)
    left = points[:, 0] < (points[:, 0].min() + points[:, 0].max()) / 2
    return [int(np.argmax(np.where(half, pull, -1))) for half in (left, ~left) if half.any()]
