"""From the columns of any format to a Recording."""

from collections import Counter
from dataclasses import replace

import numpy as np

from twin.errors import InputError
from twin.readers.clock import Grid, find_grid, roundest_rate
from twin.readers.names import split_unit
from twin.readers.table import Column, Table, check_rate, check_width, warn
from twin.readers.timeline import Timeline, split_time
from twin.signals import Floats, Integers, Mask, Recording
from twin.signals.recording import RATE_TOLERANCE

LARGEST_STAMP = 1e30
MAX_GAP_VALUES = 50_000_000
"""Gaps may hold this many values over all channels, or as many as the file has."""


def assemble(table: Table, source: str, rate_hz: float | None = None) -> Recording:
    """Find time, units and gaps. The table's arrays are taken over."""
    check_rate(rate_hz)
    check_width(len(table.columns))
    if not table.columns or not len(table.columns[0].values):
        raise InputError("it holds no samples")
    timeline, signals = split_time([_with_unit(column) for column in table.columns])
    named = _by_name(signals, [id(column.values) for column in table.columns])
    if not named:
        raise InputError("it has no channel of numbers" + " besides the time" * (timeline is not None))
    channels = {name: _finite(name, column.values) for name, column in named.items()}
    units = {name: column.unit for name, column in named.items() if column.unit}
    recording = Recording(channels, table.rate_hz, units, source)
    if timeline is not None:
        recording = _on_grid(recording, timeline, rate_hz)
    if rate_hz is None:
        return recording
    if recording.rate_hz is not None and abs(recording.rate_hz / rate_hz - 1) > RATE_TOLERANCE:
        raise InputError(f"its sample rate is {recording.rate_hz:g} Hz, not the {rate_hz:g} Hz expected")
    return replace(recording, rate_hz=float(rate_hz))


def _with_unit(column: Column) -> Column:
    label = " ".join(column.name.split("\n")).strip()
    name, unit = (label, column.unit) if column.unit else split_unit(label)
    return replace(column, name=name, unit=unit)


def _by_name(signals: list[Column], places: list[int]) -> dict[str, Column]:
    """Give each signal a name of its own. Nameless ones are numbered by their place in the file."""
    place_of = {key: place for place, key in enumerate(places, 1)}
    taken = {column.name for column in signals}
    repeats: Counter[str] = Counter()
    named: dict[str, Column] = {}
    for column in signals:
        if not column.name and np.isnan(column.values).all():
            continue
        name = wanted = column.name or f"ch{place_of[id(column.values)]}"
        while name in named or (name != column.name and name in taken):
            repeats[wanted] += 1
            name = f"{wanted}_{repeats[wanted] + 1}"
        if name != wanted:
            warn(f"more than one column is named {wanted!r}; a later one became {name!r}")
        named[name] = column
    return named


def _finite(name: str, values: Floats) -> Floats:
    infinite = np.isinf(values)
    if not infinite.any():
        return values
    warn(f"{name!r} has {infinite.sum():,} infinite values, which count as missing")
    return np.where(infinite, np.nan, values)


def _on_grid(recording: Recording, timeline: Timeline, rate_hz: float | None) -> Recording:
    channels, stamps = dict(recording.channels), timeline.stamps
    kept = _usable_rows(stamps, channels)
    if not kept.all():
        channels, stamps = {name: values[kept] for name, values in channels.items()}, stamps[kept]
    newest_first = len(stamps) > 2 and stamps[0] > stamps[-1] and np.all(stamps[1:] <= stamps[:-1])
    if newest_first:
        channels, stamps = {name: values[::-1].copy() for name, values in channels.items()}, stamps[::-1]
    if len(fallen := np.flatnonzero(stamps[1:] < stamps[:-1])):
        row = fallen[0] + 1
        raise InputError(
            f"time goes backwards in data row {np.flatnonzero(kept)[row] + 1:,}, from {stamps[row - 1]:.15g} "
            f"to {stamps[row]:.15g}. Sort the rows, or split the file there"
        )
    unit_s, found_hz, rows = timeline.unit_s, recording.rate_hz, None
    if len(stamps) > 1:
        grid = find_grid(stamps, 1 / (rate_hz * unit_s) if rate_hz and unit_s else None)
        rows = grid.rows
        if unit_s is not None:
            found_hz, unit_s = _rate(grid, unit_s, timeline.unit_is_stated, rate_hz or recording.rate_hz)
    if rows is not None:
        channels = _spread(channels, rows)
    if newest_first:
        rows = (np.arange(len(stamps)) if rows is None else rows)[::-1]
    start_s = float(stamps[0]) * (unit_s or 0.0)
    return replace(recording, channels=channels, rate_hz=found_hz, start_s=start_s, rows=rows)


def _usable_rows(stamps: Floats, channels: dict[str, Floats]) -> Mask:
    """Not those without a time, nor exact repeats of the row before."""
    kept = np.abs(stamps) < LARGEST_STAMP
    if not kept.any():
        raise InputError("its time column is empty")
    lost = np.flatnonzero(~kept)
    lost = lost[np.any([np.isfinite(values[lost]) for values in channels.values()], axis=0)]
    if len(lost):
        warn(f"left out {len(lost):,} rows without a time, the first being data row {lost[0] + 1:,}")
    tied = np.flatnonzero(stamps[1:] == stamps[:-1]) + 1
    same = (np.array_equal(values[tied], values[tied - 1], equal_nan=True) for values in channels.values())
    if len(tied) and all(same):
        warn(f"left out {len(tied):,} repeated rows, the first being data row {tied[0] + 1:,}")
        kept[tied] = False
    return kept


def _rate(grid: Grid, unit_s: float, unit_is_stated: bool, expected_hz: float | None) -> tuple[float, float]:
    """The rate, and the stamps' unit in s: where the file names none, the expected rate may settle it."""
    if expected_hz is not None:
        for candidate_s in [unit_s] if unit_is_stated else [unit_s, 1e-3, 1e-6, 1e-9]:
            if abs(grid.step * candidate_s * expected_hz - 1) <= max(grid.doubt, RATE_TOLERANCE):
                return expected_hz, candidate_s
    return roundest_rate(1 / (grid.step * unit_s), grid.doubt), unit_s


def _spread(channels: dict[str, Floats], rows: Integers) -> dict[str, Floats]:
    samples = int(rows[-1]) + 1
    missing = samples - len(rows)
    if missing > max(len(rows), MAX_GAP_VALUES // len(channels)):
        strides = np.diff(rows)
        raise InputError(
            f"its time jumps by {strides.max():,} samples in data row {strides.argmax() + 2:,}, "
            "and its gaps are too long to fill. Split the file there"
        )
    gaps = np.count_nonzero(np.diff(rows) > 1)
    warn(f"{missing:,} of {samples:,} samples ({missing / samples:.1%}) are missing, in {gaps:,} gap(s)")
    spread = {}
    for name, values in channels.items():
        spread[name] = np.full(samples, np.nan)
        spread[name][rows] = values
    return spread
