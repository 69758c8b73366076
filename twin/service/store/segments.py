"""The files that hold the samples of all assets, in the order in which they came.

SQLite would write each byte twice, and read it again to delete it. Here a transaction's frames are appended
in one write, which is on disk before the rows that point to them are committed.
"""

import logging
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from twin.alarms.journal import Journal, StoreError
from twin.wire.binary import MAGIC

SEGMENT_BYTES = 8 * 2**20
_DELETED_AT_ONCE = _SEARCHED_AT_ONCE = 8
_MOVED_AT_ONCE_BYTES = 2 * 2**20
_BUFFER_BYTES = 120_000
_IS_CLOSED = "id < (SELECT max(id) FROM segments)"

_log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A row of `samples`, but for where its frame lies."""

    asset: str
    stop: int
    start: int
    sent_index: int
    sent_samples: int
    digest: int
    time_s: float


def append(journal: Journal, entry: Entry, frame: bytes) -> None:
    """Within a transaction. It can be read once that has ended."""
    place = journal.until_commit(_Tail).add(frame)
    journal.defer("INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *entry, *place)


def read(journal: Journal, most_bytes: int, condition: str, *values: Any) -> list[tuple[Entry, bytes]]:
    """The first few frames that meet the condition, in order; at least one if there is any."""
    found = []
    with journal.transaction():  # So that none is moved meanwhile.
        query = f"SELECT * FROM samples WHERE {condition} ORDER BY stop LIMIT 64"
        for *entry, segment, offset, size in journal.run(query, *values):
            found.append((Entry(*entry), _frame_at(_path(journal, segment), offset, size)))
            if (most_bytes := most_bytes - size) <= 0:
                break
    return found


def _frame_at(path: Path, offset: int, size: int) -> bytes:
    """Empty if the file is gone or damaged, as in a store that was restored from its journal alone."""
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(offset)
            frame = file.read(size)
    except FileNotFoundError:
        frame = b""
    except OSError as error:
        raise StoreError(f"cannot read the samples in {path}: {error.strerror}") from None
    if len(frame) == size and frame.startswith(MAGIC):
        return frame
    if size:  # Else it was lost before it moved here.
        _tell_of_loss(path)
    return b""


@lru_cache
def _tell_of_loss(path: Path) -> None:
    _log.warning("%s is gone, cut short or damaged; its samples count as missing", path)


class Collector:
    """Gives the space of dropped frames back, a little at a time."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._asset = journal, ""

    def step(self) -> None:
        """A transaction of its own: a file may go only once the loss of its last frame is committed."""
        journal = self._journal
        with journal.transaction():
            empty = f"SELECT id FROM segments WHERE live = 0 AND {_IS_CLOSED} LIMIT {_DELETED_AT_ONCE}"
            for (segment,) in journal.run(f"DELETE FROM segments WHERE id IN ({empty}) RETURNING id"):
                _path(journal, segment).unlink(missing_ok=True)
            if journal.value("SELECT total(size - 2 * live) FROM segments") > 2 * SEGMENT_BYTES:
                self._move_stragglers()

    def _move_stragglers(self) -> None:
        """An asset that is slow or silent would keep whole files alive for a few frames in each."""
        journal, sparse = self._journal, f"SELECT id FROM segments WHERE 2 * live < size AND {_IS_CLOSED}"
        for _ in range(_SEARCHED_AT_ONCE):
            if found := read(
                journal, _MOVED_AT_ONCE_BYTES, f"asset = ? AND segment IN ({sparse})", self._asset
            ):
                for entry, frame in found:
                    journal.run("DELETE FROM samples WHERE asset = ? AND stop = ?", entry.asset, entry.stop)
                    append(journal, entry, frame)
                return
            self._asset = journal.value("SELECT min(asset) FROM samples WHERE asset > ?", self._asset) or ""


class _Tail:
    """One transaction's frames. What a killed one left beyond a file's recorded size is written over."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._frames = journal, list[bytes]()
        last = journal.run("SELECT id, size FROM segments ORDER BY id DESC LIMIT 1")
        segment, size = last[0] if last else (0, SEGMENT_BYTES)
        self._segment: int = segment
        # To go on in a file that was cut short would fill its hole with zeros, which could pass for samples.
        self._written: int = size if _size_of(_path(journal, segment)) >= size else SEGMENT_BYTES
        self._end = self._written

    def add(self, frame: bytes) -> tuple[int, int, int]:
        if self._end >= SEGMENT_BYTES:
            self.finish()
            self._segment, self._written, self._end = self._segment + 1, 0, 0
            self._journal.run("INSERT INTO segments VALUES (?, 0, 0)", self._segment)
        self._frames.append(frame)
        offset, self._end = self._end, self._end + len(frame)
        return self._segment, offset, len(frame)

    def finish(self) -> None:
        if not self._frames:
            return
        try:
            self._write(_path(self._journal, self._segment), is_new=not self._written)
        except OSError as error:
            raise self._journal.unwritable(error) from None
        self._journal.run(
            "UPDATE segments SET size = ?, live = live + ? WHERE id = ?",
            *(self._end, self._end - self._written, self._segment),
        )
        self._frames = []

    def _write(self, path: Path, is_new: bool) -> None:
        if is_new:
            path.parent.mkdir(exist_ok=True)
        with path.open("wb" if is_new else "r+b", _BUFFER_BYTES) as file:
            file.seek(self._written)
            file.writelines(self._frames)
            file.flush()
            os.fsync(file.fileno())
            if self._end >= SEGMENT_BYTES and hasattr(os, "posix_fadvise"):  # Most is never read again.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if is_new and os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _path(journal: Journal, segment: int) -> Path:
    return journal.folder / f"samples/{segment}.bin"
