"""Fits the model of slow plant signals, where that is what the recordings hold."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twin.detect.rule import Rule
from twin.detect.sensors import SensorCheck
from twin.errors import DataWarning, InputError
from twin.fitting.healthy import Healthy
from twin.models import Model
from twin.models.levels.ringing import FASTEST_HZ, is_slow
from twin.models.levels.series import Series, with_conditions_held
from twin.models.levels.twin import LevelTwin
from twin.models.levels.watch import Watch
from twin.models.summary import Remarks, detector_lines
from twin.signals import Recording

FEWEST_SAMPLES = 100
SPARSE_SHARE = 0.4
STEADY_FREEDOM = 12
COARSE_SHARE = 0.02
"""A channel that repeats its last value more often than this is coarsely rounded, and may rest for long."""


def fit_slow(
    recordings: Sequence[Recording],
    outputs: Sequence[str],
    conditions: Sequence[str],
    rate_hz: float | None,
    false_alarm_hours: float,
) -> Model | None:
    """None if the recordings may be vibration."""
    if not recordings or max(rate_hz or each.rate_hz or 0 for each in recordings) > FASTEST_HZ:
        return None
    first = recordings[0]
    taken = {*map(first.name_of, conditions), *first.auxiliary}
    idle = [] if outputs else _idle(recordings, [name for name in first.channels if name not in taken])
    if len(idle) + len(taken) < len(first.channels):
        first = replace(first, auxiliary=first.auxiliary | set(idle))
    healthy = Healthy.gather([first, *recordings[1:]], (), outputs, None, rate_hz, conditions)
    if not is_slow(healthy.tables, healthy.rate_hz):
        return None
    if idle:
        message = f"not watched, because mostly empty or constant in the baseline: {', '.join(idle)}"
        warnings.warn(message, DataWarning, stacklevel=3)
    return _fit(healthy, false_alarm_hours)


def _idle(recordings: Sequence[Recording], names: list[str]) -> list[str]:
    """Such as labels, set points, spare columns and readings taken now and then."""
    counts = {}
    for name in names:
        values = np.concatenate([each.channels[each.name_of(name)] for each in recordings])
        values = values[np.isfinite(values)]
        counts[name] = len(values) if len(values) and np.ptp(values) else 0
    return [name for name in names if counts[name] <= SPARSE_SHARE * max(counts.values())]


def _fit(healthy: Healthy, false_alarm_hours: float) -> Model:
    names, outputs, rate_hz = healthy.outputs + healthy.conditions, len(healthy.outputs), healthy.rate_hz
    counts = np.max([np.sum(~np.isnan(table), axis=0) for table in healthy.tables], axis=0)
    if counts.min() < FEWEST_SAMPLES:
        raise InputError(
            f"too little data: no recording has more than {counts.min()} values of {names[counts.argmin()]}, "
            f"and slow signals need {FEWEST_SAMPLES}"
        )
    if (share := counts.min() / max(map(len, healthy.tables))) < SPARSE_SHARE:
        raise InputError(
            f"{names[counts.argmin()]} has a value in only {100 * share:.2g} % of the samples; leave it out "
            "by naming the others with --outputs, or name it with --conditions"
        )
    tables = [
        with_conditions_held(np.hstack(parts), np.full(len(names), np.nan), outputs)[1:]
        for parts in zip(healthy.tables, healthy.surroundings, strict=True)
    ]
    watch, highest_score = Watch.fit(Series.fit(tables, names, outputs), tables, rate_hz, false_alarm_hours)
    seconds = sum(map(len, tables)) / rate_hz
    lines = (
        f"Twin of slow signals: the level and scatter of {outputs} channel{'s' * (outputs > 1)}.",
        f"Baseline: {seconds:g} s at {rate_hz:g} Hz.",
        *_channel_lines(watch, healthy),
        *detector_lines(false_alarm_hours, seconds, highest_score),
    )
    return Model(
        (),
        healthy.outputs,
        healthy.units,
        rate_hz,
        LevelTwin.fit(watch, tables),
        _sensor_check(healthy),
        None,
        Rule((), false_alarm_hours, 1 / rate_hz),
        Remarks(lines),
        conditions=healthy.conditions or None,
    )


def _channel_lines(watch: Watch, healthy: Healthy) -> list[str]:
    series, width = watch.series, max(len("channel"), *map(len, healthy.outputs))
    lines = [f"{'channel':<{width}}  {'level':>10}  behaviour  smallest step that raises an alarm"]
    for place, (name, step) in enumerate(zip(healthy.outputs, watch.smallest_steps(), strict=True)):
        behaviour = "steady" if watch.wander.freedom[place, -1] > STEADY_FREEDOM else "wanders"
        size = f"{step:.3g} {healthy.units.get(name, '')}".strip()
        lines.append(f"{name:<{width}}  {series.mean[place]:10.4g}  {behaviour:<9}  {size}")
    relations = range(series.outputs, len(series.weights))
    return lines + [f"Moving together: {' and '.join(series.channels_of(each))}." for each in relations]


def _sensor_check(healthy: Healthy) -> SensorCheck:
    """A channel is dead whether or not the others move: here a steady value is the usual one."""
    check = SensorCheck.fit(healthy.tables, healthy.mean, healthy.deviation, np.zeros(len(healthy.outputs)))
    joined = np.vstack(healthy.tables)
    coarse = np.mean(joined[1:] == joined[:-1], axis=0) > COARSE_SHARE
    stuck_samples = np.where(coarse, 16 * check.stuck_samples, check.stuck_samples)
    return replace(check, stuck_samples=stuck_samples, moving=-check.deviation)
