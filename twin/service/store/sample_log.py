"""One asset's samples on disk, in order: the backlog, what a restart feeds again, and alarms' lead-in."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from twin.alarms.journal import Journal
from twin.service.samples.sequence import REMEMBERED_FRAMES, SEAM, Mark
from twin.service.store import segments
from twin.service.store.segments import Entry
from twin.signals import Frame
from twin.wire.binary import Unpacked, decode_binary, encode_binary

_AT_HAND_BYTES = 2**17
"""Of each asset's backlog, so much stays in memory or is read at a time."""


class Run(NamedTuple):
    """Consecutive samples, of which the one at position `i` was taken at `origin_s + i / rate_hz`."""

    frame: Frame
    stop: int
    origin_s: float
    starts_file: bool = False

    @property
    def samples(self) -> int:
        return self.stop - self.frame.index

    def part(self, start: int, stop: int) -> "Run":
        """From one position to another."""
        first, stop = self.frame.index, min(stop, self.stop)
        channels = {
            name: values[start - first : stop - first] for name, values in self.frame.channels.items()
        }
        return Run(Frame(start, channels), stop, self.origin_s, self.starts_file and start == first)


def pack(frame: Frame) -> bytes:
    """Without loss, and no larger than that needs."""
    return encode_binary(frame, 4 if {each.itemsize for each in frame.channels.values()} == {4} else 8)


class SampleLog:
    """It has one reader, which `take`s the samples in order, from memory as far as it keeps up."""

    def __init__(self, journal: Journal, asset: str, rate_hz: float) -> None:
        self._journal, self._asset, self._rate_hz = journal, asset, rate_hz
        self._at_hand: deque[Run] = deque()
        self._room_bytes = 0
        """Zero while some of what the reader has not taken is only on disk."""

    def append(self, frame: Frame, mark: Mark, origin_s: float) -> None:
        start, stop, channels = frame.index, frame.index + len(frame), frame.channels
        packed = channels.payload if isinstance(channels, Unpacked) else pack(Frame(0, channels))
        entry = Entry(self._asset, stop, start, *mark, origin_s + start / self._rate_hz)
        segments.append(self._journal, entry, packed)
        self._room_bytes = max(self._room_bytes - len(packed), 0)
        if self._room_bytes:
            self._at_hand.append(Run(frame, stop, origin_s, mark.digest == SEAM))

    def take(self, position: int, most_samples: int, until: int | None = None) -> Run | None:
        """What follows `position`, where the last run stopped, as far as it joins seamlessly."""
        waiting = self._at_hand
        if not waiting:
            waiting.extend(self._read(position))
        if not waiting:
            return None
        runs = [waiting.popleft()]
        limit = runs[0].frame.index + most_samples
        limit = limit if until is None else min(limit, until)
        while (stop := runs[-1].stop) < limit and waiting and self._joins(runs[0], stop, waiting[0]):
            runs.append(waiting.popleft())
        if stop > limit:
            waiting.appendleft(runs[-1].part(limit, stop))
            runs[-1] = runs[-1].part(runs[-1].frame.index, limit)
        if len(runs) == 1:
            return runs[0]
        first = runs[0].frame
        joined = {name: np.concatenate([run.frame.channels[name] for run in runs]) for name in first.channels}
        return runs[0]._replace(frame=Frame(first.index, joined), stop=runs[-1].stop)

    def caught_up(self) -> None:
        """The reader has taken all that there is."""
        self._room_bytes = _AT_HAND_BYTES

    def runs(self, position: int, until: int) -> Iterator[Run]:
        """From the disk. Any thread may call it."""
        while found := self._read(position):
            for run in found:
                if run.frame.index >= until:
                    return
                yield run.part(run.frame.index, until)
            position = found[-1].stop

    def origin_before(self, position: int) -> float | None:
        """Of the last sample before that position, if it is still kept."""
        rows = self._journal.run(
            "SELECT start, time_s FROM samples WHERE asset = ? AND stop >= ? ORDER BY stop LIMIT 1",
            *(self._asset, position),
        )
        return next((time_s - start / self._rate_hz for start, time_s in rows if start < position), None)

    def recent_marks(self) -> list[Mark]:
        rows = self._journal.run(
            "SELECT sent_index, sent_samples, digest FROM samples WHERE asset = ? ORDER BY stop DESC LIMIT ?",
            *(self._asset, REMEMBERED_FRAMES),
        )
        return [Mark(*row) for row in reversed(rows)]

    def drop_newest(self, frames: int) -> None:
        self._at_hand.clear()
        self._room_bytes = 0
        self._journal.run(
            "DELETE FROM samples WHERE asset = ?1 AND stop IN "
            "(SELECT stop FROM samples WHERE asset = ?1 ORDER BY stop DESC LIMIT ?2)",
            *(self._asset, frames),
        )

    def drop_before(self, position: int) -> None:
        self._journal.run("DELETE FROM samples WHERE asset = ? AND stop <= ?", self._asset, position)

    def _read(self, position: int) -> list[Run]:
        runs = []
        for entry, packed in _after(self._journal, self._asset, position):
            channels = (
                decode_binary(packed).channels if packed else {"": np.full(entry.stop - entry.start, np.nan)}
            )
            frame = Frame(entry.start, channels)
            run = Run(frame, entry.stop, entry.time_s - entry.start / self._rate_hz, entry.digest == SEAM)
            runs.append(run.part(position, run.stop) if entry.start < position else run)
        return runs

    def _joins(self, first: Run, stop: int, run: Run) -> bool:
        return (
            run.frame.index == stop
            and not run.starts_file
            and run.frame.channels.keys() == first.frame.channels.keys()
            and abs(run.origin_s - first.origin_s) < 0.5 / self._rate_hz
        )


def _after(journal: Journal, asset: str, position: int) -> list[tuple[Entry, bytes]]:
    return segments.read(journal, _AT_HAND_BYTES, "asset = ? AND stop > ?", asset, position)


def move_out_former_samples(journal: Journal) -> None:
    """Until format 5 they lay in the journal itself."""
    while journal.run("SELECT 1 FROM former_samples LIMIT 1"):
        with journal.transaction():
            oldest = "SELECT rowid FROM former_samples ORDER BY rowid LIMIT 256"
            rows = journal.run(f"DELETE FROM former_samples WHERE rowid IN ({oldest}) RETURNING *")
            for asset, stop, *described, packed in rows:
                segments.append(
                    journal, Entry(asset, stop, stop - len(decode_binary(packed)), *described), packed
                )


def copy_samples(source: Journal, target: Journal, assets: Iterable[str]) -> None:
    """In place of any that the target has of these assets."""
    move_out_former_samples(source)
    for asset in assets:
        with target.transaction():
            target.run("DELETE FROM samples WHERE asset = ?", asset)
            position = -1
            while found := _after(source, asset, position):
                for entry, packed in found:
                    segments.append(target, entry, packed)
                position = found[-1][0].stop
