"""The history of health scores: peaks by the second for some hours, and by the minute for months."""

import math

import numpy as np

from twin.alarms.journal import Journal
from twin.outputs.timed import TimedReport
from twin.signals import Floats

FINE_S, COARSE_S = 1, 60
FINE_KEPT_S = 6 * 3600


class Scores:
    def __init__(self, journal: Journal, asset: str) -> None:
        self._journal, self._asset = journal, asset
        self._unwritten: dict[int, float] = {}

    def add(self, timed: TimedReport) -> None:
        """They stay in memory until `write`. Adding a report a second time changes nothing."""
        report, peaks = timed.report, self._unwritten
        for end, score in zip(report.ends.tolist(), report.score.tolist(), strict=True):
            if not math.isnan(score):
                second = math.floor(timed.time_of(end))
                peaks[second] = max(score, peaks.get(second, score))

    def write(self) -> None:
        """Within a transaction."""
        for second, score in self._unwritten.items():
            for width_s in FINE_S, COARSE_S:
                self._journal.defer(
                    "INSERT INTO scores VALUES (?, ?, ?, ?) ON CONFLICT (asset, width_s, time_s) "
                    "DO UPDATE SET score = max(score, excluded.score)",
                    *(self._asset, width_s, second // width_s * width_s, score),
                )
        self._unwritten = {}

    def peaks(self, until_s: float, seconds: float, points: int) -> tuple[Floats, Floats]:
        """Times and the highest score in each of at most about `points` equal spans."""
        stored_s = FINE_S if seconds <= FINE_KEPT_S else COARSE_S
        span_s = stored_s * max(1, math.ceil(seconds / points / stored_s))
        rows = self._journal.run(
            "SELECT time_s / ?1 * ?1, max(score) FROM scores "
            "WHERE asset = ?2 AND width_s = ?3 AND time_s BETWEEN ?4 AND ?5 GROUP BY 1 ORDER BY 1",
            *(span_s, self._asset, stored_s, until_s - seconds, until_s),
        )
        times_s, scores = np.array(rows, dtype=float).reshape(-1, 2).T
        return times_s, scores

    def forget(self, now_s: float, retention_s: float) -> None:
        for width_s, kept_s in ((FINE_S, min(FINE_KEPT_S, retention_s)), (COARSE_S, retention_s)):
            self._journal.defer(
                "DELETE FROM scores WHERE asset = ? AND width_s = ? AND time_s < ?",
                *(self._asset, width_s, now_s - kept_s),
            )
