"""When telemetry was measured. A radio delivers it in bursts, late and out of order, so its times of
arrival say little; the autopilot's own clock is steady, but starts anew at each boot."""

from dataclasses import dataclass

import numpy as np

from twin.readers.flight.messages import TIME, Columns, rows_of
from twin.signals import Floats

ARRIVAL, ORDER = "arrival_s", "order"
LONGEST_DELAY_S = 10.0
LONGEST_BACKLOG_S = 120.0
WRAP_S = 2**32 / 1e6
"""Some messages count microseconds in 32 bits."""


def _stamps_s(columns: Columns) -> Floats | None:
    """The sender's own times, if the message has any that advance."""
    for field, per_second in (("time_boot_ms", 1e3), ("time_usec", 1e6)):
        if field in columns and 4 * np.count_nonzero(np.diff(columns[field])) >= len(columns[field]):
            return columns[field] / per_second
    return None


@dataclass(frozen=True)
class LinkClock:
    """Reads as the autopilot's clock until it first restarts, and then runs on."""

    reference: Columns
    """The message that ties the two clocks together."""
    stamps_s: Floats
    shifts_s: Floats
    """What to add to each of its stamps."""
    epoch_s: float
    boots_s: tuple[float, ...]

    @classmethod
    def of(cls, tables: dict[str, Columns]) -> "LinkClock":
        def merit(columns: Columns) -> tuple[bool, bool, int]:
            return _stamps_s(columns) is not None, "time_boot_ms" in columns, len(columns[ORDER])

        reference = max(tables.values(), key=merit)
        own_s = _stamps_s(reference)
        stamps_s = reference[ARRIVAL] - reference[ARRIVAL][0] if own_s is None else own_s
        lags_s = reference[ARRIVAL] - stamps_s
        restarts = (np.diff(stamps_s) < -LONGEST_DELAY_S) | (np.diff(lags_s) > LONGEST_BACKLOG_S)
        runs = np.split(np.arange(len(lags_s)), np.flatnonzero(restarts) + 1)
        epochs_s = np.array([np.quantile(lags_s[run], 0.05) for run in runs])
        shifts_s = epochs_s - epochs_s[0]
        for later in range(1, len(runs)):  # the ground station's clock may have been set back meanwhile
            overlap_s = stamps_s[runs[later - 1][-1]] + shifts_s[later - 1] - stamps_s[runs[later][0]]
            shifts_s[later:] += max(0.0, overlap_s + 1 - shifts_s[later])
        boots_s = () if own_s is None else tuple(shifts_s.tolist())
        return cls(
            reference, stamps_s, np.repeat(shifts_s, list(map(len, runs))), float(epochs_s[0]), boots_s
        )

    def timed(self, columns: Columns) -> Columns:
        """With TIME, sorted by it, and without the packets that came twice."""
        arrivals_s = self.reference[ARRIVAL]
        after = np.searchsorted(self.reference[ORDER], columns[ORDER]).clip(0, len(arrivals_s) - 1)
        before = (after - 1).clip(0)
        waits_s = [np.abs(columns[ARRIVAL] - arrivals_s[side]) for side in (before, after)]
        nearest = np.where(waits_s[0] < waits_s[1], before, after)
        nearest = np.where(self.reference[ORDER][after] == columns[ORDER], after, nearest)
        times_s = self.stamps_s[nearest] + (columns[ARRIVAL] - arrivals_s[nearest])
        if (stamps_s := _stamps_s(columns)) is not None:
            stamps_s += WRAP_S * np.rint((times_s - stamps_s) / WRAP_S)
            times_s = np.where(np.abs(stamps_s - times_s) < LONGEST_DELAY_S, stamps_s, times_s)
        times_s += self.shifts_s[nearest]
        rows = np.argsort(times_s, kind="stable")
        if stamps_s is not None:
            rows = rows[np.diff(times_s[rows], prepend=-np.inf) > 0]
        first_s, last_s = self.stamps_s[0], self.stamps_s[-1] + self.shifts_s[-1]
        rows = rows[
            np.abs(times_s[rows] - np.clip(times_s[rows], first_s, last_s)) < WRAP_S
        ]  # a broken arrival
        return rows_of(columns | {TIME: times_s}, rows)
