"""Decides which file of a folder comes next, and when it may be read."""

import math
import secrets
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from twin.errors import InputError
from twin.models import Model
from twin.monitor import SEAM_SAMPLES
from twin.readers.for_model import rate_for
from twin.service.clock import Clock
from twin.service.following.bookmarks import Bookmark, Bookmarks
from twin.service.following.files import Listing
from twin.service.following.reading import ChangedError, OtherRecordingError, Reading, ShorterError
from twin.signals import Frame, Recording
from twin.sources.span import is_date
from twin.wire.limits import MAX_TIME_S

SETTLED_S = 2.0
"""A file that has not changed for so long may be closed."""
BROKEN_S = 10.0
SHORT_START_S = 120.0
"""How long a new file's first samples wait for enough others to tell if they carry on the last file's."""
FRAME_SAMPLES = 16_384
_TWO_LOGGERS = "; if two loggers share the folder, give the asset a pattern"


@dataclass(frozen=True)
class Batch:
    """What is stored in one transaction."""

    bookmarks: dict[int, bytes | None]
    frames: list[Frame] = field(default_factory=list)
    starts_file: bool = False
    seconds: float = 0.0
    """How much of the file has come at once."""
    complaint: str | None = None


def for_model(model: Model, piece: Recording) -> tuple[Recording, str | None]:
    """As a monitor takes it, and what it lacks."""
    if model.follows_flights:
        return model.select(piece), None
    channels = model.wiring.adapt(piece.channels, piece.units)
    lack = None
    needed = model.inputs + model.outputs
    if missing := ", ".join(name for name in needed if name not in channels):
        lack = f"{piece.source} lacks the model's {missing}; it has {', '.join(piece.channels)}"
        if channels.keys().isdisjoint(needed):
            raise InputError(lack)
    return replace(piece, channels=channels), lack


class Follower:
    def __init__(self, listing: Listing, marks: Bookmarks, model: Callable[[], Model], clock: Clock) -> None:
        self._files, self._marks, self._model, self._clock = listing, marks, model, clock
        self._complaint: str | None = None
        self.written_s = -math.inf
        """When a file that cannot be read until it is closed was last seen to grow."""

    def poll(self) -> Iterator[Batch]:
        """All that is new. The batches must be stored in order."""
        files, marks = self._files, self._marks
        try:
            listed = files.refresh(marks.current.name if marks.current else None)
        except InputError as error:
            yield from self._complain(str(error))
            return
        growing = self._growing()
        if growing and not marks.is_taken(growing, files[growing].look):
            yield from self._try(growing)
        if not listed:
            return
        if forgotten := marks.forget_vanished(files):
            yield Batch(dict.fromkeys(forgotten))
        waiting = [name for name in files.unread(marks.is_taken) if name != growing]
        for name in waiting:
            if growing and files[growing].quiet_s < SETTLED_S and not files[growing].is_reported:
                if files[name].age_s > SHORT_START_S and files[name].quiet_s < SETTLED_S:
                    yield from self._complain(f"{name} waits while {growing} grows{_TWO_LOGGERS}")
                return
            if files[name].age_s < SETTLED_S or not (yield from self._try(name, name != waiting[-1])):
                return
            growing = self._growing()

    def _growing(self) -> str | None:
        """The text file that the newest samples came from, under whatever name it has now."""
        if (mark := self._marks.current) and mark.place is not None:
            for name in self._files.names_of(mark.name, mark.look.inode):
                if self._files[name].look == mark.look or mark.is_in(self._path(name)):
                    return name
        return None

    def _path(self, name: str) -> Path:
        return self._files.folder / name

    def _open(self, name: str, finished: bool = False) -> Reading:
        path, model = self._path(name), self._model()
        return Reading(path, self._files[name].look, rate_for(model, path), model.condition_names, finished)

    def _try(self, name: str, has_successor: bool = False) -> Generator[Batch, None, bool]:
        """False if the files after this one must wait for it."""
        file = self._files[name]
        if not file.problem:
            try:
                done = yield from self._take(name, has_successor)
            except (ChangedError, FileNotFoundError):
                return False
            except Exception as error:  # A format's library may raise anything on a broken file.
                told = isinstance(error, InputError)
                file.fail(str(error) if told else f"{self._path(name)}: {error or type(error).__name__}")
            else:
                if done:
                    file.succeed()
                return done or file.is_reported
        if file.failing_s >= BROKEN_S and not file.is_reported:
            file.is_reported = True
            yield Batch({}, complaint=f"{file.problem}. It is left out until it changes")
        return file.is_reported

    def _take(self, name: str, has_successor: bool) -> Generator[Batch, None, bool]:
        file, reading = self._files[name], self._open(name)
        for mark in self._marks.suspects(reading.path, file.look):
            if reading.resumes(mark):
                yield from self._give(reading, mark)
                return True
        if not reading.is_text and file.quiet_s < SETTLED_S:
            file.succeed()
            self.written_s = self._clock.steady()
            return False
        if len(reading.start or ()) < SEAM_SAMPLES and reading.is_text:
            if file.quiet_s >= (SETTLED_S if has_successor else SHORT_START_S):
                reading = self._open(name, finished=True)
            elif not reading.start or file.age_s < SHORT_START_S:
                self.written_s = self._clock.steady() - file.quiet_s
                return False
        if not reading.start:
            raise InputError(f"{reading.path}: it holds no samples")
        for mark in self._marks.suspects(reading.path, file.look, reading.opening):
            if mark.opening in (0, reading.opening) or mark.samples < SEAM_SAMPLES or reading.extends(mark):
                try:
                    yield from self._give(reading, mark)
                    return True
                except OtherRecordingError:
                    pass
                except ShorterError:
                    if mark.opening == reading.opening != 0:
                        raise InputError(f"{reading.path}: it is the start of a file judged before") from None
        yield from self._give(reading, Bookmark(1 + secrets.randbits(62), reading.opening))
        return True

    def _give(self, reading: Reading, mark: Bookmark) -> Iterator[Batch]:
        stream_index, stream_s, given_s = mark.stream_index, mark.stream_s, 0.0
        for piece, after in reading.after(mark):
            frames, starts_file = [], False
            if piece is not None:
                model = self._model()
                piece, lack = for_model(model, piece)
                if lack:
                    yield from self._complain(lack)
                if starts_file := bool((last := self._marks.current) and last.key != mark.key):
                    if mark.samples:
                        yield from self._complain(f"{reading.path} grew after a later file{_TWO_LOGGERS}")
                    yield from self._finish_growing()
                    last = self._marks.current
                index, seconds = last.stream_index if last else 0, len(piece) / model.rate_hz
                if is_date(piece.start_s) and piece.start_s + seconds < MAX_TIME_S:
                    start_s = piece.start_s
                elif last and not starts_file:
                    start_s = last.stream_s
                else:
                    written_s = min(reading.look.written_ns / 1e9, self._clock.wall())
                    start_s = max(written_s - seconds, last.stream_s if last else 0.0)
                frames = [
                    replace(frame, time_s=start_s + (frame.index - index) / model.rate_hz)
                    for frame in piece.frames(FRAME_SAMPLES, index)
                ]
                stream_index, stream_s, given_s = index + len(piece), start_s + seconds, given_s + seconds
            after = replace(
                after, stream_index=stream_index, stream_s=stream_s, burst_s=given_s or mark.burst_s
            )
            self._marks.put(after)
            yield Batch({after.key: after.encode()}, frames, starts_file, given_s)

    def _finish_growing(self) -> Iterator[Batch]:
        """Another file has begun, so a last row without a line end will get none."""
        if (name := self._growing()) and (mark := self._marks.current) and not self._files[name].problem:
            try:
                yield from self._give(self._open(name, finished=True), mark)
            except (InputError, OSError, ChangedError, OtherRecordingError, ShorterError):
                yield from self._complain(f"{self._path(name)}: its last row cannot be read")

    def _complain(self, text: str) -> Iterator[Batch]:
        if text != self._complaint:
            self._complaint = text
            yield Batch({}, complaint=text)
