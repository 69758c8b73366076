"""Takes one asset's logged samples through its monitor, and records what that decides.

Progress is committed with its effects; the monitor's state only now and then. A restart feeds the samples
between the two again and discards the reports, so each effect happens once.
"""

import logging
from collections.abc import Sequence

import numpy as np

from twin.alarms.alarm import DatedDiagnosis, turning_points
from twin.alarms.book import AlarmBook
from twin.alarms.crossings import Crossings
from twin.alarms.journal import Journal
from twin.alarms.limits import Limit
from twin.alarms.wording import LIMITS_CHANGED
from twin.errors import InputError
from twin.findings import Diagnosis, Evidence, Finding, Kind
from twin.models import Model
from twin.monitor import Monitor
from twin.outputs.timed import TimedReport
from twin.outputs.trends import condition_units
from twin.service.clips import Clips
from twin.service.flight_book import FlightBook
from twin.service.sample_log import Run, SampleLog
from twin.service.scores import Scores
from twin.service.trend_book import TrendBook
from twin.signals import Frame

CHECKPOINT_BLOCKS = 240
_VERDICT_LASTS_BLOCKS = 16
SWITCHED_OFF_S = 60.0
"""Where the data's clock jumps this far against the positions, a flight does not carry on."""

_log = logging.getLogger(__name__)


class Tracker:
    def __init__(
        self,
        asset: str,
        model: Model,
        journal: Journal,
        book: AlarmBook,
        lead_in_s: float | None,
        limits: Sequence[Limit] = (),
    ) -> None:
        self.asset, self.model, self._journal, self._book = asset, model, journal, book
        self._log = SampleLog(journal, asset, model.rate_hz)
        self.clips = Clips(journal, asset, model, self._log, lead_in_s)
        self.scores = Scores(journal, asset)
        self._trends, self._has_limits = TrendBook(journal, asset), bool(limits)
        self._crossings = Crossings(limits, journal.value("SELECT state FROM limits WHERE asset = ?", asset))
        self.flights = None if model.wear_key is None else FlightBook(journal, asset)
        progress = journal.run("SELECT position, samples, time_s FROM progress WHERE asset = ?", asset)
        self.position: int
        self.samples: int
        self.time_s: float | None
        self.position, self.samples, self.time_s = progress[0] if progress else (0, 0, None)
        self.score: float | None = None
        """The latest, unless the blocks since have allowed no verdict."""
        self._judged_at = self._since = self._checkpointed = 0
        self._origin_s: float | None = None
        self._was_switched_off = False
        """Just before the run that was fed last."""
        self._monitor = Monitor(model)
        self._recover()
        if not self._crossings.message and book.open_alarm(asset, "limit"):
            with journal.transaction():
                book.resolve(asset, "limit", self.time_s or 0.0, note=LIMITS_CHANGED)
                journal.run("DELETE FROM limits WHERE asset = ?", asset)

    def _recover(self) -> None:
        self._journal.run(
            "INSERT OR IGNORE INTO checkpoints VALUES (?1, ?2, ?2, NULL)", self.asset, self.position
        )
        ((self._since, self._checkpointed, state),) = self._journal.run(
            "SELECT since, position, state FROM checkpoints WHERE asset = ?", self.asset
        )
        try:
            self._monitor = Monitor(self.model, state)
        except InputError as error:
            _log.warning("%s: its checkpoint cannot be used (%s), so it starts afresh", self.asset, error)
            if self.flights:  # Feeding those samples to a fresh twin would count their fatigue again.
                self._checkpoint()
        if self.flights and self._monitor.next_index is None and self._checkpointed == self.position:
            self.flights.cut_short()
        if last := self._log.run_after(self._checkpointed - 1, self._checkpointed):
            self._origin_s = last.origin_s
        for run in self._log.runs(self._checkpointed, self.position):
            self._feed(run)

    def advance(self) -> TimedReport | None:
        """Judge the next run of samples. Its report must then be recorded, or this tracker dropped."""
        if not (run := self._log.run_after(self.position)):
            return None
        timed = self._feed(run)
        self.position, self.samples = run.stop, self.samples + len(run.frame)
        self.time_s = timed.time_of(run.stop)
        return timed

    def record(self, timed: TimedReport) -> None:
        """Within a transaction."""
        escalated = False
        for index, event in turning_points(self._crossings.added_to(timed.report)):
            if event is None:
                if not escalated:
                    self._book.escalate(self.asset, "damage", timed.time_of(index))
            elif isinstance(event, Diagnosis):
                self._book.diagnose(self.asset, DatedDiagnosis.of(event, timed.time_of))
            elif event.change == "cleared":
                self._book.resolve(self.asset, event.kind, timed.time_of(index))
            else:
                self._raise(event, timed)
            escalated = event is None
        self.scores.add(timed)
        self._trends.add(timed, condition_units(self.model))
        if self._has_limits and timed.report.readings:
            self._journal.run(
                "INSERT OR REPLACE INTO limits VALUES (?, ?)", self.asset, self._crossings.saved()
            )
        if self.flights:
            if self._was_switched_off:
                self.flights.cut_short()
            self.flights.add(timed, self.model.wear_key or "")
        self._journal.run(
            "INSERT OR REPLACE INTO progress VALUES (?, ?, ?, ?)",
            *(self.asset, self.position, self.samples, self.time_s),
        )
        if self.position - self._checkpointed >= CHECKPOINT_BLOCKS * self.model.block_samples:
            self._checkpoint()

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

    def _checkpoint(self) -> None:
        self._journal.run(
            "UPDATE checkpoints SET position = ?, state = ? WHERE asset = ?",
            *(self.position, self._monitor.checkpoint(), self.asset),
        )
        self._checkpointed = self.position
        self._log.drop_before(self.clips.needed_from(self.position))

    def _feed(self, run: Run) -> TimedReport:
        jump_s = 0.0 if self._origin_s is None else run.origin_s - self._origin_s
        self._origin_s, self._was_switched_off = run.origin_s, run.starts_file or abs(jump_s) > SWITCHED_OFF_S
        if self.flights and self._was_switched_off:
            self._monitor.end_flight()
        # Samples that were logged for a former model may have none of this one's channels.
        missing = dict.fromkeys(self.model.channels, np.broadcast_to(np.nan, len(run.frame)))
        frame = Frame(run.frame.index, {**missing, **run.frame.channels})
        is_break = run.starts_file and not self._monitor.continues(frame)
        report = self._monitor.feed(frame.after_break() if is_break else frame)
        if report.judged.any():
            self.score = float(report.score[report.judged][-1])
            self._judged_at = int(report.ends[report.judged][-1])
        if (
            len(report.ends)
            and report.ends[-1] - self._judged_at > _VERDICT_LASTS_BLOCKS * self.model.block_samples
        ):
            self.score = None
        return TimedReport(report, run.origin_s, self.model.rate_hz)
