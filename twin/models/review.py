"""Looks back over a calibrated baseline, for the fit's summary."""

import numpy as np

from twin.detect.baseline import Calibration
from twin.detect.blocks import Blocks
from twin.detect.excitation import LOAD
from twin.models.dynamic.network import Network
from twin.models.summary import ChannelFit, FitSummary
from twin.signals import Floats, Prediction

UNEXPLAINED = 0.98
"""A one-step error above this share of the signal means that the twin predicts nothing."""
MOST_DRIFT_STEPS = 20_000
STEP_SHARE = 0.85
"""Of the variance. A step through a steady trend explains 0.75 of it."""
NOTABLE_DRIFT = 1.0
"""In standard deviations of a block's score."""


class Review:
    def __init__(self, outputs: tuple[str, ...], deviations: Floats) -> None:
        self._outputs, self._deviations = outputs, deviations
        self._rows: list[tuple[Floats, Floats, Floats]] = []
        self._tracked: list[Floats] = []

    def add(self, prediction: Prediction, blocks: Blocks) -> None:
        usable, outputs = blocks.usable, len(self._outputs)
        if not usable.any():
            return
        measured, mean, low, high = (
            part[:, :outputs].reshape(len(usable), -1, outputs)[usable]
            for part in (prediction.measured, prediction.mean, prediction.low, prediction.high)
        )
        valid = prediction.valid.reshape(len(usable), -1, 1)[usable]
        squares = np.mean((measured - mean) ** 2, axis=1, where=valid)
        coverage = np.mean((low <= measured) & (measured <= high), axis=1, where=valid)
        if (around := prediction.surroundings) and len(around.names) == around.coordinates.shape[1]:
            self._tracked.append(around.coordinates[:: len(prediction.valid) // len(usable)][usable])
        self._rows.append((blocks.levels[usable, LOAD], squares, coverage))

    def summary(
        self, form: str, network: Network, rate_hz: float, samples: int, calibration: Calibration
    ) -> FitSummary:
        loads, squares, coverage = map(np.concatenate, zip(*self._rows, strict=True))
        low, high = (coverage[half].mean(axis=0) for half in np.array_split(np.argsort(loads), 2))
        errors = np.sqrt(squares.mean(axis=0)) / self._deviations
        channels = tuple(
            ChannelFit(name, *map(float, row))
            for name, *row in zip(self._outputs, errors, low, high, strict=True)
        )
        rule, cautions = calibration.rule, []
        if errors.min() > UNEXPLAINED:
            cautions.append("the twin predicts almost nothing: these signals look like white noise.")
        changed = _step(np.concatenate(self._tracked)) if self._tracked else None
        if changed := changed or _first_drift(calibration.strongest):
            cautions.append(
                f"the structure seems to change about {changed * rule.block_s:.3g} s into the judged data. "
                "Changes of that size now count as healthy: check that all of the baseline is."
            )
        judged_s = len(calibration.strongest) * rule.block_s
        counts = (network.states, network.packed.forces)
        return FitSummary(
            form,
            *counts,
            rate_hz,
            samples / rate_hz,
            judged_s,
            channels,
            rule.false_alarm_hours,
            calibration.highest_score,
            tuple(cautions),
        )


def _step(tracked: Floats) -> int | None:
    """The block at which what the twin tracks by itself moves once and for all, as weather does not."""
    before = np.arange(1, len(tracked))[:, None]
    sums = np.cumsum(tracked - tracked.mean(axis=0), axis=0)[:-1]
    shares = (sums**2 / (before * (len(tracked) - before)) / (tracked.var(axis=0) + 1e-30)).max(axis=1)
    return 1 + int(shares.argmax()) if shares.max() > STEP_SHARE else None


def _first_drift(evidence: Floats) -> int | None:
    """The block at which ADWIN first sees the mean move."""
    from river.drift import ADWIN

    detector, stride = ADWIN(delta=1e-4, clock=8), -(-len(evidence) // MOST_DRIFT_STEPS)
    for step, value in enumerate(evidence[::stride].tolist()):
        detector.update(value)
        if detector.drift_detected:
            block = stride * (step - int(detector.width) // 2)
            if abs(evidence[:block].mean() - evidence[block:].mean()) > NOTABLE_DRIFT:
                return block
    return None
