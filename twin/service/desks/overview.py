"""A fleet of any size at a glance."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from twin.service.desks.status import WORST_FIRST, AssetStatus, Status


class Row(NamedTuple):
    asset: AssetStatus
    trend: list[float | None]


class Overview(NamedTuple):
    counts: Counter[Status]
    """Of all assets, listed or not."""
    rows: list[Row]
    """Worst first."""

    @classmethod
    def of(cls, counts: Counter[Status], rows: list[Row], limit: int) -> "Overview":
        """The worst `limit` rows, and a tenth as many of the most worn airframes among the rest."""
        rows = sorted(rows, key=_worst_first)
        worn = sorted((row for row in rows[limit:] if row.asset.fatigue), key=_most_worn_first)
        return cls(counts, rows[:limit] + worn[: limit // 10])

    @classmethod
    def joined(cls, parts: Sequence["Overview"], limit: int) -> "Overview":
        rows = list(chain.from_iterable(part.rows for part in parts))
        return cls.of(sum((part.counts for part in parts), Counter()), rows, limit)


def _worst_first(row: Row) -> tuple[int, bool, float]:
    # The recent peak, rounded, so that rows do not trade places with every block.
    peak = max(filter(None, row.trend), default=0.0)
    return WORST_FIRST.index(row.asset.status), row.asset.severity != "critical", -round(peak, 1)


def _most_worn_first(row: Row) -> float:
    return -row.asset.fatigue.damage if row.asset.fatigue else 0.0
