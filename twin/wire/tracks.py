"""Samples that wait for their partners, and the frames that they make."""

import bisect
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from twin.signals import Floats
from twin.wire.reading import Reading

_KEPT_HOLES = 16
_start_of = attrgetter("start")


class Piece(NamedTuple):
    lanes: tuple[str, ...]
    """The channel of each of the reading's keys, or "" for none."""
    reading: Reading
    due_s: float
    """From then on it counts as waiting."""


@dataclass
class Run:
    start: int
    stop: int
    lanes: tuple[str, ...]
    values: "array[float]"
    """Sample after sample."""
    time_s: float | None


@dataclass
class Track:
    """Channels that come in the same messages, and so are numbered together."""

    lanes: list[str]
    next: int | None = None
    samples: int = 1
    """In its latest reading."""
    last_s: float = -1.0
    """The latest time stamp."""
    stopped: bool = False
    holes: list[tuple[int, int]] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    strays: list[Piece] = field(default_factory=list)
    """Readings from behind the stream: late ones, or the first of a new count."""
    late_strays: int = 0
    due_s: float = 0.0

    def put(self, start: int, stop: int, lanes: tuple[str, ...], reading: Reading) -> None:
        last = self.runs[-1] if self.runs else None
        if not (last and last.stop == start and stop - start == 1 and last.lanes == lanes):
            last = Run(start, start, lanes, array("d"), reading.time_s)
            bisect.insort(self.runs, last, key=_start_of)
        last.stop = stop
        if isinstance(values := reading.values, np.ndarray):
            last.values.frombytes(values.astype(np.float64).tobytes())
        else:
            last.values.extend(values)

    def go_on(self, start: int, stop: int) -> None:
        if self.next is not None and start > self.next:
            self.holes = [*self.holes, (self.next, start)][-_KEPT_HOLES:]
        self.next, self.samples = stop, stop - start

    def hole_at(self, start: int, stop: int) -> tuple[int, int] | None:
        return next((hole for hole in self.holes if hole[0] <= start and stop <= hole[1]), None)

    def fill(self, hole: tuple[int, int], start: int, stop: int) -> None:
        place = self.holes.index(hole)
        self.holes[place : place + 1] = [(a, b) for a, b in ((hole[0], start), (stop, hole[1])) if a < b]

    def reach(self, index: int) -> int:
        """How far its samples go from there without a hole."""
        for run in self.runs:
            if run.start > index:
                break
            index = max(index, run.stop)
        return index

    def take_before(self, index: int, rate_hz: float | None) -> list[Run]:
        count = bisect.bisect_left(self.runs, index, key=_start_of)
        taken, self.runs = self.runs[:count], self.runs[count:]
        for run in reversed(taken):
            if run.stop > index:
                cut = (index - run.start) * len(run.lanes)
                time_s = run.time_s + (index - run.start) / rate_hz if run.time_s and rate_hz else None
                self.runs.insert(0, Run(index, run.stop, run.lanes, run.values[cut:], time_s))
                run.stop, run.values = index, run.values[:cut]
        return taken


def tables(runs: list[Run], lanes: Sequence[str]) -> Iterator[tuple[Run, Floats]]:
    """For each stretch with samples of any lane: its first run, and (lanes, samples) with NaN for none."""
    row_of = {lane: row for row, lane in enumerate(lanes)}
    stretches: list[list[Run]] = []
    stops: list[int] = []
    for run in sorted(runs, key=_start_of):
        if not stops or run.start > stops[-1]:
            stretches.append([])
            stops.append(run.stop)
        stretches[-1].append(run)
        stops[-1] = max(stops[-1], run.stop)
    for stretch, stop in zip(stretches, stops, strict=True):
        start = stretch[0].start
        table = np.full((len(lanes), stop - start), np.nan)
        for run in stretch:
            columns = np.frombuffer(run.values).reshape(-1, len(run.lanes)).T
            for lane, values in zip(run.lanes, columns, strict=True):
                if lane:
                    table[row_of[lane], run.start - start : run.stop - start] = values
        yield stretch[0], table
