"""One airframe's flights in the journal, and the fatigue that they add up to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twin.alarms.journal import Journal
from twin.outputs.fatigue import Fatigue, Flight, FlightState, RunningSum
from twin.outputs.timed import TimedReport
from twin.signals import Wear


class _Entry(NamedTuple):
    wear: Wear
    rate_hz: float
    start_s: float
    state: FlightState
    key: str


class FlightBook:
    """Only flights of the present part count."""

    def __init__(self, journal: Journal, asset: str) -> None:
        self._journal, self._asset = journal, asset
        self._sum = RunningSum()
        self.flying = False
        for entry in _entries(journal, asset, "ORDER BY start"):
            self._sum.add(entry.wear, entry.rate_hz, entry.key)
            self.flying = entry.state == "flying"

    @property
    def total(self) -> Fatigue:
        return self._sum.total

    def cut_short(self) -> None:
        """The twin has forgotten the flight under way, if any. It stays as it last stood."""
        if self.flying:
            self._journal.run(
                "UPDATE flights SET state = 'cut-short' WHERE asset = ? AND state = 'flying'", self._asset
            )
        self.flying = False

    def add(self, timed: TimedReport, key: str) -> None:
        """Within the transaction that records the tracker's progress."""
        for wear in timed.report.wear:
            self._journal.run(
                "INSERT INTO flights VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?) "
                "ON CONFLICT (asset, start) DO UPDATE SET stop = ?3, state = ?5, "
                "peak_stress_pa = ?8, outside_samples = ?9, missing_samples = ?10, damage = ?11",
                *(self._asset, int(wear.start), int(wear.end), timed.time_of(wear.start)),
                *("landed" if wear.landed else "flying", timed.rate_hz, key, float(wear.peak_stress_pa)),
                *(int(wear.outside_samples), int(wear.missing_samples), wear.damage.astype("<f8").tobytes()),
            )
            self._sum.add(wear, timed.rate_hz, key)
            self.flying = not wear.landed


def latest_flights(journal: Journal, asset: str, limit: int = -1) -> list[Flight]:
    """Newest first."""
    entries = _entries(journal, asset, f"ORDER BY start DESC LIMIT {limit:d}")
    return [Flight.of(entry.wear, entry.rate_hz, entry.start_s, entry.state) for entry in entries]


def airframes(journal: Journal) -> set[str]:
    """The assets whose model counts fatigue."""
    return {asset for (asset,) in journal.run("SELECT asset FROM airframes")}


def _entries(journal: Journal, asset: str, order: str) -> Iterator[_Entry]:
    rows = journal.run(
        "SELECT start, stop, damage, peak_stress_pa, outside_samples, missing_samples, "
        f"rate_hz, start_s, state, wear_key FROM flights WHERE asset = ? AND replaced IS NULL {order}",
        asset,
    )
    for start, stop, damage, peak_pa, outside, missing, rate_hz, start_s, state, key in rows:
        wear = Wear(start, stop, state == "landed", np.frombuffer(damage, "<f8"), peak_pa, outside, missing)
        yield _Entry(wear, rate_hz, start_s, state, key)
