"""All that the monitor decides, on one thread and an injected clock, with no socket.

Two stages meet in the journal. `take` logs payloads, which may then be acknowledged; `judge` works through
the log at its own pace. A burst therefore waits on our disk, not in a broker that drops what it cannot queue.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np

from twin.alarms.alarm import Alarm, Change
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.alarms.limits import check_limits
from twin.alarms.outbox import Outbox
from twin.alarms.wording import printable
from twin.models import Model, load
from twin.monitor import Monitor
from twin.outputs.influx import alarm_lines, fatigue_line, report_lines
from twin.outputs.timed import TimedReport
from twin.service.asset import Asset
from twin.service.baselines import Baselines
from twin.service.clock import Clock
from twin.service.complaints import Complaints
from twin.service.config import Config, about
from twin.service.intake import Message, decoder_for
from twin.service.notifier import Notifier
from twin.service.routing import Routes
from twin.service.settings import AssetSettings
from twin.service.status import LinkState
from twin.service.subscribers import DATABASE, Subscriber

JUDGING_SLICE_S = 0.02
"""Then its results are committed and the socket is read again."""
HOUSEKEEPING_S = 60.0
_BYTES_A_VALUE = 8

_log = logging.getLogger(__name__)


class Engine:
    def __init__(
        self, config: Config, journal: Journal, subscribers: Sequence[Subscriber], clock: Clock
    ) -> None:
        self.config, self._journal, self._clock = config, journal, clock
        self._book, self._outbox = AlarmBook(journal, clock.wall), Outbox(journal)
        self._baselines = Baselines(journal, clock.wall)
        self._notifier = Notifier(journal, subscribers, config.alarms.remind_s)
        self.on_report: list[Callable[[str, TimedReport], None]] = []
        self.on_change: list[Callable[[Alarm, Change], None]] = []
        self.dropped = 0
        """Bodies that the outbox had no room or time for."""
        self._load: Callable[[Path], Model] = cache(load)
        configured = [self._load(settings.model) for settings in config.assets]
        for settings, model in zip(config.assets, configured, strict=True):
            decoder_for(
                settings, model, lambda *_: None
            )  # A fleet's mistakes show now, not when it is first heard.
            with about(settings.name):
                check_limits(settings.limits, model)
        self._complain = Complaints("fleet", clock.steady)
        self.routes = Routes(config.assets)
        self.routes.recall(journal)
        with journal.transaction():
            known = self.routes.assets.values()
            models = [self._baselines.at_start(settings, self._load(settings.model)) for settings in known]
            self._baseline_id = max((each.id for each in self._baselines.since(0)), default=0)
        self._admitted_baselines: set[int] = set()
        self.assets = {
            settings.name: Asset(settings, model, config, journal, clock)
            for settings, model in zip(known, models, strict=True)
        }
        # The first step loads the compiled kernel, which must not hold up the first messages.
        for model in {type(model.twin): model for model in configured + models}.values():
            Monitor(model).feed(np.zeros((model.block_samples, len(model.channels))))
        with journal.transaction():
            for asset in self.assets.values():
                self._write_fatigue(asset)
        self._turns = deque(self.assets)
        self._listening_since_s = clock.steady()
        self._tidied_s = -float("inf")
        self.backlog_full = False

    def take(self, messages: Iterable[Message]) -> list[str]:
        """They are on disk when this returns. Returns the topics on which to ask for Sparkplug births."""
        touched = {}
        with self._journal.transaction():
            for message in messages:
                for settings in self.routes.of(message.topic):
                    if asset := self.assets.get(settings.name) or self._admit(settings, message):
                        asset.intake.take(message)
                        touched[asset.name] = asset.intake
            rebirths = {topic for intake in touched.values() for topic in intake.decoder.rebirths}
            for intake in touched.values():
                intake.decoder.rebirths.clear()
                intake.save()
        for refusal in self.routes.take_refusals():
            self._complain("refusal", refusal)
        return sorted(rebirths)

    def _admit(self, settings: AssetSettings, message: Message) -> Asset | None:
        """A fleet's asset, when it is first heard."""
        explains = message.topic.endswith("/metadata") or "BIRTH/" in message.topic
        if (message.retained and not explains) or not message.payload or "DEATH/" in message.topic:
            return None
        if not self.routes.admit(settings, message.topic, self._journal):
            return None
        before = self._baselines.current(settings.name)
        model = self._baselines.at_start(settings, self._load(settings.model))
        if (baseline := self._baselines.current(settings.name)) and (not before or baseline.id != before.id):
            self._admitted_baselines.add(baseline.id)
        asset = self.assets[settings.name] = Asset(settings, model, self.config, self._journal, self._clock)
        asset.known_since_s = self._clock.steady()
        self._turns.append(asset.name)
        _log.info("%s: a new asset, first heard on %s", printable(asset.name), printable(message.topic))
        return asset

    def judge(self) -> bool:
        """Give the assets with a backlog a turn each, for a short while. False if none has one."""
        judged, deadline_s = [], time.monotonic() + JUDGING_SLICE_S
        for _ in self.assets:
            asset = self.assets[self._turns[0]]
            self._turns.rotate(-1)
            if asset.backlog_samples and not asset.intake.in_doubt and (timed := asset.tracker.advance()):
                judged.append((asset, timed))
                if timed.report.findings or time.monotonic() > deadline_s:
                    break
        if not judged:
            return False
        with self._deciding() as afterwards:
            for asset, timed in judged:
                if self.assets[asset.name] is asset:  # Else it has a new baseline, which judges them again.
                    asset.tracker.record(timed)
                    if self.config.influxdb and (lines := report_lines(asset.name, timed, asset.records)):
                        self._outbox.put(DATABASE, lines, self._clock.wall())
                    if timed.report.wear:
                        self._write_fatigue(asset)
                    afterwards += [partial(watcher, asset.name, timed) for watcher in self.on_report]
                    afterwards.append(asset.settle)
        return True

    def tick(self, link: LinkState) -> None:
        """What time alone brings about. Call it several times a second, just after `take`."""
        now_s = self._clock.steady()
        self._weigh_backlog()
        missing_since_s = now_s - self.config.reorder_s
        # What is missing may yet be among the messages that are unread, or that wait at the broker.
        settled = link.since_s is not None and max(link.since_s, self._listening_since_s) <= missing_since_s
        with self._deciding():
            open_alarms = self._book.alarms(open_only=True)
            for alarm in open_alarms:
                self._notifier.announce(alarm, self._clock.wall())
            silent = {alarm.asset for alarm in open_alarms if alarm.kind == "no-data"}
            for asset in self.assets.values():
                asset.intake.end_doubt(missing_since_s)
                if settled and not link.unread:
                    asset.intake.give_up(missing_since_s)
                if not link.unread:
                    asset.watch_silence(self._listening_since_s, asset.name in silent, link.problem)
        if now_s - self._tidied_s >= HOUSEKEEPING_S:
            self._tidied_s = now_s
            self._tidy()

    def write_telemetry(self, stopping: bool = False) -> None:
        """Write the alarms' files that are due: one asset's at a time, unless the monitor is stopping."""
        for (name,) in self._journal.run("SELECT DISTINCT asset FROM clips"):
            if asset := self.assets.get(name):
                stalled = asset.is_stalled(self._listening_since_s)
                wrote = asset.tracker.clips.write_due(asset.tracker.position, stopping or stalled)
                if wrote and not stopping:
                    return

    @contextmanager
    def _deciding(self) -> Iterator[list[Callable[[], None]]]:
        """A transaction that also passes on other processes' changes. Yields the calls to make after it."""
        afterwards: list[Callable[[], None]] = []
        with self._journal.transaction():
            self._follow_baselines()
            changes = self._pass_on_changes()
            yield afterwards
            changes += self._pass_on_changes()
        for call in afterwards:
            call()
        for alarm, change in changes:
            for watcher in self.on_change:
                watcher(alarm, change)

    def _pass_on_changes(self) -> list[tuple[Alarm, Change]]:
        changes = self._book.take_changes()
        for alarm, change in changes:
            self._notifier.announce(alarm, self._clock.wall())
            if self.config.influxdb:
                self._outbox.put(DATABASE, alarm_lines(alarm, change), self._clock.wall(), alarm.id)
        return changes

    def _follow_baselines(self) -> None:
        for baseline in self._baselines.since(self._baseline_id):
            self._baseline_id = baseline.id
            if baseline.id not in self._admitted_baselines and (former := self.assets.get(baseline.asset)):
                model = self._baselines.model(baseline)
                asset = Asset(former.settings, model, self.config, self._journal, self._clock)
                asset.intake.heard_s, asset.intake.message_s = former.intake.heard_s, former.intake.message_s
                self.assets[asset.name] = asset
                self._write_fatigue(asset)
                _log.info("%s: new baseline, set by %s", asset.name, printable(baseline.set_by))

    def _write_fatigue(self, asset: Asset) -> None:
        tracker = asset.tracker
        if self.config.influxdb and tracker.flights and tracker.time_s is not None:
            line = fatigue_line(asset.name, tracker.flights.total, tracker.time_s)
            self._outbox.put(DATABASE, line, self._clock.wall())

    def _weigh_backlog(self) -> None:
        values = sum(asset.backlog_samples * len(asset.model.channels) for asset in self.assets.values())
        full = values * _BYTES_A_VALUE >= self.config.store.backlog_mb * 1e6
        if full and not self.backlog_full:
            complain = max(self.assets.values(), key=lambda asset: asset.backlog_samples).intake.complain
            complain("backlog", "the backlog has reached store.backlog_mb; messages now wait at the broker")
        if full or self.backlog_full:
            self._listening_since_s = self._clock.steady()
        self.backlog_full = full

    def _tidy(self) -> None:
        now_s, retention_s = self._clock.wall(), self.config.store.retention_days * 86_400
        with self._journal.transaction():
            self._book.forget_before(now_s - retention_s)
            self._journal.run("DELETE FROM clips WHERE alarm NOT IN (SELECT id FROM alarms)")
            for alarm in self._book.alarms(open_only=True):
                if alarm.kind == "no-data" and alarm.asset not in self.assets:
                    self._book.resolve(alarm.asset, alarm.kind, alarm.time, note="no longer configured")
            for asset in self.assets.values():
                # By the earlier clock: one wild time stamp must not erase the history.
                asset.tracker.scores.forget(min(now_s, asset.tracker.time_s or now_s), retention_s)
            dropped = self._outbox.trim(int(self.config.store.outbox_mb * 1e6), now_s - retention_s)
        if dropped:
            self.dropped += dropped
            _log.warning("dropped %d undelivered messages: past store.outbox_mb or retention_days", dropped)
