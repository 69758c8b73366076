"""Learns a Variation from healthy segments, and refits the network under it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twin.models.dynamic.gain import gain_changes, with_kalman_gain
from twin.models.dynamic.identified.subspace import Subspace, choose_lags
from twin.models.dynamic.misfit import Errors, held_out_errors
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment, evenly
from twin.models.dynamic.tuning import LONGEST_STEP
from twin.models.dynamic.variation import Ramps, Variation, moved
from twin.models.dynamic.weather.alignment import slowed, unexplained_by_load
from twin.models.dynamic.weather.finishing import finished
from twin.models.dynamic.weather.resonances import FREQUENCY_UNIT, Resonances
from twin.models.dynamic.weather.search import Found, further_slope, inflation
from twin.models.dynamic.weather.steps import WIDEST, Beliefs, Weathered, is_stable
from twin.signals import Floats, Integers

COARSE_SAMPLES, SEARCHED_SAMPLES, FINE_SAMPLES = 200_000, 400_000, 1_000_000
QUICK_SAMPLES, QUICK_STATES = 50_000, 24
MOST_TRACKED, MOST_STEPS = 3, 6
SLOPE_DOUBT, LEAST_RAMP_DOUBT, HELD_DOUBT = 0.5, 0.05, 0.005
DRIVEN_NOISES, AMBIENT_NOISES = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0), (0.3, 1.0, 3.0)
"""Of a sensor's rms."""


class Varying(NamedTuple):
    network: Network
    variation: Variation
    whitening: Floats
    agreement: float
    """The correlation of the overall frequency with the shifts that the spectra gave."""


def _with_tracked(fit: Weathered, found: Found, values: Floats) -> Weathered:
    place, beliefs = fit.tracked, fit.beliefs
    return replace(
        fit,
        slopes=np.insert(fit.slopes, place, found.slope, axis=0),
        coordinates=np.insert(fit.coordinates, place, values, axis=1),
        beliefs=Beliefs(
            np.insert(beliefs.slopes, place, found.slope, axis=0),
            np.insert(beliefs.slope_doubts, place, SLOPE_DOUBT),
            np.append(beliefs.tracked_doubts, 5 * found.size),
        ),
    )


def _robust(network: Network, whitening: Floats, overall: Floats, swing: float) -> Network:
    """With a gain that bears the frequencies' moving by `swing` of the `overall` change, and more.

    Clean sensors give a gain that inverts the deep valleys of the spectrum, and is undone by any shift. One
    made for noisier sensors attends to the peaks.
    """
    covariance, gain = np.linalg.inv(whitening @ whitening), network.gain
    for noise in DRIVEN_NOISES if network.packed.inputs else AMBIENT_NOISES:
        sensor = covariance + noise**2 * np.eye(len(covariance))
        process = gain @ covariance @ gain.T + 1e-14 * np.eye(len(gain))
        trial = with_kalman_gain(network, process, sensor, gain @ covariance) if noise else network
        if all(is_stable(moved(trial, factor * swing * overall)) for factor in (-WIDEST, -1, 1, WIDEST)):
            break
    return trial


def _whitened(fit: Weathered, chosen: Integers) -> Weathered:
    return replace(fit, whitening=Errors(fit.covariances(chosen).mean(axis=0), 0).whitening)


def _tracked(fit: Weathered, resonances: Resonances, chosen: Integers) -> Weathered:
    longest = LONGEST_STEP / np.array([resonances.bandwidths(slope) for slope in fit.slopes[: fit.tracked]])
    return _whitened(fit.retracked(chosen, longest).retracked(chosen, longest), chosen)


def _refitted(fit: Weathered, chosen: Integers, most_steps: int) -> Weathered:
    for _ in range(most_steps):
        fit, gained_nats = fit.refitted(chosen)
        if not gained_nats and fit.fixed.size:
            # The gain may have reached the end of what is stable, where the rest can still move.
            fit, gained_nats = replace(fit, fixed=fit.fixed[:, :0]).refitted(chosen)
        fit = _whitened(fit, chosen)
        if gained_nats < fit.slopes.shape[1] / 2:
            break
    return fit


def _with_overall_held(fit: Weathered, chosen: Integers, steps: int) -> Weathered:
    """The first slope is fitted to the whole swing, without the ramps, and then held.

    Beside ramps that explain the swing it would turn to the noisiest mode, and absorb damage there.
    """
    beliefs, is_first = fit.beliefs, np.arange(len(fit.slopes)) == 0
    alone = replace(beliefs, slope_doubts=np.where(is_first, beliefs.slope_doubts, HELD_DOUBT))
    fit = _refitted(replace(fit, beliefs=alone), chosen, steps)
    slopes = np.where(is_first[:, None], fit.slopes, beliefs.slopes)
    doubts = np.where(is_first, HELD_DOUBT, beliefs.slope_doubts)
    return replace(fit, beliefs=replace(beliefs, slopes=slopes, slope_doubts=doubts))


def _overall_tracked(fit: Weathered, resonances: Resonances) -> Weathered:
    """The same weights, with what the conditions do to all frequencies put into the first coordinate."""
    means = fit.slopes[:, : 2 * len(resonances.modes) : 2] @ resonances.weights
    shares = means / means[0] * (np.arange(len(means)) >= fit.tracked)
    coordinates = fit.coordinates.copy()
    coordinates[:, 0] += fit.coordinates @ shares
    return replace(fit, slopes=fit.slopes - np.outer(shares, fit.slopes[0]), coordinates=coordinates)


def _unvaried(
    network: Network,
    whitening: Floats,
    segments: Sequence[Segment],
    measured: Floats,
    ramp_doubt: float,
) -> Weathered:
    resonances = Resonances.of(network)
    varying = resonances.changes(network)
    # A gain that was fitted to smeared resonances is too high, and not by one factor.
    gains = gain_changes(network, len(network.rotation), 1.0) if network.packed.inputs else []
    fixed = np.reshape([each for each in gains if each.any()], (-1, len(varying))).T
    slopes = np.zeros((measured.shape[1], varying.shape[1]))
    beliefs = Beliefs(slopes, np.full(len(slopes), ramp_doubt), np.zeros(0))
    starts = np.zeros((len(segments), network.states), np.float32)
    return Weathered(segments, network, varying, fixed, slopes, measured, beliefs, whitening, starts)


def sharpened(segments: Sequence[Segment], shifts: Floats) -> Floats:
    """The shifts as a quick linear twin sees them: with inputs, far more finely than the spectra do."""
    alike = [slowed(segments[i], shifts[i]) for i in evenly(segments, QUICK_SAMPLES)]
    subspace = Subspace(alike, choose_lags(alike))
    try:
        network = subspace.network(min(QUICK_STATES, subspace.most_states // 2 * 2))
    except (np.linalg.LinAlgError, ValueError):
        return shifts
    resonances, whitening = Resonances.of(network), held_out_errors(network, alike).whitening
    if not len(resonances.modes):
        return shifts
    fit = _unvaried(network, whitening, segments, np.zeros((len(segments), 0)), 0)
    found, every = Found(resonances.overall(fit.slopes.shape[1]), 1.0, True), np.arange(len(segments))
    fit = _tracked(_with_tracked(fit, found, shifts / FREQUENCY_UNIT).started(every), resonances, every)
    return unexplained_by_load(FREQUENCY_UNIT * fit.coordinates[:, 0], segments)


def learn_variation(
    network: Network,
    whitening: Floats,
    segments: Sequence[Segment],
    shifts: Floats,
    ramps: Ramps,
    conditions: Floats,
    rate_hz: float,
    progress: Callable[[str], None],
) -> Varying | None:
    """`shifts` and `conditions` have a row for each segment. None if nothing varies or is measured."""
    resonances = Resonances.of(network)
    if not len(resonances.modes):
        return None
    is_sure, known = bool(shifts.any() or ramps.names), np.column_stack([shifts, conditions])
    known[np.isnan(known).any(axis=1)] = np.nan
    extremes = [*np.nanargmin(known, axis=0), *np.nanargmax(known, axis=0)] * is_sure
    used = np.union1d(evenly(segments, FINE_SAMPLES), np.array(extremes, int))
    used = used[~np.isnan(known[used, 0])]
    segments, shifts, measured = (
        [segments[i] for i in used],
        shifts[used] / FREQUENCY_UNIT,
        ramps.of(conditions[used]),
    )
    ramp_doubt = max(LEAST_RAMP_DOUBT, SLOPE_DOUBT * float(shifts.std()))
    searched = evenly(segments, SEARCHED_SAMPLES)
    coarse = (
        searched[evenly([segments[i] for i in searched], COARSE_SAMPLES)] if not ramps.names else searched
    )
    fit = _unvaried(network, whitening, segments, measured, ramp_doubt)
    overall = resonances.overall(fit.slopes.shape[1])
    found: Found | None = Found(overall, max(float(shifts.std()), 0.1), True)
    if not (is_sure or (found := further_slope(fit.started(searched), resonances, searched))):
        return None
    progress("Learning how the structure varies")
    robust = _robust(network, whitening, fit.varying @ overall, max(np.abs(shifts).max(), 0.5))
    fit = _unvaried(robust, whitening, segments, measured, ramp_doubt)
    kinds: list[bool] = []
    while found:
        kinds.append(found.is_overall)
        fit = _with_tracked(fit, found, shifts * found.is_overall).started(searched)
        for chosen, steps in ((coarse, MOST_STEPS), (searched, 0)):
            fit = _tracked(fit, resonances, chosen)
            if not network.packed.inputs:
                fit = replace(fit, inflation=inflation(fit, resonances, chosen))
            if ramps.names and steps and fit.tracked == 1:
                fit = _with_overall_held(fit, chosen, steps // 2 * bool(shifts.any()))
            fit = _refitted(fit, chosen, steps)
        found = further_slope(fit, resonances, searched) if fit.tracked < MOST_TRACKED else None
    if len(rest := np.setdiff1d(np.arange(len(used)), searched)):
        fit = _tracked(fit.started(rest), resonances, rest)
    fit = _refitted(fit, np.arange(len(used)), 1)
    fit = _overall_tracked(fit, resonances) if kinds[0] else fit
    agreement = float(np.corrcoef(shifts, fit.coordinates[:, 0])[0, 1]) if shifts.any() else 0.0
    return Varying(*finished(fit, resonances, ramps, kinds, rate_hz), fit.whitening, agreement)
