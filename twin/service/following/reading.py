"""The samples of one file that come after a bookmark."""

import itertools
import struct
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from twin.monitor import SEAM_SAMPLES
from twin.readers import can_follow, read_more, read_pieces
from twin.service.following.bookmarks import Bookmark, tail_checksum
from twin.service.following.files import Look
from twin.signals import Recording
from twin.signals.names import find

PIECE_VALUES = 2**21
_TELLING_VALUES = 8


class OtherRecordingError(Exception):
    """The file does not begin with the bookmark's samples."""


class ShorterError(Exception):
    """The file ends before the bookmark."""


class ChangedError(Exception):
    """The file was replaced or rewritten while it was read."""


def _cut(recording: Recording, start: int, stop: int | None = None) -> Recording:
    channels = {name: values[start:stop] for name, values in recording.channels.items()}
    start_s = recording.start_s + start / (recording.rate_hz or np.inf)
    return replace(recording, channels=channels, start_s=start_s, rows=None)


class Reading:
    def __init__(
        self,
        path: Path,
        look: Look,
        rate_hz: float | None,
        conditions: Collection[str] = (),
        finished: bool = False,
    ) -> None:
        """Only in a `finished` text file does a last row without a line end count."""
        self.path, self.look, self._rate_hz, self._finished = path, look, rate_hz, finished
        self._conditions = conditions
        self._tail = tail_checksum(path, look.size)
        self._begun: Iterator[tuple[Recording, Any]] | None = None

    @cached_property
    def is_text(self) -> bool:
        return can_follow(self.path)

    @cached_property
    def start(self) -> Recording | None:
        """The first few samples."""
        pieces = self._pieces(None)
        if (first := next(pieces, None)) is None:
            return None
        self._begun = itertools.chain([first], pieces)
        return _cut(first[0], 0, SEAM_SAMPLES)

    @cached_property
    def opening(self) -> int:
        assert self.start
        if max(len(np.unique(values)) for values in self.start.channels.values()) < _TELLING_VALUES:
            return 0
        return 1 + self._checksum(self.start, zlib.crc32(struct.pack("<d", self.start.start_s)))

    def resumes(self, mark: Bookmark) -> bool:
        """Without reading again what was taken."""
        return mark.place is not None and mark.is_in(self.path)

    def extends(self, mark: Bookmark) -> bool:
        """By its bytes: more have been added to those that were read."""
        return self.look.size > mark.look.size and mark.is_in(self.path)

    def after(self, mark: Bookmark) -> Iterator[tuple[Recording | None, Bookmark]]:
        """Each new piece with the bookmark that follows it; at the end, one that says so."""
        taken, expected, is_longer = mark.samples, mark.checksum, self.extends(mark)
        if self.resumes(mark):
            seen, checksum, pieces = taken, expected, self._pieces(mark.place)
        else:
            seen, checksum, pieces, self._begun = 0, 0, self._begun or self._pieces(None), None
        mark = replace(mark, name=self.path.name, look=self.look, tail=self._tail, is_whole=False)
        for piece, place in pieces:
            if seen < taken:
                old, piece = _cut(piece, 0, taken - seen), _cut(piece, taken - seen)
                seen, checksum = seen + len(old), self._checksum(old, checksum)
                if seen < taken:
                    continue
                # A resampled file's samples change a little when more follow.
                if checksum != expected and not (old.logged_rates_hz and is_longer):
                    raise OtherRecordingError
            seen, checksum = seen + len(piece), self._checksum(piece, checksum)
            mark = replace(mark, samples=seen, checksum=checksum, place=place)
            if len(piece):
                yield piece, mark
        if seen < taken:
            raise ShorterError
        yield None, replace(mark, is_whole=True)

    def _checksum(self, recording: Recording, before: int) -> int:
        """Row by row and without the conditions, so that it does not depend on where pieces were cut."""
        held = {find(name, recording.channels, recording.units) for name in self._conditions}
        table = np.column_stack(
            [each for name, each in recording.channels.items() if name not in held] or [np.empty(0)]
        )
        return zlib.crc32(np.nan_to_num(table.astype(float), copy=False).tobytes(), before)

    def _pieces(self, place: Any) -> Iterator[tuple[Recording, Any]]:
        for piece in self._text(place) if self.is_text else self._closed():
            if self._has_changed():
                raise ChangedError
            yield piece

    def _has_changed(self) -> bool:
        if self.is_text:
            return tail_checksum(self.path, self.look.size) != self._tail
        return Look.at(self.path) != self.look

    def _text(self, place: Any) -> Iterator[tuple[Recording, Any]]:
        while True:
            piece, after = read_more(
                self.path, place, self._rate_hz, finished=self._finished, conditions=self._conditions
            )
            if piece is not None:
                yield piece, after
            elif after == place:
                return
            place = after

    def _closed(self) -> Iterator[tuple[Recording, None]]:
        for recording in read_pieces(self.path, self._rate_hz, conditions=self._conditions):
            step = max(PIECE_VALUES // len(recording.channels), SEAM_SAMPLES)
            for start in range(0, len(recording), step):
                yield _cut(recording, start, start + step), None
