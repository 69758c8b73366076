"""One fault, from when it is raised until it is resolved."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import orjson

from twin.findings import Diagnosis, Estimate, Evidence, Finding, Kind, Report, Shift, Trend

State: TypeAlias = Literal["firing", "acknowledged", "resolved"]
Severity: TypeAlias = Literal["warning", "critical"]
Change: TypeAlias = Literal["firing", "escalated", "updated", "acknowledged", "resolved"]

CRITICAL_HOURS = 87_660.0
"""Ten years: evidence that a healthy asset shows less often than this is critical."""


@dataclass(frozen=True)
class DatedDiagnosis:
    """A `Diagnosis`, on the data's clock."""

    time: float
    since_time: float
    place: str
    channels: tuple[str, ...]
    shifts: tuple[Shift, ...]
    trend: Trend
    per_hour: Estimate | None
    message: str

    @classmethod
    def of(cls, found: Diagnosis, time_of: Callable[[int], float]) -> "DatedDiagnosis":
        times = time_of(found.index), time_of(found.since)
        return cls(
            *times, found.place, found.channels, found.shifts, found.trend, found.per_hour, found.message
        )

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "DatedDiagnosis":
        def estimate(figures: dict[str, float | None]) -> Estimate:
            return Estimate(**{key: math.nan if value is None else value for key, value in figures.items()})

        fields.update(
            channels=tuple(fields["channels"]),
            shifts=tuple(Shift(**each | {"size": estimate(each["size"])}) for each in fields["shifts"]),
            per_hour=fields["per_hour"] and estimate(fields["per_hour"]),
        )
        return cls(**fields)


@dataclass(frozen=True)
class Alarm:
    """Fields named `time` are on the data's clock, those ending in `_at` on the wall clock; all Unix time."""

    id: str
    asset: str
    kind: Kind
    state: State
    severity: Severity
    time: float
    raised_at: float
    message: str = ""
    channels: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    telemetry: str | None = None
    """The samples around the alarm: a file that `twin replay` reads."""
    escalated_time: float | None = None
    acknowledged_at: float | None = None
    acknowledged_by: str | None = None
    resolved_time: float | None = None
    resolved_at: float | None = None
    resolved_by: str | None = None
    """Who set a new baseline; None where the data itself recovered."""
    note: str = ""
    silenced_until: float | None = None
    updated_time: float | None = None
    """When its channels and message last changed."""
    diagnosis: DatedDiagnosis | None = None
    """The latest, where the twin can explain the damage."""

    @property
    def summary(self) -> str:
        """What is known now."""
        return self.diagnosis.message if self.diagnosis and self.diagnosis.time > self.time else self.message

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, text: bytes) -> "Alarm":
        """Keys that are no field are ignored, so a notice gives its alarm."""
        fields = {key: value for key, value in orjson.loads(text).items() if key in cls.__dataclass_fields__}
        evidence = tuple(
            # JSON has no infinity, and a score that large is written as null.
            Evidence(**seen | {"channels": tuple(seen["channels"]), "score": _or_infinite(seen["score"])})
            for seen in fields["evidence"]
        )
        fields.update(channels=tuple(fields["channels"]), evidence=evidence)
        if fields.get("diagnosis"):
            fields["diagnosis"] = DatedDiagnosis.from_fields(fields["diagnosis"])
        return cls(**fields)


def turning_points(report: Report) -> list[tuple[int, Finding | Diagnosis | None]]:
    """In order of index: findings, diagnoses, and None where the evidence makes a damage alarm critical.

    An alarm that is cleared and raised at once has only changed, so it is just raised again.
    """
    hours = report.rarity_hours.tolist()
    if not (report.findings or report.diagnoses or [each for each in hours if each >= CRITICAL_HOURS]):
        return []
    raised = {(each.kind, each.index) for each in report.findings if each.change == "raised"}
    kept = [
        each for each in report.findings if each.change == "raised" or (each.kind, each.index) not in raised
    ]
    points: list[tuple[int, Finding | Diagnosis | None]] = [(each.index, each) for each in kept]
    points += [(each.index, each) for each in report.diagnoses]
    points += [(end, None) for end in report.ends[report.rarity_hours >= CRITICAL_HOURS].tolist()]
    return sorted(points, key=lambda point: point[0])


def _or_infinite(score: float | None) -> float:
    return float("inf") if score is None else score
