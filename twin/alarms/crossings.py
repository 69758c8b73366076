"""Decides when a limit is crossed, and when it no longer is.

Each bound has a CUSUM of the readings' distance from it, in standard errors: towards the far side while it
holds, and back while it is crossed. A reading counts only so much, so that no single one decides.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import orjson

from twin.alarms.limits import Bound, Limit, bounds_on
from twin.findings import Estimate, Finding, Reading, Report
from twin.models import Model
from twin.monitor import Monitor
from twin.signals import Frame

THRESHOLD, DRIFT = 7.0, 0.5
MOST_OUTWARD, MOST_INWARD = 4.0, 1.5
"""A plain crossing takes two readings, and a plain return seven."""
HYSTERESIS = 0.1
"""A value is back once it has come this share of the way from the bound to the baseline."""
_ERRORS_IN_AN_INTERVAL = 3.92
_BOUNDS_TOLD = 4


@dataclass
class Watched:
    evidence: float = 0.0
    crossed: str = ""
    """In words; empty while the bound holds."""


class Crossings:
    def __init__(self, limits: Sequence[Limit], saved: bytes | None = None) -> None:
        """What was saved of other limits is dropped."""
        self._limits, self._terms = limits, [limit.model_dump() for limit in limits]
        state = orjson.loads(saved or "{}")
        rows = state["bounds"] if state.get("limits") == self._terms else []
        self._watched = {Bound(*bound): Watched(**watched) for bound, watched in rows}

    def saved(self) -> bytes:
        bounds = [(tuple(bound), watched) for bound, watched in self._watched.items()]
        return orjson.dumps({"limits": self._terms, "bounds": bounds})

    @property
    def message(self) -> str:
        crossed = [watched.crossed for watched in self._watched.values() if watched.crossed]
        more = len(crossed) - _BOUNDS_TOLD
        return "; ".join(crossed[:_BOUNDS_TOLD] + [f"and {more} more"] * (more > 0))

    def added_to(self, report: Report) -> Report:
        """An alarm whose crossed bounds change is cleared and raised again at once."""
        if not (self._limits and (found := list(self._findings(report.readings)))):
            return report
        return replace(
            report, findings=tuple(sorted([*report.findings, *found], key=lambda each: each.index))
        )

    def _findings(self, readings: Iterable[Reading]) -> Iterator[Finding]:
        for reading in readings:
            before = self.message
            for mode in reading.modes:
                for quantity, baseline, estimates in (
                    ("frequency", mode.baseline_hz, (mode.frequency_hz, mode.corrected_frequency_hz)),
                    (
                        "damping",
                        mode.baseline_damping_percent,
                        (mode.damping_percent, mode.corrected_damping_percent),
                    ),
                ):
                    for bound in dict.fromkeys(
                        bounds_on(self._limits, mode.number, quantity, float(baseline))
                    ):
                        self._weigh(bound, estimates[bound.corrected], baseline)
            if (after := self.message) != before:
                yield from [Finding("limit", "cleared", reading.index)] * bool(before)
                yield from [Finding("limit", "raised", reading.index, message=after)] * bool(after)

    def _weigh(self, bound: Bound, seen: Estimate, baseline: float) -> None:
        error = max((seen.high - seen.low) / _ERRORS_IN_AN_INTERVAL, 1e-9 * bound.value)
        if not math.isfinite(beyond := bound.side * (seen.value - bound.value) / error):
            return
        watched = self._watched.setdefault(bound, Watched())
        margin = HYSTERESIS * max(bound.side * (bound.value - baseline), 0) / error
        step = min(-beyond - margin, MOST_INWARD) if watched.crossed else min(beyond, MOST_OUTWARD)
        watched.evidence = max(float(watched.evidence + step - DRIFT), 0.0)
        if watched.evidence >= THRESHOLD:
            self._watched[bound] = Watched(
                crossed="" if watched.crossed else _in_words(bound, seen, baseline)
            )


def _in_words(bound: Bound, seen: Estimate, baseline: float) -> str:
    unit, digits = ("Hz", 5) if bound.quantity == "frequency" else ("%", 3)
    value, low, high, limit, healthy = (
        f"{each:.{digits}g}" for each in (seen.value, seen.low, seen.high, bound.value, baseline)
    )
    return (
        f"the {'corrected' if bound.corrected else 'raw'} {bound.quantity} of mode {bound.mode} is "
        f"{value} {unit} ({low} to {high}), {'above' if bound.side > 0 else 'below'} its limit of "
        f"{limit} {unit} (baseline {healthy} {unit})"
    )


class LimitedMonitor(Monitor):
    """For a replay, which has no store to keep the limits' state in."""

    def __init__(self, model: Model, limits: Sequence[Limit]) -> None:
        super().__init__(model)
        self._crossings = Crossings(limits)

    def feed(self, frame: Frame) -> Report:
        return self._crossings.added_to(super().feed(frame))
