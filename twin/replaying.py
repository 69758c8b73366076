"""The monitor over recordings."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twin.errors import DataWarning
from twin.findings import Finding, Report
from twin.models import Model
from twin.models.protocol import BATCH_SAMPLES
from twin.monitor import Monitor
from twin.signals import Recording

NOTABLE_LOSS = 0.01


@dataclass
class Alarm:
    raised: Finding
    cleared: Finding | None = None


@dataclass
class Outcome:
    """What the monitor said of a stream whose first sample has index 0."""

    name: str
    rate_hz: float
    samples: int = 0
    score: float = math.nan
    """The highest health score."""
    alarms: list[Alarm] = field(default_factory=list)

    def add(self, report: Report) -> None:
        self.samples = int(report.ends.max(initial=self.samples))
        self.score = float(np.fmax.reduce(report.score, initial=self.score))
        for finding in report.findings:
            if finding.change == "raised":
                self.alarms.append(Alarm(finding))
            for alarm in self.alarms:
                if finding.change == "cleared" and alarm.raised.kind == finding.kind and not alarm.cleared:
                    alarm.cleared = finding

    @property
    def verdict(self) -> str:
        kinds = {alarm.raised.kind for alarm in self.alarms}
        worst = next((kind for kind in ("damage", "sensor-fault") if kind in kinds), None)
        return worst or ("no-verdict" if math.isnan(self.score) else "healthy")

    def lines(self) -> list[str]:
        """As `twin replay` prints it."""
        score = "" if math.isnan(self.score) else f", highest score {self.score:.2f}"
        lines = [f"{self.name}: {self.verdict} ({self.samples / self.rate_hz:g} s{score})"]
        for alarm in self.alarms:
            raised, cleared = alarm.raised, alarm.cleared
            end = f", cleared at {cleared.index / self.rate_hz:g} s" if cleared else ""
            where = f", on {', '.join(raised.channels)}" if raised.channels else ""
            lines.append(
                f"  {raised.kind} at {raised.index / self.rate_hz:g} s{end}{where}: {raised.message}"
            )
        return lines

    def line(self) -> dict[str, Any]:
        """As `twin replay --json` prints it."""
        return {
            "file": self.name,
            "seconds": self.samples / self.rate_hz,
            "verdict": self.verdict,
            "score": None if math.isnan(self.score) else self.score,
            "alarms": [
                {
                    "kind": alarm.raised.kind,
                    "t": alarm.raised.index / self.rate_hz,
                    "cleared": alarm.cleared.index / self.rate_hz if alarm.cleared else None,
                    "channels": list(alarm.raised.channels),
                    "message": alarm.raised.message,
                    "evidence": [vars(evidence) for evidence in alarm.raised.evidence],
                }
                for alarm in self.alarms
            ],
        }


def replay(model: Model, recordings: Iterable[Recording], *listeners: Callable[[Report], None]) -> Outcome:
    """Monitor the recordings, joined end to end. Each listener gets every Report.

    Where one does not carry on the motion of the last, the twin starts again and the evidence stays.
    """
    monitor, outcome, names, index = Monitor(model), Outcome("", model.rate_hz), [], 0
    for recording in recordings:
        recording = model.select(recording)
        _warn_of_loss(recording)
        for frame in recording.frames(BATCH_SAMPLES, index):
            is_seam = frame.index == index > 0 and not monitor.continues(frame)
            outcome.add(report := monitor.feed(frame.after_break() if is_seam else frame))
            for listener in listeners:
                listener(report)
        index += len(recording)
        names.append(recording.source)
    outcome.name, outcome.samples = " + ".join(names), index
    return outcome


def _warn_of_loss(recording: Recording) -> None:
    shares = {
        name: float(np.isnan(values).mean()) for name, values in recording.channels.items() if len(values)
    }
    if lossy := [f"{100 * share:.3g} % of {name}" for name, share in shares.items() if share >= NOTABLE_LOSS]:
        warnings.warn(
            f"{recording.source}: values are missing: {', '.join(lossy)}", DataWarning, stacklevel=3
        )
