"""Warnings about one asset's data, thinned so that a broken publisher cannot flood the log."""

import logging
from collections import Counter
from collections.abc import Callable

from twin.alarms.wording import printable

_SHOWN_PER_PERIOD = 5
_PERIOD_S = 60.0

_log = logging.getLogger(__name__)


class Complaints:
    def __init__(self, asset: str, steady: Callable[[], float]) -> None:
        self._asset, self._steady = asset, steady
        self._counts: Counter[str] = Counter()
        self._period_start_s = steady()
        self.latest: str | None = None
        self.latest_s = -float("inf")

    def __call__(self, topic: str, text: str) -> None:
        self.latest, self.latest_s = printable(text[:500]), self._steady()
        if self.latest_s - self._period_start_s >= _PERIOD_S:
            self._counts.clear()
            self._period_start_s = self.latest_s
        self._counts[topic] += 1
        if self._counts[topic] <= _SHOWN_PER_PERIOD:
            last = self._counts[topic] == _SHOWN_PER_PERIOD
            _log.warning(
                "%s: %s%s", self._asset, self.latest, " (more like it this minute are only counted)" * last
            )
