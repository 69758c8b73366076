"""Turns a finished fit into a Variation: its coordinates named, scaled and given limits."""

from dataclasses import replace

import numpy as np

from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import evenly, sample_count
from twin.models.dynamic.tuning import LONGEST_INTERVAL, STEADY
from twin.models.dynamic.variation import OVERALL, Ramps, Variation
from twin.models.dynamic.weather.resonances import DAMPING_UNIT, FREQUENCY_UNIT, Resonances
from twin.models.dynamic.weather.steps import WIDEST, Weathered, is_stable
from twin.signals import Floats

FREE_RUN_SAMPLES = 200_000
LEAST_SPREAD = 0.12
"""Of the whole swing. A few recordings can lie closer to their fitted curve than the next ones will."""
OVERALL_LIMITS, PATTERN_LIMITS = (WIDEST, 2.5, 1.75, 1.2), (2.0, 1.5, 1.2)
"""In spreads; the widest at which the twin stays stable is taken."""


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


def _free_run_error(fit: Weathered) -> float:
    errors = []
    for i in evenly(fit.segments, FREE_RUN_SAMPLES):
        inputs, measured = fit.segments[i]
        errors.append(measured - fit.at(i).run(fit.starts[i], inputs, measured * np.nan).predicted)
    return float(np.sqrt(np.nanmean(np.concatenate(errors) ** 2)))


def finished(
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
    scale = np.copysign(np.maximum(np.ptp(tracked, axis=0) / 2, 2 * STEADY / sizes), percent)
    tracked = (tracked - middle) / scale
    network = replace(fit, coordinates=np.pad(middle, (0, measured.shape[1]))[None]).at(0)
    slopes = fit.weight_slopes * np.pad(scale, (0, measured.shape[1]), constant_values=1)[:, None]

    sources = np.column_stack([np.ones(len(measured)), measured])
    expected = np.linalg.solve(sources.T @ sources + 0.01 * np.eye(sources.shape[1]), sources.T @ tracked)
    offsets = tracked - sources @ expected
    expected[0] += (offsets.max(axis=0) + offsets.min(axis=0)) / 2
    spreads = np.maximum(
        np.ptp(offsets, axis=0) / 2, np.maximum(2 * STEADY / np.abs(scale * sizes), LEAST_SPREAD)
    )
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
        _free_run_error(fit),
        fit.inflation,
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
