"""The telemetry around each of one asset's alarms, as files that `twin replay` reads."""

import os

import numpy as np

from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal, StoreError
from twin.findings import Evidence
from twin.models import Model
from twin.service.store.sample_log import SampleLog
from twin.writers import write_table

MARGIN_BLOCKS = 240
AFTERMATH_BLOCKS = 80
KEPT_BLOCKS = 4800


class Clips:
    """A file is written as soon as its alarm is raised, and again once the aftermath has come."""

    def __init__(
        self, journal: Journal, asset: str, model: Model, log: SampleLog, lead_in_s: float | None
    ) -> None:
        self._journal, self._asset, self._model, self._log = journal, asset, model, log
        block = model.block_samples
        kept = KEPT_BLOCKS * block if lead_in_s is None else round(lead_in_s * model.rate_hz)
        self._kept_samples = max(kept, MARGIN_BLOCKS * block)

    def plan(
        self, alarm_id: str, position: int, origin_s: float, evidence: tuple[Evidence, ...], earliest: int
    ) -> None:
        """The lead-in is twice the longest window that saw something, and a margin for the twin to settle."""
        block = self._model.block_samples
        window = round(max((seen.seconds for seen in evidence), default=0) * self._model.rate_hz)
        lead_in = min(2 * window + MARGIN_BLOCKS * block, self._kept_samples)
        self._journal.run(
            "INSERT INTO clips VALUES (?, ?, ?, ?, ?, 0)",
            alarm_id,
            self._asset,
            max((position - lead_in) // block * block, earliest),
            position + AFTERMATH_BLOCKS * block,
            origin_s,
        )

    def needed_from(self, position: int) -> int:
        """The first sample that the log must keep once the monitor stands at `position`."""
        waiting = self._journal.value("SELECT min(start) FROM clips WHERE asset = ?", self._asset)
        return int(min(position - self._kept_samples, position if waiting is None else waiting))

    def write_due(self, position: int, stalled: bool) -> None:
        """Write the files that are new or complete, or all that have grown if the stream has `stalled`."""
        rows = self._journal.run("SELECT * FROM clips WHERE asset = ?", self._asset)
        for alarm_id, _, start, stop, origin_s, written in rows:
            if position >= stop or not written or (stalled and position > written):
                self._write(alarm_id, start, min(stop, position), origin_s)
                self._journal.run("UPDATE clips SET written = ? WHERE alarm = ?", position, alarm_id)
                self._journal.run("DELETE FROM clips WHERE alarm = ? AND written >= stop", alarm_id)

    def _write(self, alarm_id: str, start: int, stop: int, origin_s: float) -> None:
        model = self._model
        table = np.full((len(model.channels), stop - start), np.nan)
        first, last = stop, start
        for run in self._log.runs(start, stop):
            first, last = min(first, run.frame.index), run.stop
            for row, name in zip(table, model.channels, strict=True):
                if (values := run.frame.channels.get(name)) is not None:
                    row[run.frame.index - start : last - start] = values
        # A replay counts its blocks from the first row, and must cut them where the monitor did.
        aligned = first + -first % model.block_samples
        first = aligned if aligned < last else first
        columns = dict(zip(model.channels, table[:, first - start : last - start], strict=True))
        path = AlarmBook(self._journal).telemetry_path(alarm_id)
        try:
            write_table(path, {"time": origin_s + np.arange(first, last) / model.rate_hz} | columns)
            with path.open("r+b") as file:  # Its samples may be dropped from the log next.
                os.fsync(file.fileno())
        except OSError as error:
            raise StoreError(f"cannot write {path}: {error}. The store is intact") from None
