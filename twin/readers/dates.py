"""Dates and times of day, as text, to seconds. Times without a zone count as UTC."""

import re
from contextlib import suppress
from datetime import UTC

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from twin.errors import InputError
from twin.readers.arrow import as_floats
from twin.readers.cells import DAY, MOMENT
from twin.readers.table import warn
from twin.readers.timeline import DAY_S
from twin.signals import Floats

TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def temporal_seconds(values: pa.ChunkedArray) -> Floats:
    """Arrow's timestamps, dates, times and durations."""
    if pa.types.is_date(values.type):
        values = values.cast(pa.timestamp("s"))
    whole = values.cast(pa.int32() if values.type.bit_width == 32 else pa.int64())
    return as_floats(whole) / TICKS_PER_SECOND[values.type.unit]


def text_seconds(texts: pa.ChunkedArray) -> Floats:
    """Unix time, or seconds since the first midnight where there is no date; NaN where there is neither."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return temporal_seconds(texts.cast(pa.timestamp("ns", zone)))
    parts = pc.extract_regex(pc.utf8_trim_whitespace(texts), MOMENT)
    day, hour, minute, second, fraction, half, zone = parts.flatten()
    hours, minutes, seconds = (_digits(part) for part in (hour, minute, second))
    fractions = _digits(pc.replace_substring(fraction, ",", "."))
    twelve_hour = as_floats(pc.utf8_length(half)) > 0
    afternoon = as_floats(pc.starts_with(half, "p", ignore_case=True))
    hours = np.where(twelve_hour, hours % 12 + 12 * afternoon, hours)
    # A spreadsheet shows short times as minutes:seconds.fraction.
    stopwatch = (as_floats(pc.utf8_length(second)) == 0) & (as_floats(pc.utf8_length(fraction)) > 0)
    clock_s = np.where(stopwatch, 60 * hours + minutes, 3600 * hours + 60 * minutes + seconds) + fractions
    dated = as_floats(pc.utf8_length(day)) > 0
    clock_s[~dated & (as_floats(pc.utf8_length(hour)) == 0)] = np.nan
    if not dated.any():
        return clock_s + DAY_S * np.cumsum(np.diff(clock_s, prepend=clock_s[0]) < -0.9 * DAY_S)
    midnights = pc.binary_join_element_wise(day, zone, " 00:00 ").filter(dated).combine_chunks()
    days = midnights.dictionary_encode()
    clock_s[dated] += _midnights(days.dictionary.to_pylist())[np.asarray(days.indices)]
    clock_s[~dated] = np.nan
    return clock_s


def _digits(part: pa.ChunkedArray) -> Floats:
    return as_floats(pc.utf8_lpad(part, 1, "0"))


def _midnights(days: list[str]) -> Floats:
    """Of day first and month first, the order under which the days lie closest together."""
    try:
        day_first, month_first = (
            np.array([_unix_s(day, first and not day[:4].isdigit()) for day in days])
            for first in (True, False)
        )
    except (ValueError, OverflowError) as error:
        raise InputError(f"it has a date that does not exist ({error})") from None
    if np.ptp(day_first) != np.ptp(month_first):
        return min(day_first, month_first, key=np.ptp)
    if day_first[0] != month_first[0] and "." not in days[0]:
        warn(f"{days[0].split()[0]} was read as day, month, year; this bears on the start time only")
    return day_first


def _unix_s(text: str, day_first: bool) -> float:
    moment = parser.parse(text, dayfirst=day_first)
    return float(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def moment_s(text: str) -> float | None:
    """A date in a file's header as Unix time, or None. With dots, the day comes first."""
    with suppress(ValueError, OverflowError):
        if re.match(MOMENT, text := text.strip()) and re.match(DAY, text):
            return _unix_s(re.sub(r"(:\d\d),(?=\d)", r"\1.", text), bool(re.match(r"\d\d?\.", text)))
    return None
