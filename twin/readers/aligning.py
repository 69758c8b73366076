"""Channels with clocks of their own, onto one grid."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from twin.errors import InputError
from twin.readers.assemble import check_rate_is
from twin.readers.placing import EARLIEST_DATE_S
from twin.readers.table import CUT_SHORT, warn
from twin.signals import Floats, Recording
from twin.signals.resampling import FILTER_REACH, MOST_SAMPLES, Series

SLOW_RATIO = 10
"""A channel that is more than this much slower than the fastest is a trend, such as a temperature."""


class _Feed:
    """The samples of one clock that lie around the stretch being made."""

    def __init__(self, first: Recording, rest: Iterator[Recording], rate_hz: float, offset_s: float) -> None:
        self.rate_hz, self.offset_s, self.end_s = rate_hz, offset_s, math.inf
        self._rest, self._channels, self._first, self._stop = rest, dict(first.channels), 0, len(first)
        self._needed = 0

    def fill(self, from_s: float, to_s: float, grid_hz: float) -> None:
        margin = 2 * FILTER_REACH * max(1.0, self.rate_hz / grid_hz)
        first = int(np.clip((from_s - self.offset_s) * self.rate_hz - margin, self._first, self._stop))
        held = [{name: values[first - self._first :] for name, values in self._channels.items()}]
        while self.end_s == math.inf and self._stop < (to_s - self.offset_s) * self.rate_hz + margin:
            if (piece := next(self._rest, None)) is None:
                self.end_s = self.offset_s + (self._stop - 1) / self.rate_hz
            else:
                held.append(dict(piece.channels))
                self._stop += len(piece)
        self._first, self._channels = first, held[0]
        if len(held) > 1:
            self._channels = {name: np.concatenate([each[name] for each in held]) for name in held[0]}
        self._needed = max(0, int((to_s - self.offset_s) * self.rate_hz + margin) - first)

    def on_grid(self, start: int, stop: int, grid_hz: float) -> dict[str, Floats]:
        made = {name: np.full(stop - start, np.nan) for name in self._channels}
        times_s = np.arange(start, stop) / grid_hz
        for name, held in self._channels.items():
            values = held[: self._needed]
            if math.isclose(self.rate_hz, grid_hz, rel_tol=1e-7):
                shift = self._first + round(self.offset_s * grid_hz) - start
                inside = values[max(-shift, 0) : max(stop - start - shift, 0)]
                made[name][max(shift, 0) : max(shift, 0) + len(inside)] = inside
            elif len(valid := np.flatnonzero(np.isfinite(values))):
                series = Series(self.offset_s + (self._first + valid) / self.rate_hz, values[valid])
                if self.rate_hz * SLOW_RATIO < grid_hz:
                    made[name] = series.at(times_s)
                else:  # going up, the same filter removes the images of the channel's own band
                    made[name] = series.on_grid(times_s, min(grid_hz, self.rate_hz / 1.03))
        return made


def aligned(
    streams: list[Iterator[Recording]], rate_hz: float | None, piece_values: int
) -> Iterator[Recording]:
    """At `rate_hz`, or the fastest rate, over the time that any of the fast channels covers."""
    firsts = [next(stream) for stream in streams]
    fastest_hz = max(first.rate_hz or 0.0 for first in firsts) or rate_hz
    rates_hz = [first.rate_hz or fastest_hz or 1.0 for first in firsts]
    if len(set(rates_hz)) == 1:
        check_rate_is(fastest_hz, rate_hz)
    grid_hz = rate_hz or max(rates_hz)
    dates_s = [first.start_s for first in firsts if first.start_s > EARLIEST_DATE_S]
    starts_s = [
        first.start_s + min(dates_s, default=0) * (first.start_s <= EARLIEST_DATE_S) for first in firsts
    ]
    is_fast = [own_hz * SLOW_RATIO >= max(rates_hz) for own_hz in rates_hz]
    start_s = min(own_s for own_s, fast in zip(starts_s, is_fast, strict=True) if fast)
    if (apart_s := max(starts_s) - start_s) * grid_hz > MOST_SAMPLES:
        raise InputError(
            f"its channels start up to {apart_s:,.0f} s apart; save each run as a file of its own"
        )
    feeds = list(map(_Feed, firsts, streams, rates_hz, [own_s - start_s for own_s in starts_s]))
    blank = _described(firsts, rates_hz, grid_hz if fastest_hz else None)
    del firsts
    # After a cut, some channels hold a last block that the others lack.
    last_of = min if CUT_SHORT in blank.notes else max
    length = max(64, int(piece_values / len(blank.channels) / max(1, max(rates_hz) / grid_hz)))
    start, end = 0, math.inf
    while start < end:
        for feed in feeds:
            feed.fill(start / grid_hz, (start + length) / grid_hz, grid_hz)
        end = last_of(feed.end_s for feed, fast in zip(feeds, is_fast, strict=True) if fast) * grid_hz + 1.01
        if (stop := int(min(start + length, end))) > start:
            made = (feed.on_grid(start, stop, grid_hz) for feed in feeds)
            channels = {name: values for each in made for name, values in each.items()}
            yield replace(blank, channels=channels, start_s=start_s + start / grid_hz)
        start += length


def _described(firsts: list[Recording], rates_hz: list[float], grid_hz: float | None) -> Recording:
    own_hz = {
        name: rate_hz for first, rate_hz in zip(firsts, rates_hz, strict=True) for name in first.channels
    }
    notes = list(dict.fromkeys(note for first in firsts for note in first.notes))
    for first, rate_hz in zip(firsts, rates_hz, strict=True):
        if grid_hz and not math.isclose(rate_hz, grid_hz, rel_tol=1e-7):
            names = ", ".join(map(repr, list(first.channels)[:8])) + " and more" * (len(first.channels) > 8)
            how = "through an anti-alias filter" if rate_hz > grid_hz else "by interpolation"
            notes.append(f"resampled {names} from {rate_hz:g} Hz to {grid_hz:g} Hz, {how}")
            warn(notes[-1])
    slow = {
        name for name, rate_hz in own_hz.items() if rate_hz * SLOW_RATIO < min(grid_hz or 0, max(rates_hz))
    }
    return Recording(
        dict.fromkeys(own_hz, np.empty(0)),
        grid_hz,
        {name: unit for first in firsts for name, unit in first.units.items()},
        firsts[0].source,
        notes=tuple(notes),
        logged_rates_hz=own_hz if grid_hz else {},
        auxiliary=frozenset(slow).union(*(first.auxiliary for first in firsts)),
    )
