"""Which column is time, and in what unit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from twin.readers import names
from twin.readers.table import Column, warn
from twin.signals import Floats

DAY_S = 86400.0
SPREADSHEET_DAYS_AT_UNIX_EPOCH = 25569
SHORTEST_TELLING_RAMP = 32


@dataclass(frozen=True)
class Timeline:
    name: str
    stamps: Floats
    unit_s: float | None
    """Seconds per unit of the stamps; None for a counter of samples."""
    unit_is_stated: bool = False


def split_time(columns: list[Column]) -> tuple[Timeline | None, list[Column]]:
    """The best time column, and the columns that are signals. Further clocks and counters are neither."""
    clocks, counters, signals = [], [], []
    for place, column in enumerate(columns):
        if _is_clock(column):
            clocks.append(column)
        elif _is_counter(column) and (column.name or any(other.name for other in columns)):
            counters.append(column)
        elif place == 0 and len(columns) > 1 and _is_nameless_clock(column):
            warn("its first column rises evenly, and was taken as the time")
            clocks.append(column)
        else:
            signals.append(column)
    if clocks:
        return _timeline(max(_with_time_of_day(clocks), key=_fineness)), signals
    return (Timeline(counters[0].name, counters[0].values, None) if counters else None), signals


def _is_clock(column: Column) -> bool:
    if column.dated or (names.says_time(column.name) and np.isfinite(column.values).any()):
        return True
    if column.unit and not names.seconds_per(column.unit):
        return False
    if not (column.unit or names.suggests_time(column.name)):
        return False
    ticks = _first_ticks(column)
    if not len(ticks):
        return column.name == "t"
    if column.name == "t" or column.unit or names.TIME_WORDS.intersection(names.words(column.name)):
        return bool(np.mean(ticks >= 0) > 0.9 and ticks.max() > 0)
    return bool(np.mean(ticks > 0) > 0.9 and np.mean(np.abs(ticks / np.median(ticks) - 1) < 0.3) > 0.8)


def _is_counter(column: Column) -> bool:
    if column.name.casefold() not in names.COUNTER_NAMES:
        return False
    ticks = _first_ticks(column)
    return bool(len(ticks) and np.all(ticks % 1 == 0) and np.all(ticks > 0))


def _is_nameless_clock(column: Column) -> bool:
    ticks = _first_ticks(column)
    if (column.name and not column.anonymous) or len(ticks) < SHORTEST_TELLING_RAMP:
        return False
    step = np.median(ticks)
    return bool(0 < step < 1 and np.all(ticks > 0) and np.mean(np.abs(ticks / step - 1) < 0.3) > 0.9)


def _first_ticks(column: Column) -> Floats:
    values = column.values[:20_000]
    return np.diff(values[np.isfinite(values)])


def _fineness(column: Column) -> tuple[float, bool]:
    return round(np.count_nonzero(_first_ticks(column)) / len(column.values[:20_000]), 1), column.dated


def _with_time_of_day(clocks: list[Column]) -> list[Column]:
    """Join a column of days and a column of times of day."""
    dated = [column for column in clocks if column.dated]
    if len(dated) != 2:
        return clocks
    time, day = sorted(dated, key=lambda column: np.nanmax(column.values))
    if np.any(day.values % DAY_S > 0):
        return clocks
    return [replace(time, values=day.values + time.values % DAY_S), *clocks]


def _timeline(column: Column) -> Timeline:
    if column.dated:
        return Timeline(column.name, column.values, 1.0, unit_is_stated=True)
    if unit_s := names.seconds_per(column.unit) or names.time_unit_in(column.name):
        return Timeline(column.name, column.values, unit_s, unit_is_stated=True)
    first = column.values[np.isfinite(column.values).argmax()]
    if "date" in column.name.casefold() and 20_000 < first < 80_000:
        unix_s = (column.values - SPREADSHEET_DAYS_AT_UNIX_EPOCH) * DAY_S
        return Timeline(column.name, unix_s, 1.0, unit_is_stated=True)
    # Unix time in ms, us or ns is a thousand, a million or a billion times too large for seconds.
    thousands = math.floor(math.log10(max(first, 1e8) / 1e8) / 3)
    return Timeline(column.name, column.values, 1e-3 ** min(thousands, 3))
