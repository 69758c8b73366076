"""The recordings that a fit learns from, checked and brought into one shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin.detect.sensors import IMPOSSIBLE_SIZE
from twin.errors import InputError
from twin.fitting.roles import Roles
from twin.mechanics.structure import Structure
from twin.signals import Floats, Recording

MOST_BRIDGED_SHARE = 0.02


def blank_markers(values: Floats) -> None:
    """Infinities, and the huge numbers that loggers write for no value, become NaN."""
    values[np.isinf(values)] = np.nan
    spaced = values[~np.isnan(values)][:: max(1, len(values) // 50_000)]
    if len(spaced):
        low, middle, high = np.quantile(spaced, [0.05, 0.5, 0.95])
        values[np.abs(values - middle) > IMPOSSIBLE_SIZE * ((high - low) or np.inf)] = np.nan


def _bridge_rare_holes(values: Floats) -> None:
    """A missing input ends a segment, and from short segments a twin learns its slow modes badly."""
    missing = np.isnan(values)
    if 0 < missing.mean() < MOST_BRIDGED_SHARE:
        holes = np.flatnonzero(missing[2:-2]) + 2
        values[holes] = values[holes[:, None] + np.array([-2, -1, 1, 2])] @ np.array([-1, 4, 4, -1]) / 6


def _common_rate(recordings: Sequence[Recording], rate_hz: float | None) -> float:
    whose = "the given rate"
    if rate_hz is None:
        timed = max(recordings, key=lambda recording: len(recording) * (recording.rate_hz is not None))
        rate_hz, whose = timed.rate_hz, f"that of {timed.source}"
    if rate_hz is None:
        raise InputError(f"{recordings[0].source} has no time column; give its sample rate with --rate")
    if not 0 < rate_hz < math.inf:
        raise InputError(f"the sample rate must be a positive number of Hz, not {rate_hz:g}")
    for recording in recordings:
        recording.require_rate(rate_hz, whose)
    return float(rate_hz)


@dataclass(frozen=True)
class Healthy:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    units: dict[str, str]
    rate_hz: float
    tables: list[Floats]
    """Each recording as (samples, inputs then outputs)."""
    mean: Floats
    deviation: Floats
    conditions: tuple[str, ...]
    surroundings: list[Floats]
    """Each recording's conditions as (samples, conditions), with NaN where there is no value."""

    @classmethod
    def gather(
        cls,
        recordings: Sequence[Recording],
        inputs: Sequence[str],
        outputs: Sequence[str],
        structure: Structure | None,
        rate_hz: float | None,
        conditions: Sequence[str] = (),
    ) -> "Healthy":
        if not recordings or not all(map(len, recordings)):
            raise InputError("too little data: a fit needs recordings with samples in them")
        rate_hz = _common_rate(recordings, rate_hz)
        inputs, outputs, conditions = Roles.of(recordings[0], inputs, outputs, conditions, structure)
        names, units, tables, surroundings = inputs + outputs, structure.units if structure else {}, [], []
        for recording in recordings:
            selected = recording.select(names + conditions, units)
            units = dict(selected.units) | units
            tables.append(selected.matrix(names))
            surroundings.append(selected.matrix(conditions))
            for column, values in enumerate([*tables[-1].T, *surroundings[-1].T]):
                blank_markers(values)
                if column < len(inputs):
                    _bridge_rare_holes(values)
        for column, name in enumerate(conditions):
            if all(np.isnan(table[:, column]).all() for table in surroundings):
                raise InputError(f"the condition {name} has no value in any recording")
        mean, deviation = np.empty((2, len(names)))
        for column, name in enumerate(names):
            values = np.concatenate([table[:, column] for table in tables])
            values = values[~np.isnan(values)]
            if not len(values):
                raise InputError(
                    f"{name} has no values, only NaN; leave it out by naming the others with --outputs"
                )
            if len(values) > 1 and values.min() == values.max():
                raise InputError(
                    f"{name} is constant; leave it out by naming the others with --inputs and --outputs"
                )
            mean[column], deviation[column] = values.mean(), values.std() or 1.0
        return cls(inputs, outputs, units, rate_hz, tables, mean, deviation, conditions, surroundings)
