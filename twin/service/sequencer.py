"""Puts one publisher's frames in order, each sample once.

A frame is placed at a *position*: its index plus an offset that grows when the publisher restarts its
counter, so positions never go back. A frame ahead of its turn waits for the missing ones. A frame behind its
turn is a duplicate if it was seen before or lies on the stream's timeline. Any other is a *stray*: strays are
dropped if the stream goes on, and are a restarted counter if they go on instead.
"""

import bisect
import hashlib
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from twin.signals import Frame

REMEMBERED_FRAMES = 1024
MAX_HELD_FRAMES = 1024
MAX_HELD_VALUES = 2**22
STRAYS_TO_RESTART = 2
LATE_FRAMES_TO_RESTART = 16
"""So many with no other in between: it was the jump ahead that was wrong, and the stream is back here."""
LONGEST_GAP = 2**32
_KEPT_HOLES = _KEPT_OPENING = 8
_CLOCK_SLACK_S, _CLOCK_DRIFT = 1.0, 1e-3


class Mark(NamedTuple):
    """What identifies a frame as it was sent."""

    start: int
    samples: int
    digest: int

    @classmethod
    def of(cls, frame: Frame) -> "Mark":
        digest = hashlib.sha1(struct.pack("<qd", frame.index, frame.time_s or 0), usedforsecurity=False)
        for name in sorted(frame.channels):
            digest.update(np.ascontiguousarray(frame.channels[name], np.float32).data)
        return cls(frame.index, len(frame), int.from_bytes(digest.digest()[:8], signed=True))


class Held(NamedTuple):
    mark: Mark
    frame: Frame
    arrived_s: float


class Placed(NamedTuple):
    frame: Frame
    """Its index is its position."""
    mark: Mark
    lost_samples: int
    restarted: bool


@dataclass
class Sequence:
    """What a sequencer must keep across a restart of the monitor, besides its held and recent frames."""

    next_index: int | None = None
    offset: int = 0
    last_stamp: tuple[int, float] | None = None
    """Index and time of the last frame placed."""
    holes: list[tuple[int, int]] = field(default_factory=list)
    opening: list[tuple[int, int, int]] = field(default_factory=list)
    """The first marks of this count, by which a reboot shows on a device whose clock restarts too."""
    duplicates: int = 0
    late: int = 0


class Sequencer:
    def __init__(self, rate_hz: float, grid: int, state: Sequence, recent: Iterable[Mark] = ()) -> None:
        """Offsets are multiples of `grid`, so blocks fall where they would in a replay."""
        self.state, self._rate_hz, self._grid = state, rate_hz, grid
        self._recent = {mark.digest: (mark.start, mark.samples) for mark in recent}
        self._ahead: list[Held] = []
        self._strays: list[Held] = []
        self._in_order_s = -np.inf

    @property
    def held(self) -> list[Held]:
        return self._ahead + self._strays

    def offer(self, frame: Frame, now_s: float) -> list[Placed]:
        """The frames whose turn has come."""
        state, piece = self.state, Held(Mark.of(frame), frame, now_s)
        if piece.mark.digest in self._recent or any(piece.mark == other.mark for other in self.held):
            state.duplicates += 1
            return []
        if state.next_index is None:
            return [self._begin(piece)]
        if frame.index < state.next_index and not self._repeats_the_stream(piece):
            self._strays.append(piece)
            foreign = [stray for stray in self._strays if not self._is_late(stray.frame)]
            if len(foreign) >= STRAYS_TO_RESTART:
                return self._restart(foreign)
            return self._restart(self._strays) if len(self._strays) >= LATE_FRAMES_TO_RESTART else []
        if frame.index <= state.next_index < frame.index + len(frame):
            self._in_order_s = now_s
        bisect.insort(self._ahead, piece, key=lambda held: held.mark)
        return self._release(give_up_before_s=-np.inf)

    def give_up(self, before_s: float) -> list[Placed]:
        """Stop waiting for what has been missing since before that time."""
        if self._in_order_s > before_s:
            return []
        newer = [stray for stray in self._strays if self._is_newer(stray.frame)]
        if newer and newer[0].arrived_s <= before_s:
            return self._restart(newer)
        return self._release(before_s)

    def _repeats_the_stream(self, piece: Held) -> bool:
        frame, state = piece.frame, self.state
        if self._is_late(frame):
            return False
        for start, samples, digest in state.opening:
            if (start, samples) == piece.mark[:2]:
                return digest == piece.mark.digest
        if piece.mark[:2] in self._recent.values():
            return False
        if frame.time_s is None or state.last_stamp is None:
            return frame.index + len(frame) > (state.next_index or 0)
        distance_s = (frame.index - state.last_stamp[0]) / self._rate_hz
        error_s = frame.time_s - state.last_stamp[1] - distance_s
        return abs(error_s) <= _CLOCK_SLACK_S + _CLOCK_DRIFT * abs(distance_s)

    def _is_newer(self, frame: Frame) -> bool:
        stamp = self.state.last_stamp
        return frame.time_s is not None and stamp is not None and frame.time_s > stamp[1]

    def _is_late(self, frame: Frame) -> bool:
        in_a_hole = any(start <= frame.index < stop for start, stop in self.state.holes)
        return in_a_hole and not self._is_newer(frame)

    def _release(self, give_up_before_s: float) -> list[Placed]:
        placed = []
        while self._ahead and (
            self._ahead[0].mark.start <= (self.state.next_index or 0)
            or len(self._ahead) > MAX_HELD_FRAMES
            or sum(held.mark.samples * len(held.frame.channels) for held in self._ahead) > MAX_HELD_VALUES
            or any(held.arrived_s <= give_up_before_s for held in self._ahead)
        ):
            piece = self._ahead.pop(0)
            if piece.mark.start + piece.mark.samples <= (self.state.next_index or 0):
                self.state.duplicates += 1
            else:
                placed.append(self._place(piece))
                # Frames from before a hole that was just given up are not a sign that the stream goes on.
                if not placed[-1].lost_samples and piece.arrived_s >= self._last_stray_s():
                    self.state.late += len(self._strays)
                    self._strays = []
        return placed

    def _last_stray_s(self) -> float:
        return self._strays[-1].arrived_s if self._strays else -np.inf

    def _restart(self, pieces: list[Held]) -> list[Placed]:
        self.state.late += len(self._strays) - len(pieces)
        self._strays = []
        placed = self._release(give_up_before_s=np.inf)
        first, *self._ahead = sorted(pieces, key=lambda held: held.mark)
        return [*placed, self._begin(first), *self._release(give_up_before_s=-np.inf)]

    def _begin(self, piece: Held) -> Placed:
        state, restarted = self.state, self.state.next_index is not None
        if restarted:
            self._skip_to(piece.mark.start)
        self._recent = dict.fromkeys(self._recent, (-1, 0))  # Their indices belong to the old count.
        state.next_index, state.holes, state.opening = piece.mark.start, [(0, piece.mark.start)], []
        return self._place(piece)._replace(restarted=restarted)

    def _skip_to(self, index: int) -> None:
        """Place that index just after a short gap, so that no window spans the break."""
        earliest = (self.state.next_index or 0) + self.state.offset + self._grid
        self.state.offset = -((index - earliest) // self._grid) * self._grid

    def _place(self, piece: Held) -> Placed:
        state, frame, mark = self.state, piece.frame, piece.mark
        expected = state.next_index or 0
        lost, repeated = max(frame.index - expected, 0), max(expected - frame.index, 0)
        if lost:
            state.holes = [*state.holes, (expected, frame.index)][-_KEPT_HOLES:]
        if lost > LONGEST_GAP:
            self._skip_to(frame.index)
        if len(state.opening) < _KEPT_OPENING:
            state.opening.append((mark.start, mark.samples, mark.digest))
        self._recent[mark.digest] = (mark.start, mark.samples)
        if len(self._recent) > REMEMBERED_FRAMES:
            del self._recent[next(iter(self._recent))]
        state.next_index = frame.index + len(frame)
        state.last_stamp = None if frame.time_s is None else (frame.index, frame.time_s)
        fresh = Frame(
            frame.index + repeated + state.offset,
            {name: values[repeated:] for name, values in frame.channels.items()},
            None if frame.time_s is None else frame.time_s + repeated / self._rate_hz,
        )
        return Placed(fresh, mark, lost, restarted=False)
