"""The monitor over recordings."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twin.errors import DataWarning
from twin.findings import Diagnosis, Finding, Report
from twin.models import Model
from twin.models.fleet.intake import flight_notes
from twin.models.fleet.twin import FleetTwin
from twin.models.protocol import BATCH_SAMPLES
from twin.monitor import Monitor
from twin.signals import Floats, Frame, Recording, Wear, damage_interval

NOTABLE_LOSS = 0.01


@dataclass
class Alarm:
    raised: Finding
    cleared: Finding | None = None
    diagnosis: Diagnosis | None = None
    """The latest."""


@dataclass
class Outcome:
    """What the monitor said of a stream whose first sample has index 0."""

    name: str
    rate_hz: float
    samples: int = 0
    score: float = math.nan
    """The highest health score."""
    alarms: list[Alarm] = field(default_factory=list)
    wear: list[Wear] = field(default_factory=list)
    """Each flight, from a model that counts fatigue."""
    notes: list[str] = field(default_factory=list)
    """What was estimated, extrapolated or too slow to see."""
    start_s: float = 0.0

    def add(self, report: Report) -> None:
        self.samples = int(report.ends.max(initial=self.samples))
        self.score = float(np.fmax.reduce(report.score, initial=self.score))
        for flight in report.wear:
            if self.wear and self.wear[-1].start == flight.start:
                self.wear.pop()
            self.wear.append(flight)
        for finding in report.findings:
            if finding.change == "raised":
                self.alarms.append(Alarm(finding))
            for alarm in self.alarms:
                if finding.change == "cleared" and alarm.raised.kind == finding.kind and not alarm.cleared:
                    alarm.cleared = finding
        damages = [alarm for alarm in self.alarms if alarm.raised.kind == "damage"]
        for diagnosis in report.diagnoses:
            for alarm in [each for each in damages if each.raised.index <= diagnosis.index][-1:]:
                alarm.diagnosis = diagnosis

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
            if (latest := alarm.diagnosis) and latest.index > raised.index:
                times = f"by {latest.index / self.rate_hz:g} s, since about {latest.since / self.rate_hz:g} s"
                lines.append(f"    {times}: {latest.message}")
        for flight in self._flights():
            lines.append(
                f"  flight from {flight['start']:.0f} to {flight['end']:.0f} s: {_in_words(flight)}, "
                f"peak {flight['peak_stress_mpa']:.3g} MPa, "
                f"{100 * flight['outside_share']:.2g} % outside the trained envelope"
            )
        if len(self.wear) > 1:
            lines.append(f"  in all: {_in_words(self._total())}")
        return lines + [f"  note: {note}" for note in self.notes]

    def _flights(self) -> list[dict[str, float]]:
        return [
            {
                "start": flight.start / self.rate_hz,
                "end": flight.end / self.rate_hz,
                **_interval(flight.damage),
                "peak_stress_mpa": flight.peak_stress_pa / 1e6,
                "outside_share": flight.outside_share,
                "missing_share": flight.missing_samples / (flight.end - flight.start),
            }
            for flight in self.wear
        ]

    def _total(self) -> dict[str, float]:
        return _interval(np.sum([flight.damage for flight in self.wear], axis=0))

    def _diagnosis(self, diagnosis: Diagnosis) -> dict[str, Any]:
        return {
            "t": diagnosis.index / self.rate_hz,
            "place": diagnosis.place,
            "channels": list(diagnosis.channels),
            "changes": [
                {"place": each.place, "quantity": each.quantity, "unit": each.unit, **vars(each.size)}
                for each in diagnosis.shifts
            ],
            "since": diagnosis.since / self.rate_hz,
            "trend": diagnosis.trend,
            "per_hour": vars(diagnosis.per_hour) if diagnosis.per_hour else None,
            "message": diagnosis.message,
        }

    def line(self) -> dict[str, Any]:
        """As `twin replay --json` prints it."""
        fatigue = {"fatigue": self._total() | {"flights": self._flights()}} if self.wear else {}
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
                    "evidence": [
                        vars(each) | {"channels": list(each.channels)} for each in alarm.raised.evidence
                    ],
                    **({"diagnosis": self._diagnosis(alarm.diagnosis)} if alarm.diagnosis else {}),
                }
                for alarm in self.alarms
            ],
            **fatigue,
            **({"notes": self.notes} if self.notes else {}),
        }


def _interval(draws: Floats) -> dict[str, float]:
    return dict(zip(("low", "damage", "high"), damage_interval(draws), strict=True))


def _in_words(interval: dict[str, float]) -> str:
    return "fatigue damage {damage:.2e} (95 %: {low:.2e} to {high:.2e})".format(**interval)


def replay(
    model: Model,
    recordings: Iterable[Recording | Iterable[Recording]],
    *listeners: Callable[[Report], None],
    monitor: Monitor | None = None,
) -> Outcome:
    """Monitor the recordings, each whole or in pieces, joined end to end. Each listener gets every Report."""
    outcome = Outcome("", model.rate_hz)
    for report in reports(monitor or Monitor(model), recordings, outcome):
        for listener in listeners:
            listener(report)
    return outcome


def reports(
    monitor: Monitor, recordings: Iterable[Recording | Iterable[Recording]], outcome: Outcome
) -> Iterator[Report]:
    """A replay, a batch at a time, which fills in `outcome` as it goes.

    Where a recording does not carry on the motion of the last, the twin starts again and the evidence stays.
    """
    for recording in recordings:
        if isinstance(monitor.model.twin, FleetTwin):
            monitor.end_flight()
        first, pieces = outcome.samples, [recording] if isinstance(recording, Recording) else recording
        for frame in _even_frames(_selected(monitor.model, pieces, outcome), first):
            is_seam = frame.index == first > 0 and not monitor.continues(frame)
            outcome.add(report := monitor.feed(frame.after_break() if is_seam else frame))
            outcome.samples = frame.index + len(frame)
            yield report


def _selected(model: Model, pieces: Iterable[Recording], outcome: Outcome) -> Iterator[Recording]:
    """The model's channels of one recording. Its name and notes go to `outcome`."""
    fleet = model.twin if isinstance(model.twin, FleetTwin) else None
    samples, missing = 0, Counter[str]()
    for piece in map(model.select, pieces):
        if not samples:
            outcome.start_s = outcome.start_s if outcome.name else piece.start_s
            outcome.name += " + " * bool(outcome.name) + piece.source
        samples += len(piece)
        missing.update({name: np.count_nonzero(np.isnan(each)) for name, each in piece.channels.items()})
        notes = [*piece.notes, *(flight_notes(piece, fleet) if fleet else ())]
        outcome.notes += [note for note in notes if note not in outcome.notes]
        yield piece
    if samples and not fleet:
        _warn_of_loss(piece.source, {name: count / samples for name, count in missing.items()})


def _even_frames(pieces: Iterable[Recording], index: int) -> Iterator[Frame]:
    """All but the last are one batch long, so that replays which run side by side stay in step."""
    parts, room = list[dict[str, Floats]](), BATCH_SAMPLES
    for piece in pieces:
        start = 0
        while start < len(piece):
            stop = min(len(piece), start + room)
            parts.append({name: values[start:stop] for name, values in piece.channels.items()})
            room, start = room - (stop - start), stop
            if not room:
                yield _frame(index, parts)
                parts, room, index = [], BATCH_SAMPLES, index + BATCH_SAMPLES
    if parts:
        yield _frame(index, parts)


def _frame(index: int, parts: list[dict[str, Floats]]) -> Frame:
    if len(parts) == 1:
        return Frame(index, parts[0])
    return Frame(index, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _warn_of_loss(source: str, shares: dict[str, float]) -> None:
    if lossy := [f"{100 * share:.3g} % of {name}" for name, share in shares.items() if share >= NOTABLE_LOSS]:
        warnings.warn(f"{source}: values are missing: {', '.join(lossy)}", DataWarning, stacklevel=3)
