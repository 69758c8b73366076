"""Joins readings into frames, each sample once and in order, whichever topics they come on and when.

A reading is placed by its counter, else by its time, else after the last of its channels. Samples leave when
every live track has them, or when they have waited too long; a track that kept them waiting is then
*stopped*, and not waited for until it is heard again.
"""

import math
from collections import Counter, deque
from collections.abc import Callable

from twin.errors import InputError
from twin.signals import Frame
from twin.wire.limits import MAX_INDEX, MAX_WAITING_VALUES
from twin.wire.reading import Complain, Reading
from twin.wire.ruler import Ruler, survey
from twin.wire.times import EARLIEST_UNIX_S
from twin.wire.tracks import Piece, Track, tables
from twin.wire.turns import Turns

PATIENCE_MESSAGES = 4
"""A reading waits this many times its own length before its waiting begins to count."""
STRAYS_TO_RESTART, LATE_STRAYS_TO_RESTART = 2, 16
CLOCK_RESET_S = 60.0
PAUSE_S = 30.0
"""Samples with neither counter nor time are not joined across so long a silence."""
_SURVEYED_READINGS = 4096
_DUE_STEP_S = 0.05


class Aligner:
    def __init__(self, rate_hz: float | None, expected: set[str] | None, complain: Complain) -> None:
        """The first frame waits for the `expected` lanes, or with None for any that may come."""
        self.rate_hz, self._expected, self._complain = rate_hz, expected, complain
        self.shown: Callable[[str], str] = str
        self.counts: Counter[str] = Counter()
        """Of readings that were "duplicates", "late" or "rejected"."""
        self._ready: list[Frame] = []
        self._said_unnumbered = False
        self._begin()

    def _begin(self) -> None:
        self.tracks: list[Track] = []
        self.done: int | None = None
        self.latest: tuple[int, int] | None = None
        """Where the last reading that went on starts and stops."""
        self.ruler: Ruler | None = None
        self.surveyed: list[Piece] = []
        self.dues: deque[list[float]] = deque()
        """Pairs of a time and the index up to which samples have been waiting since then."""
        self._track_of: dict[tuple[str, ...], Track] = {}
        self._turns = Turns()

    @property
    def is_used(self) -> bool:
        return bool(self.tracks or self.surveyed or self._ready)

    @property
    def is_waiting(self) -> bool:
        return bool(self.surveyed or self._ready) or any(each.runs or each.strays for each in self.tracks)

    def add(self, lanes: tuple[str, ...], reading: Reading, now_s: float, seen: Callable[[], bool]) -> None:
        """`seen` tells whether the very same message has come before."""
        allowance_s = PATIENCE_MESSAGES * reading.samples / self.rate_hz if self.rate_hz else 0.0
        piece = Piece(lanes, reading, now_s + allowance_s)
        if reading.counter is None and not self.ruler and (reading.time_s is not None or self.surveyed):
            self.surveyed.append(piece)
            if len(self.surveyed) >= _SURVEYED_READINGS:
                self._end_survey(hurried=True, last_chance=True)
        else:
            self._place(piece, seen)

    def frames(self, before_s: float, least: int = 1) -> list[Frame]:
        """Those that are complete, if they have `least` samples, and those that waited since before then."""
        if self.surveyed and self.surveyed[0].due_s <= before_s:
            self._end_survey(hurried=self.surveyed[-1].due_s <= before_s, last_chance=before_s == math.inf)
        waiting = sum(len(run.values) for track in self.tracks for run in track.runs)
        waiting += sum(len(stray.reading.values) for track in self.tracks for stray in track.strays)
        full = waiting > MAX_WAITING_VALUES
        if any(self._has_restarted(t) and (full or t.strays[0].due_s <= before_s) for t in self.tracks):
            self.restart()
        self._release(before_s, least)
        if full and sum(len(run.values) for track in self.tracks for run in track.runs) > MAX_WAITING_VALUES:
            self._complain("wait", f"over {MAX_WAITING_VALUES:,} values, the limit, wait for other channels")
            self._release(math.inf)
        ready, self._ready = self._ready, []
        return ready

    def restart(self) -> None:
        """What comes next begins a new count."""
        self._release(math.inf, quietly=True)
        strays = [stray for track in self.tracks for stray in track.strays]
        self._begin()
        for lanes, reading, due_s in strays:
            self.add(lanes, reading, due_s, bool)

    def _end_survey(self, hurried: bool, last_chance: bool) -> None:
        pieces = self.surveyed
        stamped = [piece for piece in pieces if piece.reading.time_s is not None]
        samples: Counter[str] = Counter()
        for piece in stamped:
            samples[max(piece.lanes)] += piece.reading.samples
        ((lane, _),) = samples.most_common(1)
        try:
            ruler = survey([piece.reading for piece in stamped if lane in piece.lanes], self.rate_hz, hurried)
            if not ruler and last_chance:
                raise InputError("its time stamps are too few or too coarse to give a rate; set rate_hz")
        except InputError as error:
            self.counts["rejected"] += len(pieces)
            self._complain("rate", f"{error}. These samples are not used")
            self.surveyed = []
            return
        if not ruler:
            return
        if self.tracks:
            self.restart()
        if ruler.coarse and all((piece.reading.time_s or 0) % 1 == 0 for piece in stamped):
            self._complain(
                "clock",
                f"the publisher's clock is too coarse: it stamps {ruler.rate_hz:g} Hz samples in whole "
                "seconds, so they are counted, and short gaps cannot be detected. With Telegraf, set "
                "json_timestamp_units",
            )
        ruler.origin_s = min(piece.reading.time_s or 0.0 for piece in stamped)
        self.ruler, self.surveyed = ruler, []
        if len(stamped) == len(pieces):
            pieces.sort(key=lambda piece: piece.reading.time_s or 0.0)
        for piece in pieces:
            self._place(piece, lambda: True)

    def _place(self, piece: Piece, seen: Callable[[], bool]) -> None:
        lanes, reading, due_s = piece
        track = self._track_of.get(lanes) or self._track(lanes)
        samples, time_s, ruler = len(reading.values) // len(lanes), reading.time_s, self.ruler
        if reading.counter is not None and not ruler:
            start = reading.counter
        elif time_s is None or not ruler:
            if (
                track.next is not None
                and not ruler
                and due_s - track.due_s > PAUSE_S
                and self._all_quiet(due_s)
            ):
                self.restart()
                track = self._track(lanes)
            start = self._by_arrival(track)
        elif track.next is None:
            start = round(ruler.position(time_s))
        else:
            onward = time_s > track.last_s or (time_s == track.last_s and (ruler.coarse or not seen()))
            start = track.next + ruler.skipped(time_s, track.next, samples, onward)
        stop = start + samples
        if stop > MAX_INDEX:
            raise InputError("its time is too far from that of the messages before")
        if track.next is None or stop > track.next:
            track.go_on(start, stop)
            self.latest = start, stop
            track.last_s, track.due_s, track.stopped = time_s or track.last_s, due_s, False
            if track.strays:
                self.counts["late"] += len(track.strays)
                track.strays = []
        elif (hole := track.hole_at(start, stop)) and (self.done is None or stop > self.done):
            track.fill(hole, start, stop)
        else:
            self._behind(track, piece, seen(), is_late=bool(hole))
            return
        if stop <= (self.done or 0):
            self.counts["late"] += 1
            self._complain(
                "late",
                f"{self._names(track)} came {(self.done or 0) - start:,} samples behind the other channels, "
                "too late to join them; if it always does, raise mqtt.reorder_s",
            )
            return
        track.put(start, stop, lanes, reading)
        if self.dues and due_s - self.dues[-1][0] < _DUE_STEP_S:
            self.dues[-1][1] = max(self.dues[-1][1], stop)
        else:
            self.dues.append([due_s, stop])

    def _all_quiet(self, now_s: float) -> bool:
        return all(now_s - track.due_s > PAUSE_S for track in self.tracks)

    def _by_arrival(self, track: Track) -> int:
        if not (self._said_unnumbered or self.ruler):
            self._said_unnumbered = True
            self._complain("count", "samples have no counter and no usable time, so gaps cannot be detected")
        if len(self.tracks) == 1:
            return track.next or 0
        return max(self._turns.place(self.tracks, track, begun=self.done is not None), self.done or 0)

    def _behind(self, track: Track, piece: Piece, seen: bool, is_late: bool) -> None:
        time_s = piece.reading.time_s or 0.0
        resent = self.ruler and EARLIEST_UNIX_S < time_s > track.last_s - CLOCK_RESET_S
        if seen or (resent and not is_late):
            self.counts["duplicates"] += 1
            return
        track.strays.append(piece)
        track.late_strays = (track.late_strays if len(track.strays) > 1 else 0) + is_late
        if all(map(self._has_restarted, (each for each in self.tracks if not each.stopped or each is track))):
            self.restart()

    def _has_restarted(self, track: Track) -> bool:
        """After many late ones, it was the jump ahead that was wrong."""
        strays = len(track.strays)
        return strays >= STRAYS_TO_RESTART + track.late_strays or strays >= LATE_STRAYS_TO_RESTART

    def _track(self, lanes: tuple[str, ...]) -> Track:
        named = [lane for lane in lanes if lane]
        if not (track := next((each for each in self.tracks if set(each.lanes).intersection(named)), None)):
            self.tracks.append(track := Track([]))
        known = {lane for each in self.tracks for lane in each.lanes}
        track.lanes += [lane for lane in named if lane not in known]
        if len(self._track_of) >= _SURVEYED_READINGS:
            self._track_of.clear()
        self._track_of[lanes] = track
        return track

    def _names(self, track: Track) -> str:
        return ", ".join(map(self.shown, track.lanes[:8]))

    def _release(self, before_s: float, least: int = 1, quietly: bool = False) -> None:
        if not (starts := [track.runs[0].start for track in self.tracks if track.runs]):
            self.dues.clear()
            return
        start = overdue = min(starts) if self.done is None else self.done
        while self.dues and self.dues[0][0] <= before_s:
            overdue = max(overdue, int(self.dues.popleft()[1]))
        lanes = [lane for track in self.tracks for lane in track.lanes]
        if self.done is None and overdue == start and not (self._expected and self._expected <= set(lanes)):
            return
        for track in self.tracks:
            if (track.next or 0) < overdue and track.due_s <= before_s and not (track.stopped or quietly):
                track.stopped = True
                if before_s < math.inf or self._expected:
                    self._complain("stopped", f"{self._names(track)} has stopped; the other channels go on")
        stop = min((track.reach(overdue) for track in self.tracks if not track.stopped), default=overdue)
        if overdue == start and stop - start < least:
            return
        rate_hz = self.ruler.rate_hz if self.ruler else self.rate_hz
        runs = [run for track in self.tracks for run in track.take_before(stop, rate_hz)]
        for first, table in tables(runs, lanes):
            if (skip := max(start - first.start, 0)) < table.shape[1]:
                index, time_s = first.start + skip, None if skip else first.time_s
                time_s = self.ruler.time_of(index) if self.ruler else time_s
                time_s = time_s if time_s and time_s > EARLIEST_UNIX_S else None
                self._ready.append(Frame(index, dict(zip(lanes, table[:, skip:], strict=True)), time_s))
        self.done = stop
