"""Puts rows on an even grid by their time stamps, a piece at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from twin.errors import InputError
from twin.readers.clock import Grid, find_grid, roundest_rate
from twin.readers.table import MAX_VALUES, warn
from twin.readers.timeline import Timeline
from twin.signals import Floats, Integers, Mask, Recording
from twin.signals.recording import RATE_TOLERANCE

LARGEST_STAMP = 1e30
EARLIEST_DATE_S = 1e8
MAX_GAP_VALUES = 50_000_000
"""Gaps may hold this many values over all channels, or as many as the file has."""
REMEMBERED_STAMPS = 1 << 14


def is_newest_first(stamps: Floats) -> bool:
    start = stamps[:REMEMBERED_STAMPS]
    if np.any(start[1:] > start[:-1]):
        return False
    stamps = stamps[np.abs(stamps) < LARGEST_STAMP]
    return bool(len(stamps) > 2 and stamps[0] > stamps[-1] and np.all(stamps[1:] <= stamps[:-1]))


@dataclass
class _Dropped:
    count: int = 0
    first_row: int = 0

    def add(self, rows: Integers) -> None:
        if len(rows) and not self.count:
            self.first_row = int(rows[0]) + 1
        self.count += len(rows)


class Placer:
    """The first piece settles the rate. Later ones are fitted together with the last stamps before them."""

    def __init__(
        self, blank: Recording, timeline: Timeline | None, rate_hz: float | None, piece_values: int | None
    ) -> None:
        self._blank, self._timeline, self._asked_hz, self._piece_values = (
            blank,
            timeline,
            rate_hz,
            piece_values,
        )
        self._grid: Grid | None = None
        self._before: Floats = np.empty(0)
        self._last: dict[str, float] = {}
        self._rows = self._samples = self._missing = self._gaps = 0
        self._untimed, self._repeated = _Dropped(), _Dropped()

    def place(self, channels: dict[str, Floats], stamps: Floats | None) -> Iterator[Recording]:
        if stamps is None:
            yield self._piece(channels, None)
            return
        count, turned = len(stamps), False
        every = np.concatenate([self._before, stamps]) if len(self._before) else stamps
        if not (count and np.all(every[1:] > every[:-1]) and np.abs(every[[0, -1]]).max() < LARGEST_STAMP):
            kept = self._usable_rows(stamps, channels)
            channels, stamps = {name: values[kept] for name, values in channels.items()}, stamps[kept]
            if turned := not self._samples and is_newest_first(stamps):
                channels, stamps = (
                    {name: values[::-1].copy() for name, values in channels.items()},
                    stamps[::-1],
                )
            every = np.concatenate([self._before, stamps])
            self._check_order(every, kept)
        self._rows += count
        if not len(stamps):
            return
        rows = self._places(every)
        self._before = every[-REMEMBERED_STAMPS:].copy()
        self._last = {name: values[-1] for name, values in channels.items()}
        if rows is None and not turned:
            yield self._piece(channels, None)
            return
        for piece in self._spread(channels, np.arange(len(stamps)) if rows is None else rows, turned):
            yield replace(piece, rows=piece.rows[::-1]) if turned and piece.rows is not None else piece

    def report(self) -> None:
        if not self._samples:
            raise InputError("its time column is empty")
        for dropped, what in ((self._untimed, "rows without a time"), (self._repeated, "repeated rows")):
            if dropped.count:
                warn(f"left out {dropped.count:,} {what}, the first being data row {dropped.first_row:,}")
        if missing := self._missing:
            share = f"{missing:,} of {self._samples:,} samples ({missing / self._samples:.1%})"
            warn(f"{share} are missing, in {self._gaps:,} gap(s)")

    def _piece(self, channels: dict[str, Floats], rows: Integers | None) -> Recording:
        found_hz, asked_hz = self._blank.rate_hz, self._asked_hz
        is_asked = asked_hz and abs((found_hz or asked_hz) / asked_hz - 1) <= RATE_TOLERANCE
        rate_hz = float(asked_hz) if asked_hz and is_asked else found_hz
        start_s = self._blank.start_s + (self._samples / rate_hz if rate_hz else 0.0)
        piece = replace(self._blank, channels=channels, rate_hz=rate_hz, start_s=start_s, rows=rows)
        self._samples += len(piece)
        return piece

    def _usable_rows(self, stamps: Floats, channels: dict[str, Floats]) -> Mask:
        """Not those without a time, nor exact repeats of the row before."""
        kept = np.abs(stamps) < LARGEST_STAMP
        lost = np.flatnonzero(~kept)
        lost = lost[np.any([np.isfinite(values[lost]) for values in channels.values()], axis=0)]
        self._untimed.add(self._rows + lost)
        tied = np.flatnonzero(stamps == np.append(self._before[-1] if self._last else np.nan, stamps[:-1]))
        same = (
            np.array_equal(
                values[tied], np.where(tied, values[tied - 1], self._last.get(name, 0)), equal_nan=True
            )
            for name, values in channels.items()
        )
        if len(tied) and all(same):
            self._repeated.add(self._rows + tied)
            kept[tied] = False
        return kept

    def _check_order(self, stamps: Floats, kept: Mask) -> None:
        if len(fallen := np.flatnonzero(stamps[1:] < stamps[:-1])):
            at = fallen[0] + 1
            row = self._rows + np.flatnonzero(kept)[at - len(self._before)] + 1
            raise InputError(
                f"time goes backwards in data row {row:,}, from {stamps[at - 1]:.15g} "
                f"to {stamps[at]:.15g}. Sort the rows, or split the file there"
            )

    def _places(self, stamps: Floats) -> Integers | None:
        """Where the new stamps fall, counted from the next sample; None if they simply follow."""
        assert self._timeline is not None
        first, unit_s, rate_hz = self._grid, self._timeline.unit_s, self._asked_hz
        if first is not None:
            grid = find_grid(stamps, first.step)
            if abs(grid.step / first.step - 1) > 0.01 + grid.doubt + first.doubt:
                raise InputError(f"its sample rate changes before data row {self._rows:,}; split it there")
            known = len(self._before)
            if grid.rows is None or grid.rows[-1] - grid.rows[known - 1] == len(stamps) - known:
                return None
            return np.asarray(grid.rows[known:] - grid.rows[known - 1] - 1)
        found_hz, rows = self._blank.rate_hz, None
        if len(stamps) > 1:
            grid = find_grid(stamps, 1 / (rate_hz * unit_s) if rate_hz and unit_s else None)
            self._grid, rows = replace(grid, rows=None), grid.rows
            if unit_s is not None:
                found_hz, unit_s = _rate(grid, unit_s, self._timeline.unit_is_stated, rate_hz or found_hz)
        start_s = float(stamps[0]) * (unit_s or 0.0)
        start_s += self._blank.start_s * (start_s < EARLIEST_DATE_S)
        self._blank = replace(self._blank, rate_hz=found_hz, start_s=start_s)
        return rows

    def _spread(self, channels: dict[str, Floats], rows: Integers, whole: bool) -> Iterator[Recording]:
        samples, strides = int(rows[-1]) + 1, np.diff(rows, prepend=-1)
        self._missing += samples - len(rows)
        self._gaps += int(np.count_nonzero(strides > 1))
        allowed = MAX_VALUES if self._samples else MAX_GAP_VALUES
        if self._missing > max(self._rows, allowed // len(channels)):
            row = self._rows - len(rows) + strides.argmax() + 1
            raise InputError(
                f"its time jumps by {strides.max():,} samples in data row {row:,}, "
                "and its gaps are too long to fill. Split the file there"
            )
        length = samples
        if self._piece_values and not whole:
            length = 2 * max(len(rows), self._piece_values // len(channels))
        for first in range(0, samples, length):
            inside = slice(*np.searchsorted(rows, [first, first + length]))
            places, spread = rows[inside] - first, {}
            for name, values in channels.items():
                spread[name] = np.full(min(length, samples - first), np.nan)
                spread[name][places] = values[inside]
            yield self._piece(spread, places)


def _rate(grid: Grid, unit_s: float, unit_is_stated: bool, expected_hz: float | None) -> tuple[float, float]:
    """The rate, and the stamps' unit in s: where the file names none, the expected rate may settle it."""
    if expected_hz is not None:
        for candidate_s in [unit_s] if unit_is_stated else [unit_s, 1e-3, 1e-6, 1e-9]:
            if abs(grid.step * candidate_s * expected_hz - 1) <= max(grid.doubt, RATE_TOLERANCE):
                return expected_hz, candidate_s
    return roundest_rate(1 / (grid.step * unit_s), grid.doubt), unit_s
