"""One pass over a history: what the monitor said of it, and where changes can be added afterwards."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from twin.backtesting.changes import changes_for
from twin.backtesting.places import Places
from twin.backtesting.result import Backtest, percent
from twin.backtesting.trials import AT_ONCE_BLOCKS, Bench, Injected
from twin.compute.devices import Device
from twin.errors import DataWarning
from twin.findings import Report
from twin.models import Model
from twin.models.dynamic.twin import DynamicTwin
from twin.models.marks import Overlap
from twin.monitor import Monitor
from twin.replaying import Outcome
from twin.signals import Frame

WORK_PER_SAMPLE = 1.4
"""The trials' allowance, in samples for each sample of the history."""
LEAST_WORK, LEAST_WORK_VALUES = (250_000, 450_000), 2_250_000
"""A short history gets so many values' worth, within that range: about what the command takes to start."""


class History:
    """Replay each recording through a `monitor()` of its own, then `conclude`."""

    def __init__(self, model: Model, device: Device = "cpu") -> None:
        self.model, self._device = model, device
        self._changes = changes_for(model)
        self._places = Places(model) if self._changes else None
        self._overlaps: list[Overlap] = []
        self._judged_blocks = 0
        self._covered, self._counted = np.zeros((2, len(model.outputs)), int)

    def monitor(self, inner: Monitor | None = None) -> Monitor:
        """`inner` does the judging, if a plain monitor will not do."""
        if self._places:
            self._places.next_recording()
        self._overlaps.append(Overlap(self.model))
        return _Witness(self, self._places, inner or Monitor(self.model))

    def count(self, frame: Frame, report: Report) -> None:
        self._overlaps[-1].feed(frame)
        self._judged_blocks += int(report.judged.sum())
        # A model without a baseline judges nothing, yet it has intervals.
        blocks, trace = report.judged | (self.model.rule is None), report.trace
        measured, low, high = (
            part[..., : len(self._counted)] for part in (trace.measured, trace.low, trace.high)
        )
        self._covered += ((measured >= low) & (measured <= high)).sum(axis=1)[blocks].sum(axis=0)
        self._counted += np.isfinite(measured + low).sum(axis=1)[blocks].sum(axis=0)

    def conclude(self, outcomes: Sequence[Outcome]) -> Backtest:
        model, samples = self.model, sum(outcome.samples for outcome in outcomes)
        injected, remarks = self._inject(samples)
        overlap_s = None if model.marks is None else sum(each.seconds or 0 for each in self._overlaps)
        if overlap_s:
            remarks.insert(0, _overlap_notice(overlap_s * model.rate_hz / samples))
            warnings.warn(remarks[0], DataWarning, stacklevel=3)
        elif overlap_s is None:
            remarks.append(
                "This model keeps no record of its data: make sure that it was fitted on other data."
            )
        return Backtest(
            tuple(outcomes),
            1 - self._judged_blocks * model.block_samples / max(1, samples),
            {
                name: int(covered) / int(counted)
                for name, covered, counted in zip(model.outputs, self._covered, self._counted, strict=True)
                if counted
            },
            model.false_alarm_hours,
            None if overlap_s is None else overlap_s / 3600,
            tuple(injected),
            tuple(remarks),
        )

    def _inject(self, samples: int) -> tuple[list[Injected], list[str]]:
        model = self.model
        if not self._places:
            return [], ["No synthetic changes: this twin has no modes whose frequency or damping could move."]
        injected, remarks = list[Injected](), []
        if places := self._places.by_loudness(AT_ONCE_BLOCKS):
            least = np.clip(LEAST_WORK_VALUES / len(model.channels), *LEAST_WORK)
            injected += Bench(model, places, self._device).results(
                self._changes, max(least, WORK_PER_SAMPLE * samples)
            )
        else:
            remarks.append(
                "No synthetic changes: the history has no stretch that is judged, free of alarms and long "
                "enough to add one to."
            )
        if injected and isinstance(model.twin, DynamicTwin) and model.twin.stepper.tracker.variation:
            remarks.append(
                "This twin follows the variation that its baseline held, so it rightly lets a drop of all "
                "frequencies pass while that stays in the healthy range. A local change does not hide there."
            )
        if len(self._overlaps) > 1 and not (injected and all(each.delay_s for each in injected)):
            remarks.append("No trial outlasts its recording. If they follow one another, use --join.")
        return injected, remarks


def _overlap_notice(share: float) -> str:
    return (
        f"The history overlaps the data that the model was fitted on, for {percent(share)} of its length. "
        "Alarms and coverage look better there than they will on new data."
    )


class _Witness(Monitor):
    """A monitor that pauses at the end of a block whenever another place is due."""

    def __init__(self, history: History, places: Places | None, inner: Monitor) -> None:
        super().__init__(history.model)
        self._history, self._places, self._inner = history, places, inner

    def feed(self, frame: Frame | Any) -> Report:
        report = self._marking(frame, self._places) if self._places and len(frame) else self._fed(frame)
        self._history.count(frame, report)
        return report

    def _fed(self, frame: Frame) -> Report:
        self._inner.state = self.state
        report, self.state = self._inner.feed(frame), self._inner.state
        return report

    def _marking(self, frame: Frame, places: Places) -> Report:
        reports, block, start = [], self.model.block_samples, 0
        while start < len(frame):
            index = frame.index + start
            stop = start + places.due_blocks * block - index % block
            piece = Frame(index, {name: values[start:stop] for name, values in frame.channels.items()})
            places.extend(self._table(piece), self.state)
            reports.append(report := self._fed(piece))
            for finding in report.findings:
                if finding.change == "raised" and finding.kind in ("damage", "sensor-fault"):
                    took_s = max((each.seconds for each in finding.evidence if each.score >= 1), default=0)
                    places.end_before(finding.index - round(took_s * self.model.rate_hz))
            if is_doubted := bool(self.state.roster and self.state.roster.suspects):
                places.end_before(index)
            places.due_blocks -= len(report.ends)
            if not places.due_blocks:
                is_healthy = bool(report.judged[-1]) and not (self.open_kinds or is_doubted)
                places.offer(self.state, index + len(piece), is_healthy=is_healthy)
            start = stop
        return Report.joined(reports)
