"""Learns a Variation from healthy segments, and refits the network under it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twin.models.dynamic import directions
from twin.models.dynamic.network import Network
from twin.models.dynamic.refinement import Errors
from twin.models.dynamic.training_data import Segment, evenly, sample_count
from twin.models.dynamic.tuning import LONGEST_INTERVAL, LONGEST_STEP, STEADY
from twin.models.dynamic.variation import Ramps, Variation
from twin.models.dynamic.variation_search import (
    DAMPING_UNIT,
    FREQUENCY_UNIT,
    Found,
    Resonances,
    further_slope,
)
from twin.models.dynamic.variation_steps import Beliefs, Weathered, is_stable
from twin.signals import Floats, Integers

COARSE_SAMPLES, SEARCHED_SAMPLES, FINE_SAMPLES = 200_000, 400_000, 1_000_000
MOST_TRACKED, MOST_GAIN_ENTRIES, MOST_STEPS = 3, 400, 6
SLOPE_DOUBT, LEAST_RAMP_DOUBT = 0.5, 0.05
OVERALL_LIMITS, PATTERN_LIMITS = (3.5, 2.5, 1.75, 1.2), (2.0, 1.5, 1.2)
"""In spreads; the widest at which the twin stays stable is taken."""
OVERALL = "overall frequency"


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


def _gain_changes(network: Network) -> Floats:
    """A gain that was fitted to smeared resonances is too high, and not by one factor."""
    if network.gain.size > MOST_GAIN_ENTRIES:
        return np.zeros((network.weights.size, 0))
    sizes = directions.pair_norms(np.linalg.norm(network.gain, axis=1, keepdims=True)) + 0 * network.gain
    entries = network.with_gain(sizes).drive - network.with_gain(0 * sizes).drive
    return np.reshape(directions.each_entry(network, "drive", entries), (-1, network.weights.size)).T


def _settled(fit: Weathered, resonances: Resonances, chosen: Integers, tracks: int, steps: int) -> Weathered:
    longest = LONGEST_STEP / np.array([resonances.bandwidths(slope) for slope in fit.slopes[: fit.tracked]])
    for _ in range(tracks):
        fit = fit.retracked(chosen, longest)
    for _ in range(steps):
        fit, gained_nats = fit.refitted(chosen, _gain_changes(fit.network))
        fit = replace(fit, whitening=Errors(fit.covariances(chosen).mean(axis=0), 0).whitening)
        if gained_nats < fit.slopes.shape[1] / 2:
            break
    return fit


def _label(slope: Floats, resonances: Resonances, rate_hz: float, is_overall: bool) -> tuple[str, float]:
    """A tracked coordinate's name, and a unit of it in per cent."""
    pairs = slope[: 2 * len(resonances.modes)].reshape(-1, 2) * [FREQUENCY_UNIT, DAMPING_UNIT]
    if is_overall:
        return OVERALL, float(100 * resonances.weights @ pairs[:, 0])
    mode, kind = np.unravel_index(np.argmax(np.abs(resonances.moves(slope))), pairs.shape)
    frequency_hz = resonances.angles_rad[mode] * rate_hz / (2 * np.pi)
    return f"{('frequency', 'damping')[kind]} pattern at {frequency_hz:.3g} Hz", float(
        100 * pairs[mode, kind]
    )


def _finished(
    fit: Weathered, resonances: Resonances, ramps: Ramps, kinds: list[bool], rate_hz: float
) -> tuple[Network, Variation]:
    """With each tracked coordinate scaled to the baseline's range."""
    tracked, measured = np.split(fit.coordinates, [fit.tracked], axis=1)
    sizes = np.array([resonances.bandwidths(slope) for slope in fit.slopes[: fit.tracked]])
    labels = [
        _label(slope, resonances, rate_hz, kind) for slope, kind in zip(fit.slopes, kinds, strict=False)
    ]
    names, percent = tuple(name for name, _ in labels), np.array([unit for _, unit in labels])
    middle = (tracked.max(axis=0) + tracked.min(axis=0)) / 2
    scale = np.copysign(np.maximum(np.ptp(tracked, axis=0) / 2, STEADY / sizes), percent)
    tracked = (tracked - middle) / scale
    network = replace(fit, coordinates=np.pad(middle, (0, measured.shape[1]))[None]).at(0)
    slopes = fit.weight_slopes * np.pad(scale, (0, measured.shape[1]), constant_values=1)[:, None]

    sources = np.column_stack([np.ones(len(measured)), measured])
    expected = np.linalg.solve(sources.T @ sources + 0.01 * np.eye(sources.shape[1]), sources.T @ tracked)
    offsets = tracked - sources @ expected
    expected[0] += (offsets.max(axis=0) + offsets.min(axis=0)) / 2
    spreads = np.maximum(np.ptp(offsets, axis=0) / 2, STEADY / np.abs(scale * sizes))
    patience = min(2 * LONGEST_INTERVAL, sample_count(fit.segments) // len(fit.segments) // 4)
    variation = Variation(
        slopes,
        ramps,
        expected,
        spreads,
        np.ones(len(names)),
        np.abs(scale * sizes),
        names,
        percent * scale,
        patience,
    )

    def holds(which: int, limit: float) -> bool:
        centres = np.hstack([sources @ expected, measured])
        ends = centres[[centres[:, which].argmin(), centres[:, which].argmax()]]
        ends[:, which] += limit * spreads[which] * np.array([-1, 1])
        return all(is_stable(variation.network_at(network, end)) for end in ends)

    limits = [
        next((limit for limit in (OVERALL_LIMITS if kind else PATTERN_LIMITS) if holds(which, limit)), 1.0)
        for which, kind in enumerate(kinds)
    ]
    return network, replace(variation, limits=np.array(limits))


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
    """`shifts` and `conditions` have a row for each segment. None if nothing varies and nothing is measured."""
    resonances = Resonances.of(network)
    if not len(resonances.modes):
        return None
    is_sure = bool(shifts.any() or ramps.names)
    known = np.column_stack([shifts, conditions])
    known[np.isnan(known).any(axis=1)] = np.nan
    extremes = [*np.nanargmin(known, axis=0), *np.nanargmax(known, axis=0)] * is_sure
    used = np.union1d(evenly(segments, FINE_SAMPLES), np.array(extremes, int))
    used = used[~np.isnan(known[used, 0])]
    segments, shifts, measured = (
        [segments[i] for i in used],
        shifts[used] / FREQUENCY_UNIT,
        ramps.of(conditions[used]),
    )
    varying = resonances.changes(network)
    slopes = np.zeros((measured.shape[1], varying.shape[1]))
    ramp_doubts = np.full(len(slopes), max(LEAST_RAMP_DOUBT, SLOPE_DOUBT * shifts.std()))
    beliefs, starts = (
        Beliefs(slopes, ramp_doubts, np.zeros(0)),
        np.zeros((len(used), network.states), np.float32),
    )
    fit = Weathered(segments, network, varying, slopes, measured, beliefs, whitening, starts)
    searched = evenly(segments, SEARCHED_SAMPLES)
    coarse = searched[evenly([segments[i] for i in searched], COARSE_SAMPLES)]
    if is_sure:
        found: Found | None = Found(resonances.overall(varying.shape[1]), max(float(shifts.std()), 0.1), True)
    else:
        found = further_slope(fit := fit.started(searched), resonances, searched)
    kinds: list[bool] = []
    while found:
        progress("Learning how the structure varies")
        kinds.append(found.is_overall)
        fit = _with_tracked(fit, found, shifts * found.is_overall).started(searched)
        fit = _settled(fit, resonances, searched if ramps.names else coarse, 2, MOST_STEPS)
        fit = _settled(fit, resonances, searched, 2, 0)
        found = further_slope(fit, resonances, searched) if fit.tracked < MOST_TRACKED else None
    if not kinds:
        return None
    rest = np.setdiff1d(np.arange(len(used)), searched)
    fit = _settled(fit.started(rest), resonances, rest, 2, 0) if len(rest) else fit
    fit = _settled(fit, resonances, np.arange(len(used)), 0, 2)
    agreement = float(np.corrcoef(shifts, fit.coordinates[:, 0])[0, 1]) if shifts.any() else 0.0
    return Varying(*_finished(fit, resonances, ramps, kinds, rate_hz), fit.whitening, agreement)
