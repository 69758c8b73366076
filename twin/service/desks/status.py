"""How the assets and the monitor stand, as the dashboard and the metrics show it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from twin.alarms.alarm import Severity
from twin.findings import Kind
from twin.outputs.fatigue import Fatigue

Status: TypeAlias = Kind | Literal["no-verdict", "healthy"]
WORST_FIRST: tuple[Status, ...] = (
    "damage",
    "limit",
    "sensor-fault",
    "no-data",
    "outside-calibration",
    "no-verdict",
    "healthy",
)


@dataclass(frozen=True)
class AssetStatus:
    """The counts run from when the store first saw the asset."""

    name: str
    status: Status
    severity: Severity | None
    alarms: tuple[str, ...]
    """The ids of those that are open."""
    score: float | None
    time: float | None
    """The data's Unix time, as far as it has been judged."""
    heard_at: float | None
    rate_hz: float
    samples: int
    backlog_samples: int
    lag_s: float
    """How long the oldest of those has waited."""
    messages: int
    rejected: int
    duplicates: int
    late: int
    gaps: int
    lost_samples: int
    restarts: int
    problem: str | None
    fatigue: Fatigue | None
    """None unless its model counts fatigue."""
    flying: bool
    faulty_channels: tuple[str, ...]
    """Those of the open sensor-fault alarm. There is a score as long as the others still give a verdict."""


@dataclass(frozen=True)
class Health:
    """Shown without a token, so it names no asset and no address."""

    ok: bool
    """It hears the broker and is judging. A subscriber that is down is no reason to restart it."""
    broker_connected: bool
    problems: tuple[str, ...]


@dataclass(frozen=True)
class LinkState:
    """The connection to the broker."""

    since_s: float | None
    """The steady time at which it was made; None while there is none."""
    problem: str | None = None
    unread: bool = False
    """Messages have come that the engine has not taken yet."""
