"""Takes one asset's logged samples through its monitor, and records what that decides.

Progress is committed with its effects; the monitor's state only now and then. A restart feeds the samples
between the two again and discards the reports, so each effect happens once.
"""

import logging
import zlib
from collections.abc import Sequence

import numpy as np

from twin.alarms.alarm import DatedDiagnosis, turning_points
from twin.alarms.book import AlarmBook
from twin.alarms.crossings import Crossings
from twin.alarms.journal import Journal
from twin.alarms.limits import Limit
from twin.alarms.wording import LIMITS_CHANGED
from twin.errors import InputError
from twin.findings import Diagnosis, Evidence, Finding, Kind, Reading, Report
from twin.models import Model
from twin.monitor import SEAM_SAMPLES, Monitor
from twin.outputs.timed import TimedReport
from twin.outputs.trends import condition_units
from twin.service.store.clips import Clips
from twin.service.store.flight_book import FlightBook
from twin.service.store.sample_log import Run, SampleLog
from twin.service.store.scores import Scores
from twin.service.store.trend_book import TrendBook
from twin.signals import Frame

CHECKPOINT_BLOCKS = 240
_VERDICT_LASTS_BLOCKS = 16
_FAILURES_TO_START_AFRESH = 3
SWITCHED_OFF_S = 60.0
"""Where the data's clock jumps this far against the positions, a flight does not carry on."""

_log = logging.getLogger(__name__)


class Tracker:
    def __init__(
        self,
        asset: str,
        model: Model,
        journal: Journal,
        log: SampleLog,
        book: AlarmBook,
        lead_in_s: float | None,
        limits: Sequence[Limit] = (),
    ) -> None:
        self.asset, self.model, self._journal, self._book = asset, model, journal, book
        self._log, self._channels = log, frozenset(model.channels)
        self.clips = Clips(journal, asset, model, self._log, lead_in_s)
        self.scores = Scores(journal, asset)
        self._trends, self._has_limits = TrendBook(journal, asset), bool(limits)
        self._crossings = Crossings(limits, journal.value("SELECT state FROM limits WHERE asset = ?", asset))
        self.flights = None if model.wear_key is None else FlightBook(journal, asset)
        journal.run("INSERT OR IGNORE INTO progress VALUES (?, 0, 0, NULL, NULL, 0)", asset)
        self.position: int
        self.samples: int
        self.time_s: float | None
        self.score: float | None
        """The latest, unless the blocks since have allowed no verdict."""
        ((self.position, self.samples, self.time_s, self.score, self._trended),) = journal.run(
            "SELECT position, samples, time_s, score, trended FROM progress WHERE asset = ?", asset
        )
        self._readings: list[tuple[float, Reading]] = []
        self._judged_at, self._failures = self.position, 0
        self._is_escalated = False
        self._checkpoint_due: int | None = None
        self._restore()
        self._origin_s = log.origin_before(self._fed) if self.flights else None
        self._was_switched_off = False
        """Just before the run that was fed last."""
        if not self._crossings.message and book.open_alarm(asset, "limit"):
            book.resolve(asset, "limit", self.time_s or 0.0, note=LIMITS_CHANGED)
            journal.run("DELETE FROM limits WHERE asset = ?", asset)

    def _restore(self) -> None:
        self._journal.run(
            "INSERT OR IGNORE INTO checkpoints VALUES (?1, ?2, ?2, NULL)", self.asset, self.position
        )
        ((self._since, self._checkpointed, state),) = self._journal.run(
            "SELECT since, position, state FROM checkpoints WHERE asset = ?", self.asset
        )
        self._fed: int = self._checkpointed
        """How far the monitor has come. Up to `position`, its effects are committed already."""
        try:
            self._monitor = Monitor(self.model, state)
        except InputError as error:
            _log.warning("%s: its checkpoint cannot be used (%s), so it starts afresh", self.asset, error)
            self._monitor = Monitor(self.model)
            if self.flights:  # Feeding those samples to a fresh twin would count their fatigue again.
                self._fed = self.position
                self.checkpoint()
        if self.flights and self._monitor.next_index is None and self._checkpointed == self.position:
            self.flights.cut_short()

    @property
    def repeat_samples(self) -> int:
        """So many are to be fed again after a restart."""
        return self.position - self._fed

    def take(self, most_samples: int) -> Run | None:
        """The next run. It must then be fed and recorded, or this tracker dropped."""
        until = self.position if self.repeat_samples else None
        return self._log.take(self._fed, max(most_samples, SEAM_SAMPLES), until)

    def feed(self, run: Run) -> Report:
        """It touches nothing but the monitor, so it may take turns with other work."""
        frame = run.frame
        if self.flights:
            jump_s = 0.0 if self._origin_s is None else run.origin_s - self._origin_s
            self._origin_s, self._was_switched_off = (
                run.origin_s,
                run.starts_file or abs(jump_s) > SWITCHED_OFF_S,
            )
            if self._was_switched_off:
                self._monitor.end_flight()
        if frame.channels.keys() != self._channels:  # Those logged for a former model may lack them all.
            missing = dict.fromkeys(self.model.channels, np.broadcast_to(np.nan, len(frame)))
            frame = Frame(frame.index, {**missing, **frame.channels})
        is_break = run.starts_file and not self._monitor.continues(frame)
        return self._monitor.feed(frame.after_break() if is_break else frame)

    def record(self, run: Run, report: Report | None) -> TimedReport | None:
        """Within a transaction. Gives the report if it is new. With none, the monitor failed on that run."""
        is_new, self._fed = not self.repeat_samples, run.stop
        timed = TimedReport(report, run.origin_s, self.model.rate_hz) if report else None
        self._failures = 0 if timed else self._failures + 1
        if timed:
            self.scores.add(timed)
            for reading in timed.report.readings:
                if reading.index > self._trended:
                    self._readings.append((timed.time_of(reading.index), reading))
            self._follow_score(timed.report)
        else:
            self.score = None
            if self._failures % _FAILURES_TO_START_AFRESH == 0:
                self._monitor = Monitor(self.model)
        if not is_new:
            return None
        self.position, self.samples = self._fed, self.samples + run.samples
        self.time_s = run.origin_s + self.position / self.model.rate_hz
        self._journal.defer(
            "UPDATE progress SET position = ?, samples = ?, time_s = ?, score = ? WHERE asset = ?",
            *(self.position, self.samples, self.time_s, self.score, self.asset),
        )
        if timed:
            self._act_on(timed)
        return timed

    @property
    def is_checkpoint_due(self) -> bool:
        """Each asset has its own place in the period, so that a fleet's checkpoints do not come at once."""
        if self._checkpoint_due is None:
            period = CHECKPOINT_BLOCKS * self.model.block_samples
            self._checkpoint_due = self._fed + 1 + (zlib.crc32(self.asset.encode()) - self._fed - 1) % period
        return self._fed >= self._checkpoint_due

    def checkpoint(self) -> None:
        """Within a transaction, and not while a run is being fed."""
        self._checkpoint_due = None
        if self._fed == self._checkpointed:
            return
        self._journal.run(
            "UPDATE checkpoints SET position = ?, state = ? WHERE asset = ?",
            *(self._fed, self._monitor.checkpoint(), self.asset),
        )
        self._checkpointed = self._fed
        self.write_history()
        self._log.drop_before(self.clips.needed_from(self._fed))

    def write_history(self) -> None:
        """Within a transaction. Scores and trends can wait until a checkpoint: a restart finds them."""
        self.scores.write()
        if self._readings:
            self._trends.add(self._readings, condition_units(self.model))
            self._trended, self._readings = self._readings[-1][1].index, []
            self._journal.run(
                "UPDATE progress SET trended = max(trended, ?) WHERE asset = ?", self._trended, self.asset
            )

    def _follow_score(self, report: Report) -> None:
        ends = report.ends.tolist()
        for end, judged, score in zip(ends, report.judged.tolist(), report.score.tolist(), strict=True):
            if judged:
                self.score, self._judged_at = score, end
        if ends and ends[-1] - self._judged_at > _VERDICT_LASTS_BLOCKS * self.model.block_samples:
            self.score = None

    def _act_on(self, timed: TimedReport) -> None:
        for index, event in turning_points(self._crossings.added_to(timed.report)):
            if event is None:
                if not self._is_escalated:
                    self._book.escalate(self.asset, "damage", timed.time_of(index))
            elif isinstance(event, Diagnosis):
                self._book.diagnose(self.asset, DatedDiagnosis.of(event, timed.time_of))
            elif event.change == "cleared":
                self._book.resolve(self.asset, event.kind, timed.time_of(index))
            else:
                self._raise(event, timed)
            self._is_escalated = event is None
        if self._has_limits and timed.report.readings:
            self._journal.run(
                "INSERT OR REPLACE INTO limits VALUES (?, ?)", self.asset, self._crossings.saved()
            )
        if self.flights:
            if self._was_switched_off:
                self.flights.cut_short()
            self.flights.add(timed, self.model.wear_key or "")

    def _raise(self, finding: Finding, timed: TimedReport) -> None:
        time_s, kind = timed.time_of(finding.index), finding.kind
        if kind != "damage" and (alarm := self._book.open_alarm(self.asset, kind)):
            self._book.update(alarm, time_s, finding.message, finding.channels)
            return
        diagnosis = DatedDiagnosis.of(finding.diagnosis, timed.time_of) if finding.diagnosis else None
        details = finding.message, finding.channels, finding.evidence, diagnosis
        self.fire(kind, time_s, finding.index, timed.origin_s, *details)

    def fire(
        self,
        kind: Kind,
        time_s: float,
        position: int,
        origin_s: float,
        message: str,
        channels: tuple[str, ...] = (),
        evidence: tuple[Evidence, ...] = (),
        diagnosis: DatedDiagnosis | None = None,
    ) -> None:
        """Raise an alarm and plan its telemetry, where this baseline has seen any."""
        seen = position > self._since
        alarm = self._book.fire(self.asset, kind, time_s, message, channels, evidence, seen, diagnosis)
        if alarm and seen:
            self.clips.plan(alarm.id, position, origin_s, evidence, earliest=self._since)
