"""Flights and their sum, in the figures that pages, tables and databases show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from twin.signals import Floats, Wear, damage_interval

FlightState: TypeAlias = Literal["flying", "landed", "cut-short"]


@dataclass(frozen=True)
class Fatigue:
    """Of one flight or of many. `damage` is the median of Miner's sum, within its 95 % interval."""

    flights: int
    hours: float
    low: float
    damage: float
    high: float
    peak_stress_pa: float
    outside_share: float
    missing_share: float


@dataclass(frozen=True)
class Flight:
    start_s: float
    """On the data's clock."""
    state: FlightState
    fatigue: Fatigue

    @classmethod
    def of(cls, wear: Wear, rate_hz: float, start_s: float, state: FlightState) -> "Flight":
        return cls(start_s, state, FlightSum().plus(wear, rate_hz).fatigue)

    def as_dict(self) -> dict[str, Any]:
        return {"start_s": self.start_s, "state": self.state, **vars(self.fatigue)}


def total_draws(sums: Mapping[str, Floats]) -> Floats:
    """From the summed draws of each wear key. Unrelated draws add in order of size: the widest interval."""
    return np.sum([np.sort(draws) for draws in sums.values()], axis=0) if sums else np.zeros(1)


@dataclass(frozen=True)
class FlightSum:
    """A sum of flights."""

    sums: Mapping[str, Floats] = field(default_factory=dict)
    flights: int = 0
    seconds: float = 0.0
    outside_s: float = 0.0
    missing_s: float = 0.0
    peak_stress_pa: float = 0.0

    def plus(self, wear: Wear, rate_hz: float, key: str = "") -> "FlightSum":
        return FlightSum(
            {**self.sums, key: self.sums.get(key, 0) + wear.damage},
            self.flights + 1,
            self.seconds + (wear.end - wear.start) / rate_hz,
            self.outside_s + wear.outside_samples / rate_hz,
            self.missing_s + wear.missing_samples / rate_hz,
            max(self.peak_stress_pa, wear.peak_stress_pa),
        )

    @cached_property
    def fatigue(self) -> Fatigue:
        low, median, high = damage_interval(total_draws(self.sums))
        shares = (part_s / (self.seconds or 1) for part_s in (self.outside_s, self.missing_s))
        return Fatigue(self.flights, self.seconds / 3600, low, median, high, self.peak_stress_pa, *shares)


class RunningSum:
    """Takes flights in order, each as often as it is revised. Another thread may read `total`."""

    def __init__(self) -> None:
        self._before = self._now = FlightSum()
        self._start: int | None = None

    def add(self, wear: Wear, rate_hz: float, key: str = "") -> None:
        if wear.start != self._start:
            self._start, self._before = wear.start, self._now
        self._now = self._before.plus(wear, rate_hz, key)

    @property
    def total(self) -> Fatigue:
        return self._now.fatigue
