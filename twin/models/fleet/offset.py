"""Learns how one airframe's gauges differ from the fleet's, on its healthy flights.

The flaps differ between flights, so the regression is on changes over about a second, in which they cancel.
The flight state is noisy, which would flatten the slopes; the change between the neighbouring samples has
other noise, and serves as the instrument of a two-stage least squares. The fleet's scatter is the prior.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from twin.detect.intervals import Jackknife
from twin.errors import DataWarning, InputError
from twin.models.fleet.airframe import Airframe
from twin.models.fleet.flown import Flown
from twin.models.fleet.own import Own
from twin.models.fleet.population import Population
from twin.models.fleet.trim import Trim, Trimmed
from twin.signals import Floats
from twin.signals.normal import SIGMA_PER_MEDIAN

CHANGE_S, LEAST_FLYING_S = 1.0, 30.0
MOST_ROWS = 100_000
MODEL_ERROR, GAIN_ERROR = 0.02, 0.2
"""Priors beside the fleet's scatter: on each term, over the gauge's range; and on the gauge as a whole."""
ZERO_SIGMAS = 6.0
ZERO_ERROR, NOTABLE_ZERO = 5000.0, 30.0
"""In microstrain. Gauges are often zeroed on the ground, where the wings hang, or not at all."""
DRIFT = 200.0
"""In microstrain: what temperature may do to a gauge's zero from one flight to another."""
OUTLIER_SIGMAS, LARGEST_TRIM_SIGMAS = 4.0, 5.0
WEAKEST_DIRECTION, POWER_PRIOR = 1e-3, 10.0
LEAST_CLARITY, GOOD_CLARITY = 1.25, 2.0


def _spread(values: Floats) -> Floats:
    """A standard deviation of each column that moves of the flaps do not inflate."""
    return np.asarray(SIGMA_PER_MEDIAN * np.median(np.abs(values), axis=0) + 1e-9)


def _changes(flights: Sequence[Flown], rate_hz: float) -> tuple[Floats, Floats, Floats]:
    """Rows of the features' change, of its instrument and of the readings' change."""
    lag = max(4, round(CHANGE_S * rate_hz))
    stride, rows = 1 + sum(int(each.flying.sum()) for each in flights) // MOST_ROWS, []
    for flown in flights:
        pressure = np.where(flown.flying & ~flown.lost, flown.pressure, np.nan)[:, None]
        features, readings = flown.features / pressure, flown.readings / pressure
        now = np.arange(lag, len(pressure), stride)
        pairs = ((features, now, now - lag), (features, now - 1, now - lag + 1), (readings, now, now - lag))
        changes = [pressure[now] * (values[last] - values[first]) for values, last, first in pairs]
        whole = np.isfinite(sum(change.sum(axis=1) for change in changes))
        rows.append([change[whole] for change in changes])
    change, instrument, readings = map(np.concatenate, zip(*rows, strict=True))
    if (seconds := len(change) * stride / rate_hz) < LEAST_FLYING_S:
        raise InputError(
            f"too little data: {seconds:.0f} s of flight with every channel present, and at least "
            f"{LEAST_FLYING_S:g} s are needed"
        )
    return change, instrument, readings


def _regress(
    change: Floats, instrument: Floats, readings: Floats, draws: Floats, zero_error: Floats
) -> tuple[Floats, Floats]:
    """The weights, as (terms, gauges), and the gauges' zeros.

    `draws` is the fleet's, as (terms, gauges, draws).
    """
    fleet = draws.mean(axis=2, dtype=float)
    weights, zeros, kept = fleet.copy(), np.zeros(len(zero_error)), np.ones(len(change), bool)
    for _ in range(3):
        noise = _spread(readings - change @ weights)
        z, errors = instrument[kept], (readings - change @ fleet)[kept]
        cross = z.T @ change[kept]
        first_stage = cross.T @ np.linalg.pinv(z.T @ z, rcond=1e-10, hermitian=True)
        for gauge, mean in enumerate(fleet.T):
            prior = np.cov(draws[:, gauge]) + GAIN_ERROR**2 * np.outer(mean, mean)
            prior += MODEL_ERROR**2 * (mean @ mean) * np.eye(len(mean))
            prior[0, 0] += zero_error[gauge] ** 2
            pull = prior @ first_stage / noise[gauge] ** 2
            system = np.eye(len(mean)) + pull @ cross
            weights[:, gauge] = mean + np.linalg.solve(system, pull @ (z.T @ errors[:, gauge]))
            zeros[gauge] = zero_error[gauge] ** 2 * np.linalg.solve(prior, weights[:, gauge] - mean)[0]
        left = readings - change @ weights
        kept = (np.abs(left) < OUTLIER_SIGMAS * _spread(left)).all(axis=1)
    weights[0] -= zeros
    return weights, zeros


def _follow(trim: Trim, weights: Floats, flights: Sequence[Flown]) -> tuple[Trimmed, Floats, Floats]:
    """What the trim did at the steady samples, the errors that it left, and the dynamic pressure there."""
    pieces = []
    for flown in flights:
        predicted = flown.features @ weights
        trimmed = trim.follow(trim.start(), flown, predicted)[1]
        errors = flown.readings - predicted - trimmed.shift
        pieces.append([part[trimmed.steady] for part in (*trimmed, errors, flown.pressure)])
    *parts, errors, pressure = map(np.concatenate, zip(*pieces, strict=True))
    return Trimmed(*parts), errors, pressure


def _fit_noise(trim: Trim, weights: Floats, flights: Sequence[Flown]) -> Trim:
    trimmed, errors, pressure = _follow(trim, weights, flights)
    pressure = np.maximum(pressure, trim.usual_pressure)
    logs, sizes = np.log(pressure) - np.log(pressure).mean(), np.log(np.abs(errors) + 1e-9)
    # Flights at one speed cannot tell the power, and leave it at a half.
    power = np.clip((logs @ sizes + POWER_PRIOR / 2) / (logs @ logs + POWER_PRIOR), 0, 1)
    return replace(
        trim,
        noise_microstrain=_spread(errors / pressure[:, None] ** power),
        noise_power=power,
        jump_share=_spread(trimmed.jump / trimmed.noise),
    )


def learn_own(flights: Sequence[Flown], airframe: Airframe, population: Population) -> tuple[Own, Floats]:
    """Also gives each gauge's response to gusts over the fleet's mean: this airframe's, then each draw's."""
    change, instrument, readings = _changes(flights, airframe.rate_hz)
    regress = partial(_regress, change, instrument, readings, population.gauges)
    weights, zeros = regress(np.full(len(airframe.gauges), ZERO_ERROR))
    # A free zero costs precision, and a noisy airspeed mimics one, so it is kept only where it is clear.
    unclear = np.maximum(NOTABLE_ZERO, ZERO_SIGMAS * _spread(readings - change @ weights))
    weights, zeros = regress(ZERO_ERROR * (np.abs(zeros) > unclear))
    readings = readings - np.outer(change[:, 0], zeros)
    flights = [each._replace(readings=each.readings - zeros) for each in flights]
    noise = _spread(readings - change @ weights)

    every = 1 + sum(len(each.flying) for each in flights) // MOST_ROWS
    whole = [each.flying & ~each.lost & np.isfinite(each.readings).all(axis=1) for each in flights]
    some = [[part[rows][::every] for part in flown[:3]] for flown, rows in zip(flights, whole, strict=True)]
    features, levels, pressure = (np.concatenate(part, dtype=float) for part in zip(*some, strict=True))
    usual_trim = ((levels - features @ weights) / pressure[:, None]).mean(axis=0)
    weights += np.outer(np.linalg.lstsq(features, pressure)[0], usual_trim)
    trims = np.tensordot(features[::50] / pressure[::50, None], population.gauges, 1)
    seen = np.abs((levels - features @ weights) / pressure[:, None]).max(axis=0)
    largest = np.maximum(LARGEST_TRIM_SIGMAS * trims.std(axis=2).mean(axis=0), 2 * seen) + DRIFT

    trim = Trim(airframe.rate_hz, noise, 0 * noise, float(np.median(pressure)), np.ones(len(noise)), largest)
    trim = _fit_noise(_fit_noise(trim, weights, flights), weights, flights)
    trimmed, errors, _ = _follow(trim, weights, flights)
    errors /= trimmed.noise
    variances, axes = np.linalg.eigh(errors.T @ errors / len(errors))
    whitening = axes / np.sqrt(np.maximum(variances, WEAKEST_DIRECTION)) @ axes.T
    ones = np.ones((len(errors), 1))
    bounds = np.array([Jackknife.fit(ones, error).bounds(ones[:1]) for error in errors.T])[..., 0].T

    resting = np.concatenate([each.readings[each.idle] for each in flights])
    resting = resting[np.isfinite(resting).all(axis=1)]
    rest = np.median(resting, axis=0) if len(resting) >= airframe.rate_hz else None
    probe = change.T @ (instrument @ population.gauges.mean(axis=2))
    responses = np.einsum("tg,tgd->gd", probe, np.dstack([weights, population.gauges]))
    own = Own(weights, zeros, rest, trim, whitening, bounds)
    responses /= responses[:, 1:].mean(axis=1, keepdims=True)
    _check_gusts(responses[:, 0] * (change @ population.gauges.mean(axis=2)), readings)
    return own, responses


def _check_gusts(expected: Floats, readings: Floats) -> None:
    """In still air the slopes are learned from the flight state's noise, and the first gust is an alarm."""
    clarity = np.max(_spread(expected) / _spread(readings - expected))
    problem = (
        f"the gusts move the gauges by only {clarity:.2g} times what the flight state leaves unexplained"
    )
    advice = "give flights in rougher air, and check that the gauges and alpha are quiet and in step"
    if clarity < LEAST_CLARITY:
        raise InputError(f"{problem}, and {LEAST_CLARITY:g} is needed; {advice}")
    if clarity < GOOD_CLARITY:
        warnings.warn(f"{problem}, so a softer tube may go unnoticed; {advice}", DataWarning, stacklevel=4)
