"""The field, given what a few gauges read: each sampled field is moved to agree with them.

With fields y, their readings g = H y + noise, and the measured readings m (the ensemble Kalman update):

    y' = y + cov(y, g) cov(g, g)^-1 (m - g).
"""

from collections.abc import Iterator

import numpy as np

from twin.models.fleet.airframe import GAUGE_FACTOR_ERROR, Airframe
from twin.models.fleet.generator import Generator
from twin.models.fleet.population import rows_by_wall, values_of
from twin.signals import Floats

COVARIANCE_DRAWS = 512


def conditioned(
    generator: Generator, airframe: Airframe, x: Floats, readings: Floats, draws: int, seed: int
) -> Iterator[Floats]:
    """(draws, field...) for each row of `x`. `readings` is (rows, gauges) in microstrain; NaN is left out."""
    random, rows_at = np.random.default_rng(seed), rows_by_wall(airframe, airframe.gauge_rows)
    for row, measured, wall_m in zip(x, readings, values_of(airframe.wall_m, airframe, x), strict=True):
        fields = generator.sample(row[None], max(draws, COVARIANCE_DRAWS), int(random.integers(1 << 32)))[0]
        flat, live = fields.reshape(len(fields), -1), np.isfinite(measured)
        noise = np.hypot(airframe.gauge_noise_microstrain, GAUGE_FACTOR_ERROR * measured)[live]
        mean = flat.mean(axis=0)
        centred, rows = flat - mean, rows_at(wall_m)[live]
        spread = centred @ rows.T.astype(np.float32)
        among = spread.T.astype(float) @ spread / len(flat) + np.diag(noise**2)
        gain = np.linalg.solve(among, spread.T @ centred / len(flat))
        surprise = (
            measured[live] - rows @ mean - spread[:draws] - noise * random.normal(size=(draws, len(noise)))
        )
        yield (flat[:draws] + surprise @ gain).astype(np.float32).reshape(draws, *generator.field_shape)
