"""What the monitor said of a recording, as JSON and in words."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twin.findings import Diagnosis, Finding, Report
from twin.signals import Floats, Wear, damage_interval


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
