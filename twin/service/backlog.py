"""How far judging is behind the samples that have been logged."""

import logging
from collections.abc import Collection

from twin.alarms.wording import printable
from twin.service.asset import Asset

LATE_S = 5.0
_TOLD_EVERY_S = 60.0
_BYTES_A_VALUE = 8

_log = logging.getLogger(__name__)


class Backlog:
    def __init__(self, limit_mb: float) -> None:
        self._limit_bytes, self._told_s = limit_mb * 1e6, -float("inf")
        self.is_full = self.is_late = False

    def weigh(self, waiting: Collection[Asset], now_s: float) -> None:
        values = sum(asset.backlog_samples * len(asset.model.channels) for asset in waiting)
        was_full, self.is_full = self.is_full, values * _BYTES_A_VALUE >= self._limit_bytes
        if self.is_full and not was_full:
            complain = max(waiting, key=lambda asset: asset.backlog_samples).intake.complain
            complain("backlog", "the backlog has reached store.backlog_mb; messages now wait at the broker")
        late = [asset for asset in waiting if asset.ready_samples and asset.lag_s >= LATE_S]
        if late and now_s - self._told_s >= _TOLD_EVERY_S:
            self._told_s, worst = now_s, max(late, key=lambda asset: asset.lag_s)
            _log.warning(
                "judging has fallen behind for %d of the assets, by up to %.0f s (%s)",
                *(len(late), worst.lag_s, printable(worst.name)),
            )
        elif self.is_late and not late:
            _log.info("judging has caught up")
        self.is_late = bool(late)
