"""All that the monitor decides, on one thread and an injected clock, with no socket.

Two stages meet in the journal. `take` logs payloads, which may then be acknowledged; `judge` works through
the log at its own pace. A burst therefore waits on our disk, not in a broker that drops what it cannot queue.
"""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from twin.alarms.alarm import Alarm, Change
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.alarms.limits import check_limits
from twin.alarms.outbox import Outbox
from twin.alarms.wording import printable
from twin.devices import Place, choose
from twin.models import Model, load
from twin.monitor import Monitor
from twin.outputs.influx import alarm_lines, fatigue_line, report_lines
from twin.outputs.timed import TimedReport
from twin.service.asset import Asset
from twin.service.backlog import Backlog
from twin.service.baselines import Baselines
from twin.service.clock import Clock
from twin.service.complaints import Complaints
from twin.service.config import Config, about
from twin.service.intake import decoder_for
from twin.service.latency import Latency
from twin.service.link import Message
from twin.service.notifier import Notifier
from twin.service.relief import Relief
from twin.service.routing import Routes
from twin.service.sample_log import move_out_former_samples
from twin.service.scheduler import Scheduler, Turn
from twin.service.segments import Collector
from twin.service.settings import AssetSettings
from twin.service.status import LinkState
from twin.service.subscribers import DATABASE, Subscriber
from twin.together import FULL_BATCH, together

HOUSEKEEPING_S = 60.0
VISITED_A_TICK = 128
_CHECKPOINTS_A_ROUND = 2
_HISTORIES_A_COMMIT = 4
"""An asset's scores and trends touch several pages of the journal, so in a fleet they wait their turn."""

_log = logging.getLogger(__name__)


class Engine:
    def __init__(
        self,
        config: Config,
        journal: Journal,
        subscribers: Sequence[Subscriber],
        clock: Clock,
        routes: Routes | None = None,
    ) -> None:
        self.config, self._journal, self._clock = config, journal, clock
        self._book, self._outbox = AlarmBook(journal, clock.wall), Outbox(journal)
        self._baselines, self._collector = Baselines(journal, clock.wall), Collector(journal)
        self._notifier = Notifier(journal, subscribers, config.alarms.remind_s)
        self.relief = Relief()
        self._scheduler = Scheduler(device := choose(config.device), self.relief)
        self.backlog, self.latency = Backlog(config.store.backlog_mb), Latency()
        self.on_report: list[Callable[[str, TimedReport], None]] = []
        self.on_change: list[Callable[[Alarm, Change], None]] = []
        self.dropped = 0
        """Bodies that the outbox had no room or time for."""
        self._load: Callable[[Path], Model] = cache(load)
        self._complain = Complaints("fleet", clock.steady)
        self.routes = routes or Routes(config.assets)
        self.routes.recall(journal)
        models = [
            self._checked(each) for each in config.assets if each.is_fleet or each.name in self.routes.assets
        ]
        move_out_former_samples(journal)
        self.assets: dict[str, Asset] = {}
        self._logged: dict[Asset, None] = {}
        self._unsettled: set[Asset] = set()
        """Those that wait for a missing message, or whose no-data alarm may be over."""
        self._unwritten: dict[Asset, None] = {}
        with journal.transaction():
            for settings in self.routes.assets.values():
                self._add(settings, self._baselines.at_start(settings, self._load(settings.model)))
            self._baseline_id = journal.value("SELECT max(id) FROM baselines") or 0
        self._admitted_baselines: set[int] = set()
        self._to_visit = deque(self.assets)
        models += [asset.model for asset in self.assets.values()]
        for model in {type(model.twin): model for model in models}.values():
            warm_up(model, device)
        self._listening_since_s = clock.steady()
        self._tidied_s = -math.inf

    def _checked(self, settings: AssetSettings) -> Model:
        """A fleet's mistakes show now, not when it is first heard."""
        model = self._load(settings.model)
        if settings.is_fleet:
            decoder_for(settings, model, lambda *_: None)
        with about(settings.name):
            check_limits(settings.limits, model)
        return model

    def _add(self, settings: AssetSettings, model: Model) -> Asset:
        asset = Asset(settings, model, self.config, self._journal, self._clock, self._logged.setdefault)
        self.assets[asset.name] = asset
        self._write_fatigue(asset)
        return asset

    def take(self, messages: Iterable[Message]) -> list[str]:
        """They are on disk when this returns. Returns the topics on which to ask for Sparkplug births."""
        touched, rebirths = {}, set[str]()
        with self._journal.transaction():
            for message in messages:
                for settings in self.routes.of(message.topic):
                    if asset := self.assets.get(settings.name) or self._admit(settings, message):
                        asset.intake.take(message)
                        touched[asset.name] = asset.intake
            for intake in touched.values():
                while intake.decoder.rebirths:
                    rebirths.add(intake.decoder.rebirths.pop())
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
        asset = self._add(settings, model)
        asset.known_since_s = self._clock.steady()
        self._to_visit.append(asset.name)
        _log.info("%s: a new asset, first heard on %s", printable(asset.name), printable(message.topic))
        return asset

    @property
    def has_work(self) -> bool:
        self._wake()
        return bool(self._scheduler.waiting)

    def judge(self, prompt_only: bool = False) -> bool:
        """Give the assets with a backlog a turn each, for a short while. False if none has one."""
        if not self.has_work:
            return False
        if not (turns := self._scheduler.round(prompt_only)):
            return True
        with self._deciding():
            # The others have a new baseline, which judges those samples again.
            turns = [turn for turn in turns if self.assets[turn.asset.name] is turn.asset]
            reports = self._record(turns)
        for asset, timed in reports:
            for watcher in self.on_report:
                watcher(asset.name, timed)
        now_s = self._clock.steady()
        for turn in turns:
            turn.asset.settle(now_s, self.latency)
            self._scheduler.wake(turn.asset)
        return True

    def tick(self, link: LinkState) -> None:
        """What time alone brings about. Call it several times a second, just after `take`."""
        now_s, was_full = self._clock.steady(), self.backlog.is_full
        self._wake()
        self.backlog.weigh(self._scheduler.waiting | self._unsettled, now_s)
        if was_full or self.backlog.is_full:
            self._listening_since_s = now_s
        with self._deciding():
            self._notifier.review(self._book, self._clock.wall())
            self._end_waits(link, now_s - self.config.reorder_s)
            for _ in range(min(len(self._to_visit), VISITED_A_TICK)):
                self._to_visit.rotate(-1)
                self._visit(self.assets[self._to_visit[-1]], link, now_s)
        self._collector.step()
        if now_s - self._tidied_s >= HOUSEKEEPING_S:
            self._tidied_s = now_s
            self._tidy()

    def write_telemetry(self, stopping: bool = False) -> None:
        """Write the alarms' files that are due. Another thread may call it."""
        for (name,) in self._journal.run("SELECT DISTINCT asset FROM clips"):
            if asset := self.assets.get(name):
                stalled = asset.is_stalled(self._listening_since_s)
                asset.tracker.clips.write_due(asset.tracker.position, stopping or stalled)

    def finish(self) -> None:
        """With a checkpoint of each asset, the next start has nothing to feed again."""
        self.write_telemetry(stopping=True)
        with self._journal.transaction():
            for asset in self.assets.values():
                asset.tracker.write_history()
                if asset not in self._scheduler.waiting:
                    asset.tracker.checkpoint()

    def _wake(self) -> None:
        for asset in self._logged:
            self._scheduler.wake(asset)
            if asset.is_silent or asset.intake.is_waiting:
                self._unsettled.add(asset)
        self._logged.clear()

    def _record(self, turns: Sequence[Turn]) -> list[tuple[Asset, TimedReport]]:
        reports = [(asset, timed) for asset, run, outcome in turns if (timed := asset.record(run, outcome))]
        if self.config.influxdb:
            if lines := b"".join(report_lines(asset.name, timed, asset.records) for asset, timed in reports):
                self._outbox.put(DATABASE, lines, self._clock.wall())
            for asset, timed in reports:
                if timed.report.wear:
                    self._write_fatigue(asset)
        self._unwritten |= dict.fromkeys(turn.asset for turn in turns)
        due = [turn.asset.tracker for turn in turns if turn.asset.tracker.is_checkpoint_due]
        for tracker in due[:_CHECKPOINTS_A_ROUND]:
            tracker.checkpoint()
        return reports

    def _end_waits(self, link: LinkState, missing_since_s: float) -> None:
        # What is missing may yet be among the messages that are unread, or that wait at the broker.
        settled = link.since_s is not None and max(link.since_s, self._listening_since_s) <= missing_since_s
        for asset in list(self._unsettled):
            asset.intake.end_doubt(missing_since_s)
            self._scheduler.wake(asset)
            if link.unread:
                continue
            if settled:
                asset.intake.give_up(missing_since_s)
            if asset.is_silent:
                asset.watch_silence(self._listening_since_s, link.problem)
            if not asset.intake.is_waiting:
                self._unsettled.remove(asset)

    def _visit(self, asset: Asset, link: LinkState, now_s: float) -> None:
        if not link.unread:
            asset.watch_silence(self._listening_since_s, link.problem)
        if now_s - asset.tidied_s >= HOUSEKEEPING_S:
            asset.tidied_s, wall_s = now_s, self._clock.wall()
            # By the earlier clock: one wild time stamp must not erase the history.
            until_s = min(wall_s, asset.tracker.time_s or wall_s)
            asset.tracker.scores.forget(until_s, self.config.store.retention_days * 86_400)

    @contextmanager
    def _deciding(self) -> Iterator[None]:
        """A transaction that also passes on other processes' changes."""
        with self._journal.transaction():
            self._follow_baselines()
            changes = self._pass_on_changes()
            yield
            for asset in list(islice(self._unwritten, _HISTORIES_A_COMMIT)):
                del self._unwritten[asset]
                asset.tracker.write_history()
            changes += self._pass_on_changes()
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
                self._unsettled.discard(former)
                self._logged.pop(former, None)
                asset = self._add(former.settings, self._baselines.model(baseline))
                asset.intake.heard_s, asset.intake.message_s = former.intake.heard_s, former.intake.message_s
                _log.info("%s: new baseline, set by %s", asset.name, printable(baseline.set_by))

    def _write_fatigue(self, asset: Asset) -> None:
        tracker = asset.tracker
        if self.config.influxdb and tracker.flights and tracker.time_s is not None:
            line = fatigue_line(asset.name, tracker.flights.total, tracker.time_s)
            self._outbox.put(DATABASE, line, self._clock.wall())

    def _tidy(self) -> None:
        now_s, retention_s = self._clock.wall(), self.config.store.retention_days * 86_400
        with self._journal.transaction():
            self._book.forget_before(now_s - retention_s)
            self._journal.run("DELETE FROM clips WHERE alarm NOT IN (SELECT id FROM alarms)")
            silent = "SELECT asset FROM alarms WHERE resolved_at IS NULL AND kind = 'no-data'"
            for name in {name for (name,) in self._journal.run(silent)} - self.assets.keys():
                self._book.resolve(name, "no-data", 0.0, note="no longer configured")
            dropped = self._outbox.trim(int(self.config.store.outbox_mb * 1e6), now_s - retention_s)
        if dropped:
            self.dropped += dropped
            _log.warning("dropped %d undelivered messages: past store.outbox_mb or retention_days", dropped)


def warm_up(model: Model, device: Place) -> None:
    """The first steps load the compiled kernels, which must not hold up the first messages."""
    table = np.zeros((model.block_samples, len(model.channels)))
    Monitor(model).feed(table)
    together([partial(Monitor(model).feed, table) for _ in range(FULL_BATCH["cpu"])], device)
