"""One asset's trends in the store: each reading for some hours, and ever longer means for years."""

from collections.abc import Iterable, Mapping

import numpy as np
import orjson

from twin.alarms.journal import Journal
from twin.findings import Reading
from twin.outputs.trends import FIGURES, Layout, Series, Trends
from twin.signals import Floats

WIDTHS_S = (1, 600, 3600, 86_400)
KEPT_ROWS = 1500
"""Of each width: the latest readings, then 10 days, 2 months and 4 years."""


class TrendBook:
    def __init__(self, journal: Journal, asset: str) -> None:
        self._journal, self._asset = journal, asset

    def add(self, readings: Iterable[tuple[float, Reading]], units: Mapping[str, str]) -> None:
        """Each with its time. Within a transaction."""
        layout = self._layout()
        known, rows = len(layout.rows), dict[tuple[int, int], tuple[float, Floats]]()
        is_tidying_due = False
        for time_s, reading in readings:
            sums = layout.sums(reading, units)
            for width_s in WIDTHS_S:
                key = width_s, int(time_s // width_s)
                before = rows[key][1] if key in rows else self._stored(*key)
                is_tidying_due |= width_s == WIDTHS_S[1] and not len(before)
                rows[key] = time_s, sums + layout.padded(before)
        if len(layout.rows) > known:
            series = orjson.dumps(list(map(tuple, layout.rows)))
            self._journal.run("INSERT OR REPLACE INTO trend_series VALUES (?, ?)", self._asset, series)
        for key, (time_s, sums) in rows.items():
            self._journal.run(
                "INSERT OR REPLACE INTO trends VALUES (?, ?, ?, ?, ?)",
                *(self._asset, *key, time_s, sums.astype("<f8").tobytes()),
            )
        if is_tidying_due:
            self._forget()

    def _forget(self) -> None:
        """By the order of writing, so that no wild time stamp can erase the history or outstay it."""
        for width_s in WIDTHS_S:
            self._journal.run(
                "DELETE FROM trends WHERE rowid IN (SELECT rowid FROM trends WHERE asset = ? AND width_s = ? "
                "ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                *(self._asset, width_s, KEPT_ROWS),
            )

    def between(self, start_s: float, end_s: float) -> Trends:
        """In the finest width that reaches back so far."""
        for width_s in WIDTHS_S:
            ((count, first),) = self._journal.run(
                "SELECT count(*), min(step) FROM trends WHERE asset = ? AND width_s = ?", self._asset, width_s
            )
            if count < KEPT_ROWS or first * width_s <= start_s:
                break
        rows = self._journal.run(
            "SELECT time_s, sums FROM trends WHERE asset = ? AND width_s = ? AND step BETWEEN ? AND ? "
            "ORDER BY step",
            *(self._asset, width_s, start_s // width_s, end_s // width_s),
        )
        # Read last, since it only grows.
        return Trends.of(self._layout(), ((time_s, _unpacked(sums)) for time_s, sums in rows))

    def _layout(self) -> Layout:
        saved = self._journal.value("SELECT series FROM trend_series WHERE asset = ?", self._asset)
        return Layout(Series(*each) for each in orjson.loads(saved or "[]"))

    def _stored(self, width_s: int, step: int) -> Floats:
        query = "SELECT sums FROM trends WHERE asset = ? AND width_s = ? AND step = ?"
        return _unpacked(self._journal.value(query, self._asset, width_s, step) or b"")


def _unpacked(sums: bytes) -> Floats:
    return np.frombuffer(sums, "<f8").reshape(-1, len(FIGURES) + 1)
