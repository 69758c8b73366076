"""Puts one publisher's frames in order, each sample once.

A frame is placed at a *position*: its index plus an offset that grows when the publisher restarts its
counter, so positions never go back. A frame ahead of its turn waits for the missing ones. A frame behind its
turn is a duplicate if it was seen before or lies on the stream's timeline. Any other is a *stray*: strays are
dropped if the stream goes on, and are a restarted counter if they go on instead.
"""

import bisect
import math
from collections.abc import Collection, Iterable
from operator import attrgetter

from twin.service.samples.sequence import Held, Mark, Placed, Recent, Sequence
from twin.signals import Frame

MAX_HELD_FRAMES = 1024
MAX_HELD_VALUES = 2**22
STRAYS_TO_RESTART = 2
LATE_FRAMES_TO_RESTART = 16
"""So many with no other in between: it was the jump ahead that was wrong, and the stream is back here."""
LONGEST_GAP = 2**32
_KEPT_HOLES = _KEPT_OPENING = 8
_CLOCK_SLACK_S, _CLOCK_DRIFT = 1.0, 1e-3
_mark_of = attrgetter("mark")


class Sequencer:
    def __init__(
        self,
        rate_hz: float,
        grid: int,
        state: Sequence,
        recent: Iterable[Mark] = (),
        slow: Collection[str] = (),
    ) -> None:
        """Offsets are multiples of `grid`, so blocks fall where they would in a replay.

        The `slow` channels may have been filled in, so they do not tell a repeated frame from a new one.
        """
        self._slow = slow
        self.state, self._rate_hz, self._grid = state, rate_hz, grid
        self._recent = Recent(recent)
        self._ahead: list[Held] = []
        self._ahead_values = 0
        self._strays: list[Held] = []
        self._in_order_s = -math.inf

    @property
    def held(self) -> list[Held]:
        return self._ahead + self._strays

    def offer(self, frame: Frame, now_s: float) -> list[Placed]:
        """The frames whose turn has come."""
        state, piece = self.state, Held(Mark.of(frame, self._slow), frame, now_s)
        is_holding = bool(self._ahead or self._strays)
        if self._was_placed(piece) or (is_holding and self._is_held(piece.mark)):
            state.duplicates += 1
            return []
        if state.next_index is None:
            return [self._begin(piece)]
        if frame.index == state.next_index and not is_holding:
            self._in_order_s = now_s
            return [self._place(piece)]
        if frame.index < state.next_index and not self._repeats_the_stream(piece):
            self._strays.append(piece)
            foreign = [stray for stray in self._strays if not self._is_late(stray.frame)]
            if len(foreign) >= STRAYS_TO_RESTART:
                return self._restart(foreign)
            return self._restart(self._strays) if len(self._strays) >= LATE_FRAMES_TO_RESTART else []
        if frame.index <= state.next_index < frame.index + len(frame):
            self._in_order_s = now_s
        self._queue(piece)
        return self._release()

    def follow(self, frame: Frame, now_s: float) -> list[Placed]:
        """For frames that are in order already: a hole is a gap, and a lower index a new count."""
        placed, piece = self._release(through_index=math.inf), Held(Mark.of(frame, self._slow), frame, now_s)
        goes_on = self.state.next_index is not None and frame.index >= self.state.next_index
        return [*placed, self._place(piece) if goes_on else self._begin(piece)]

    def give_up(self, before_s: float) -> list[Placed]:
        """Stop waiting for what has been missing since before that time."""
        if self._in_order_s > before_s:
            return []
        newer = [stray for stray in self._strays if self._is_newer(stray.frame)]
        if newer and newer[0].arrived_s <= before_s:
            return self._restart(newer)
        overdue = [held.mark.start for held in self._ahead if held.arrived_s <= before_s]
        return self._release(through_index=max(overdue, default=-1))

    def _was_placed(self, piece: Held) -> bool:
        mark, is_behind = piece.mark, piece.mark.start < (self.state.next_index or 0)
        return self._recent.holds(mark) or (
            is_behind and self._recent.holds(mark.as_formerly(piece.frame, self._slow))
        )

    def _is_held(self, mark: Mark) -> bool:
        place = bisect.bisect_left(self._ahead, mark, key=_mark_of)
        return mark in map(_mark_of, self._ahead[place : place + 1] + self._strays)

    def _queue(self, piece: Held) -> None:
        bisect.insort(self._ahead, piece, key=_mark_of)
        self._ahead_values += piece.values

    def _repeats_the_stream(self, piece: Held) -> bool:
        frame, state = piece.frame, self.state
        if self._is_late(frame):
            return False
        for start, samples, digest in state.opening:
            if (start, samples) == piece.mark[:2]:
                return digest == piece.mark.digest
        if self._recent.holds_the_place_of(piece.mark):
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

    def _release(self, through_index: float = -1) -> list[Placed]:
        placed = []
        while self._ahead and (
            self._ahead[0].mark.start <= max(self.state.next_index or 0, through_index)
            or len(self._ahead) > MAX_HELD_FRAMES
            or self._ahead_values > MAX_HELD_VALUES
        ):
            piece = self._ahead.pop(0)
            self._ahead_values -= piece.values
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
        return self._strays[-1].arrived_s if self._strays else -math.inf

    def _restart(self, pieces: list[Held]) -> list[Placed]:
        self.state.late += len(self._strays) - len(pieces)
        self._strays = []
        placed = self._release(through_index=math.inf)
        first, *others = sorted(pieces, key=_mark_of)
        for piece in others:
            self._queue(piece)
        return [*placed, self._begin(first), *self._release()]

    def _begin(self, piece: Held) -> Placed:
        state, restarted = self.state, self.state.next_index is not None
        if restarted:
            self._skip_to(piece.mark.start)
        self._recent.forget_places()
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
        self._recent.add(mark)
        state.next_index = mark.start + mark.samples
        state.last_stamp = None if frame.time_s is None else (frame.index, frame.time_s)
        if repeated:
            channels = {name: values[repeated:] for name, values in frame.channels.items()}
            time_s = None if frame.time_s is None else frame.time_s + repeated / self._rate_hz
            frame = Frame(expected, channels, time_s)
        if state.offset:
            frame = Frame(frame.index + state.offset, frame.channels, frame.time_s)
        return Placed(frame, mark, lost, False)
