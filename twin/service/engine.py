"""All that the monitor decides, on one thread and an injected clock, with no socket.

Two stages meet in the journal. `take` logs payloads, which may then be acknowledged; `judge` works through
the log at its own pace. A burst therefore waits on our disk, not in a broker that drops what it cannot queue.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from twin.alarms.alarm import Alarm, Change
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.alarms.outbox import Outbox
from twin.compute.devices import choose
from twin.outputs.influx import alarm_lines, report_lines
from twin.outputs.timed import TimedReport
from twin.service.asset import Asset
from twin.service.backlog import Backlog
from twin.service.clock import Clock
from twin.service.config import Config
from twin.service.desks.latency import Latency
from twin.service.desks.status import LinkState
from twin.service.link import Message
from twin.service.notices.notifier import Notifier
from twin.service.notices.subscribers import DATABASE, Subscriber
from twin.service.plant import Plant
from twin.service.relief import Relief
from twin.service.routing import Routes
from twin.service.samples.complaints import Complaints
from twin.service.scheduler import Scheduler, Turn
from twin.service.store.sample_log import move_out_former_samples
from twin.service.upkeep import Upkeep

_LAST_CHECKPOINTS_S = 2.0
_CHECKPOINTS_A_ROUND = 2
_HISTORIES_A_COMMIT = 4
"""An asset's scores and trends touch several pages of the journal, so in a fleet they wait their turn."""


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
        self._notifier = Notifier(journal, subscribers, config.alarms.remind_s)
        self._complain = Complaints("fleet", clock.steady)
        self.backlog, self.latency, self.relief = Backlog(config.store.backlog_mb), Latency(), Relief()
        self._scheduler = Scheduler(device := choose(config.device), self.relief)
        self._unwritten: dict[Asset, None] = {}
        self.on_report: list[Callable[[str, TimedReport], None]] = []
        self.on_change: list[Callable[[Alarm, Change], None]] = []
        move_out_former_samples(journal)
        self.routes = routes or Routes(config.assets)
        self._plant = Plant(config, journal, clock, self.routes)
        self._plant.warm_up(device)
        self.assets = self._plant.assets
        self._upkeep = Upkeep(config, journal, clock, self.assets)

    @property
    def dropped(self) -> int:
        return self._upkeep.dropped

    def take(self, messages: Iterable[Message]) -> list[str]:
        """They are on disk when this returns. Returns the topics on which to ask for Sparkplug births."""
        touched, rebirths = {}, set[str]()
        with self._journal.transaction():
            for message in messages:
                for settings in self.routes.of(message.topic):
                    if asset := self.assets.get(settings.name) or self._plant.admit(settings, message):
                        asset.intake.take(message)
                        touched[asset.name] = asset.intake
            for intake in touched.values():
                while intake.decoder.rebirths:
                    rebirths.add(intake.decoder.rebirths.pop())
                intake.save()
        for refusal in self.routes.take_refusals():
            self._complain("refusal", refusal)
        return sorted(rebirths)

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
        now_s, was_full, upkeep = self._clock.steady(), self.backlog.is_full, self._upkeep
        self._wake()
        self.backlog.weigh(self._scheduler.waiting | {self.assets[name] for name in upkeep.unsettled}, now_s)
        if was_full or self.backlog.is_full:
            upkeep.listening_since_s = now_s
        with self._deciding():
            self._notifier.review(self._book, self._clock.wall())
            for asset in upkeep.end_waits(link):
                self._scheduler.wake(asset)
            upkeep.visit(link)
        upkeep.tidy()

    def write_telemetry(self, stopping: bool = False) -> None:
        """Write the alarms' files that are due. Another thread may call it."""
        for (name,) in self._journal.run("SELECT DISTINCT asset FROM clips"):
            if asset := self.assets.get(name):
                stalled = asset.is_stalled(self._upkeep.listening_since_s)
                asset.tracker.clips.write_due(asset.tracker.position, stopping or stalled)

    def finish(self) -> None:
        """With a checkpoint of each asset, the next start has nothing to feed again."""
        self.write_telemetry(stopping=True)
        deadline_s = time.monotonic() + _LAST_CHECKPOINTS_S
        with self._journal.transaction():
            for asset in self._unwritten:
                asset.tracker.write_history()
            for asset in self.assets.values():
                if asset not in self._scheduler.waiting and time.monotonic() < deadline_s:
                    asset.tracker.checkpoint()

    def _wake(self) -> None:
        for asset in self._plant.logged:
            self._scheduler.wake(asset)
            if asset.is_silent or asset.intake.is_waiting:
                self._upkeep.unsettled.add(asset.name)
        self._plant.logged.clear()

    def _record(self, turns: Sequence[Turn]) -> list[tuple[Asset, TimedReport]]:
        reports = [(asset, timed) for asset, run, outcome in turns if (timed := asset.record(run, outcome))]
        if self.config.influxdb:
            if lines := b"".join(report_lines(asset.name, timed, asset.records) for asset, timed in reports):
                self._outbox.put(DATABASE, lines, self._clock.wall())
            for asset, timed in reports:
                if timed.report.wear:
                    self._plant.write_fatigue(asset)
        self._unwritten |= dict.fromkeys(turn.asset for turn in turns)
        due = [turn.asset.tracker for turn in turns if turn.asset.tracker.is_checkpoint_due]
        for tracker in due[:_CHECKPOINTS_A_ROUND]:
            tracker.checkpoint()
        return reports

    @contextmanager
    def _deciding(self) -> Iterator[None]:
        """A transaction that also passes on other processes' changes."""
        with self._journal.transaction():
            self._plant.follow_baselines()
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
