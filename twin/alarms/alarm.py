"""One fault, from when it is raised until it is resolved."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import orjson

from twin.findings import Evidence, Finding, Kind, Report

State: TypeAlias = Literal["firing", "acknowledged", "resolved"]
Severity: TypeAlias = Literal["warning", "critical"]
Change: TypeAlias = Literal["firing", "escalated", "acknowledged", "resolved"]

CRITICAL_HOURS = 87_660.0
"""Ten years: evidence that a healthy asset shows less often than this is critical."""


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
        return cls(**fields)


def turning_points(report: Report) -> list[tuple[int, Finding | None]]:
    """In order of index: each finding, and None where the evidence would make a damage alarm critical."""
    points: list[tuple[int, Finding | None]] = [(finding.index, finding) for finding in report.findings]
    points += [(end, None) for end in report.ends[report.rarity_hours >= CRITICAL_HOURS].tolist()]
    return sorted(points, key=lambda point: point[0])


def _or_infinite(score: float | None) -> float:
    return float("inf") if score is None else score
