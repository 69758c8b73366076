"""Which column is time, and in what unit."""

import math
from dataclasses import dataclass

import numpy as np

from twin.readers import names
from twin.readers.table import Column, spectrum_error, warn
from twin.signals import Floats

DAY_S = 86400.0
DAYS_AT_UNIX_EPOCH = {"a spreadsheet's": 25569, "MATLAB's": 719529}
ROUND_STEPS_S = np.array([*np.outer(10.0 ** np.arange(-3, 2), [1, 2, 5]).ravel(), 15, 30, 60, 120, 300, 600])
SHORTEST_TELLING_RAMP = 32


@dataclass(frozen=True)
class Timeline:
    place: int
    unit_s: float | None
    """Seconds per unit of the stamps; None for a counter of samples."""
    unit_is_stated: bool = False
    day_place: int | None = None
    """A column of days, where `place` has the time of day."""
    epoch_days: int | None = None
    """Where the stamps count days, their value at the start of 1970."""

    def stamps(self, columns: list[Column]) -> Floats:
        values = columns[self.place].values
        if self.day_place is not None:
            return columns[self.day_place].values + values % DAY_S
        return values if self.epoch_days is None else (values - self.epoch_days) * DAY_S


def split_time(columns: list[Column], rate_hz: float | None) -> tuple[Timeline | None, list[int]]:
    """The best time column, and the places of the signals. Further clocks and counters are neither."""
    clocks, counters, signals = [], [], []
    any_named = any(column.name for column in columns)
    for place, column in enumerate(columns):
        if column.is_condition:
            signals.append(place)
        elif is_clock(column):
            clocks.append(place)
        elif any_named and _is_counter(column):
            counters.append(place)
        elif place == 0 and len(columns) > 1 and _is_nameless_clock(column, rate_hz):
            clocks.append(place)
            warn("its first column rises evenly, and was taken as the time")
        else:
            signals.append(place)
    if not clocks and len(columns) > 1 and _is_nameless_clock(columns[-1], rate_hz):
        clocks.append(signals.pop())
        warn("its last column rises evenly, and was taken as the time")
    if clocks:
        timelines = [*_day_and_time(columns, clocks), *(timeline_of(columns, place) for place in clocks)]
        return max(timelines, key=lambda timeline: _fineness(columns[timeline.place])), signals
    for column in columns if len(columns) > 1 else []:
        if _is_frequency(column, rate_hz):
            raise spectrum_error(f"values against {column.name!r}")
    return (Timeline(counters[0], None) if counters else None), signals


def is_clock(column: Column) -> bool:
    if column.is_condition:
        return False
    if column.dated or (names.says_time(column.name) and np.isfinite(column.values[:200_000]).any()):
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


def _is_nameless_clock(column: Column, rate_hz: float | None) -> bool:
    if (column.name and not column.anonymous) or len(ticks := _first_ticks(column)) < SHORTEST_TELLING_RAMP:
        return False
    if not np.all(ticks > 0):
        return False
    step = 1 / rate_hz if rate_hz else np.median(ticks)
    return bool(step < 1 and np.mean(np.abs(ticks / step - 1) < 0.3) > 0.9)


def _is_frequency(column: Column, rate_hz: float | None) -> bool:
    """Beside a sample rate, only an axis from 0 to the rate or its half: a sweep logs its frequency too."""
    first_word = "".join(names.words(column.name)[:1])
    if not (first_word.startswith("freq") or first_word in ("f", "hz") or column.unit in ("Hz", "kHz")):
        return False
    if first_word == "f" and column.unit not in ("", "Hz", "kHz"):
        return False
    ticks = _first_ticks(column)
    if len(ticks) < 3 or not np.all(ticks > 0):
        return False
    ends = (np.abs(column.values[-1] - share * (rate_hz or 0)) < 1.5 * ticks[0] for share in (0.5, 1))
    return rate_hz is None or bool(column.values[0] == 0 and any(ends))


def _first_ticks(column: Column) -> Floats:
    values = column.values[:20_000]
    return np.diff(values[np.isfinite(values)])


def _fineness(column: Column) -> tuple[float, bool]:
    return round(np.count_nonzero(_first_ticks(column)) / len(column.values[:20_000]), 1), column.dated


def _day_and_time(columns: list[Column], clocks: list[int]) -> list[Timeline]:
    """The one clock that a column of days and a column of times of day make."""
    dated = [place for place in clocks if columns[place].dated]
    if len(dated) != 2:
        return []
    time, day = sorted(dated, key=lambda place: np.nanmax(columns[place].values))
    return [] if np.any(columns[day].values % DAY_S > 0) else [Timeline(time, 1.0, True, day)]


def timeline_of(columns: list[Column], place: int) -> Timeline:
    column = columns[place]
    if column.dated:
        return Timeline(place, 1.0, unit_is_stated=True)
    if unit_s := names.seconds_per(column.unit) or names.time_unit_in(column.name):
        return Timeline(place, unit_s, unit_is_stated=True)
    first = column.values[np.isfinite(column.values[:20_000]).argmax()]
    for whose, days in DAYS_AT_UNIX_EPOCH.items():
        if 0 < first - days < 50_000 and _counts_days(column, whose):
            return Timeline(place, 1.0, unit_is_stated=True, epoch_days=days)
    # Unix time in ms, us or ns is a thousand, a million or a billion times too large for seconds.
    thousands = math.floor(math.log10(first / 1e8) / 3) if 1e8 < first < math.inf else 0
    return Timeline(place, 1e-3 ** min(thousands, 3))


def _counts_days(column: Column, whose: str) -> bool:
    """Taken as seconds, a day's part that is a round interval would be an odd rate such as 86,400 Hz."""
    if "date" in column.name.casefold():
        return True
    ticks = _first_ticks(column)
    step_s = DAY_S * np.median(ticks) if len(ticks) else 0.0
    if is_round := bool(np.any(np.abs(step_s / ROUND_STEPS_S - 1) < 0.01)):
        warn(f"{column.name!r} was read as {whose} days; if it is seconds, name it '{column.name} [s]'")
    return is_round
