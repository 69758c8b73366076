"""One asset of a running monitor."""

import math
from collections.abc import Callable, Sequence

from twin.alarms.alarm import Alarm
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.findings import Report
from twin.models import Model
from twin.outputs.decimation import Records
from twin.outputs.timed import TimedReport
from twin.service.clock import Clock
from twin.service.config import Config
from twin.service.desks.latency import Latency
from twin.service.desks.status import WORST_FIRST, AssetStatus, Status
from twin.service.samples.intake import Intake
from twin.service.settings import AssetSettings
from twin.service.store.sample_log import Run, SampleLog
from twin.service.tracker import Tracker

NO_DATA_S = 30.0
NO_DATA_MESSAGES = 3
_STALLED_S = 1.0
_SAMPLE_S = 2e-6
"""What judging a sample is taken to cost until that has been measured."""
_PROBLEM_SHOWN_S = 600.0


class Asset:
    def __init__(
        self,
        settings: AssetSettings,
        model: Model,
        config: Config,
        journal: Journal,
        clock: Clock,
        on_logged: Callable[["Asset"], None],
    ) -> None:
        """Within a transaction."""
        self.name, self.settings, self.model, self._clock = settings.name, settings, model, clock
        self._book = book = AlarmBook(journal, clock.wall)
        self._no_data_s = settings.no_data_s or config.alarms.no_data_s
        self._log = log = SampleLog(journal, self.name, model.rate_hz)
        self.tracker = Tracker(self.name, model, journal, log, book, config.store.lead_in_s, settings.limits)
        self.intake = Intake(settings, model, journal, log, clock, lambda: on_logged(self))
        if self.backlog_samples:
            self.intake.arrivals.add(self.intake.stream.samples, clock.steady(), messages=0)
        self.records = Records()
        self.known_since_s = self.tidied_s = -math.inf
        self.is_silent = book.open_alarm(self.name, "no-data") is not None
        self.sample_s, self._last_sample_s = _SAMPLE_S, math.inf
        self._settled_samples = self.tracker.samples

    def charge(self, sample_s: float) -> None:
        """What its last turn cost for each sample. One costly turn alone does not change the estimate."""
        self.sample_s, self._last_sample_s = max(min(sample_s, self._last_sample_s), 1e-8), sample_s

    def record(self, run: Run, outcome: Report | Exception) -> TimedReport | None:
        """Within a transaction. Samples on which the monitor fails are a gap."""
        if not isinstance(outcome, Exception):
            return self.tracker.record(run, outcome)
        if not self.tracker.repeat_samples:
            self.intake.stream.lost_samples += run.samples
            self.intake.complain("failure", f"{run.samples} samples could not be judged: {outcome!r}")
            self.intake.save()
        return self.tracker.record(run, None)

    def settle(self, now_s: float, latency: Latency) -> None:
        """The status counts samples only once their effects can be seen."""
        self._settled_samples = self.tracker.samples
        self.intake.arrivals.decided(self._settled_samples, now_s, latency)
        if not (self.backlog_samples or self.tracker.repeat_samples):
            self._log.caught_up()

    @property
    def ready_samples(self) -> int:
        """Those that can be fed to the monitor now."""
        return self.tracker.repeat_samples + (0 if self.intake.in_doubt else self.backlog_samples)

    @property
    def lag_s(self) -> float:
        return max(self._clock.steady() - self.intake.arrivals.oldest_s, 0.0)

    @property
    def backlog_samples(self) -> int:
        return self.intake.stream.samples - self.tracker.samples

    def quiet_s(self, listening_since_s: float) -> float:
        return self._clock.steady() - max(self.intake.heard_s, listening_since_s, self.known_since_s)

    def is_stalled(self, listening_since_s: float) -> bool:
        """All is judged, and the next message is overdue."""
        overdue_s = max(_STALLED_S, NO_DATA_MESSAGES * self.intake.message_s)
        return not self.backlog_samples and self.quiet_s(listening_since_s) >= overdue_s

    def watch_silence(self, listening_since_s: float, broker_problem: str | None) -> None:
        """Raise or resolve the no-data alarm. Time when the monitor was not listening does not count."""
        intake, tracker = self.intake, self.tracker
        limit_s = self._no_data_s or max(NO_DATA_S, NO_DATA_MESSAGES * intake.message_s)
        quiet_s = self.quiet_s(listening_since_s)
        cause = broker_problem or (
            intake.complain.latest if intake.complain.latest_s > intake.heard_s else None
        )
        # An airframe on the ground is usually switched off.
        excused = limit_s == math.inf or (tracker.flights and not tracker.flights.flying and not cause)
        if self.is_silent and (excused or self._clock.steady() - intake.heard_s < limit_s):
            self.is_silent = False
            self._book.resolve(self.name, "no-data", intake.stream.time_s or self._clock.wall())
        elif not (self.is_silent or excused) and quiet_s >= limit_s and not self.backlog_samples:
            self.is_silent = True
            message = f"no samples {self.settings.source} for {limit_s:g} s"
            if cause:
                message += f": {cause}"
            if tracker.time_s is None:
                self._book.fire(self.name, "no-data", self._clock.wall(), message)
            else:
                origin_s = tracker.time_s - tracker.position / self.model.rate_hz
                tracker.fire("no-data", tracker.time_s + quiet_s, tracker.position, origin_s, message)

    def status(self, open_alarms: Sequence[Alarm]) -> AssetStatus:
        stream, tracker, complain = self.intake.stream, self.tracker, self.intake.complain
        statuses: list[Status] = [alarm.kind for alarm in open_alarms]
        statuses.append("no-verdict" if tracker.score is None else "healthy")
        critical = any(alarm.severity == "critical" for alarm in open_alarms)
        problems = self.intake.standing.problems
        if complain.latest and self._clock.steady() - complain.latest_s < _PROBLEM_SHOWN_S:
            problems.append(complain.latest)
        return AssetStatus(
            name=self.name,
            status=min(statuses, key=WORST_FIRST.index),
            severity="critical" if critical else "warning" if open_alarms else None,
            alarms=tuple(alarm.id for alarm in open_alarms),
            score=tracker.score,
            time=tracker.time_s,
            heard_at=stream.heard_at,
            rate_hz=self.model.rate_hz,
            samples=self._settled_samples,
            backlog_samples=stream.samples - self._settled_samples,
            lag_s=self.lag_s,
            messages=stream.messages,
            rejected=stream.rejected,
            duplicates=stream.sequence.duplicates,
            late=stream.sequence.late,
            gaps=stream.gaps,
            lost_samples=stream.lost_samples,
            restarts=stream.restarts,
            problem="; ".join(problems) or None,
            fatigue=tracker.flights.total if tracker.flights else None,
            flying=bool(tracker.flights and tracker.flights.flying),
            faulty_channels=next((each.channels for each in open_alarms if each.kind == "sensor-fault"), ()),
        )
