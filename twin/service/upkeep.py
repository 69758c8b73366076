"""What time alone brings about. Each tick does a bounded share, so a large fleet makes no tick long."""

import logging
import math
from collections import deque
from collections.abc import Mapping

from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.alarms.outbox import Outbox
from twin.service.asset import Asset
from twin.service.clock import Clock
from twin.service.config import Config
from twin.service.desks.status import LinkState
from twin.service.store.segments import Collector

HOUSEKEEPING_S = 60.0
VISITED_A_TICK = 128

_log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, config: Config, journal: Journal, clock: Clock, assets: Mapping[str, Asset]) -> None:
        self._config, self._journal, self._clock, self._assets = config, journal, clock, assets
        self._retention_s = config.store.retention_days * 86_400
        self._collector, self._to_visit = Collector(journal), deque[str]()
        self._tidied_s = -math.inf
        self.listening_since_s = clock.steady()
        self.unsettled: set[str] = set()
        """The assets that wait for a missing message, or whose no-data alarm may be over."""
        self.dropped = 0
        """Bodies that the outbox had no room or time for."""

    def end_waits(self, link: LinkState) -> list[Asset]:
        """Within a transaction. Gives the assets that may have more to judge now."""
        missing_since_s = self._clock.steady() - self._config.reorder_s
        # What is missing may yet be among the messages that are unread, or that wait at the broker.
        settled = link.since_s is not None and max(link.since_s, self.listening_since_s) <= missing_since_s
        assets = [self._assets[name] for name in self.unsettled]
        for asset in assets:
            asset.intake.end_doubt(missing_since_s)
            if link.unread:
                continue
            if settled:
                asset.intake.give_up(missing_since_s)
            if asset.is_silent:
                asset.watch_silence(self.listening_since_s, link.problem)
            if not asset.intake.is_waiting:
                self.unsettled.remove(asset.name)
        return assets

    def visit(self, link: LinkState) -> None:
        """The next few assets: has one fallen silent, or is its history too old? Within a transaction."""
        now_s, wall_s = self._clock.steady(), self._clock.wall()
        self._to_visit = self._to_visit or deque(self._assets)
        for _ in range(min(len(self._to_visit), VISITED_A_TICK)):
            asset = self._assets[self._to_visit.popleft()]
            if not link.unread:
                asset.watch_silence(self.listening_since_s, link.problem)
            if now_s - asset.tidied_s >= HOUSEKEEPING_S:
                asset.tidied_s = now_s
                # By the earlier clock: one wild time stamp must not erase the history.
                asset.tracker.scores.forget(min(wall_s, asset.tracker.time_s or wall_s), self._retention_s)

    def tidy(self) -> None:
        """Outside any transaction."""
        self._collector.step()
        if self._clock.steady() - self._tidied_s < HOUSEKEEPING_S:
            return
        self._tidied_s, before_s = self._clock.steady(), self._clock.wall() - self._retention_s
        journal, book = self._journal, AlarmBook(self._journal, self._clock.wall)
        with journal.transaction():
            book.forget_before(before_s)
            journal.run("DELETE FROM clips WHERE alarm NOT IN (SELECT id FROM alarms)")
            silent = journal.run("SELECT asset FROM alarms WHERE resolved_at IS NULL AND kind = 'no-data'")
            for name in {name for (name,) in silent} - self._assets.keys():
                book.resolve(name, "no-data", 0.0, note="no longer configured")
            dropped = Outbox(journal).trim(int(self._config.store.outbox_mb * 1e6), before_s)
        if dropped:
            self.dropped += dropped
            _log.warning("dropped %d undelivered messages: past store.outbox_mb or retention_days", dropped)
