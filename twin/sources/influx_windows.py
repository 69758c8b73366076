"""A range in InfluxDB that is too long to fetch, as windows spread over it."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from twin.signals import Floats
from twin.sources.influx import Field, chunks, last_values, names_condition, quoted, read_influx
from twin.sources.source import Source, Window
from twin.sources.span import GOLDEN_RATIO, Span, is_date

HEAD_ROWS = 4096
TICK_S = 2e-6
"""Beyond the rounding of a Unix time."""


def windows_of(
    source: Source,
    rate_hz: float | None,
    conditions: Collection[str],
    samples_of: Callable[[int], int],
    piece_of: Callable[[int], int],
) -> tuple[list[Window], float]:
    """No windows if the range can be fetched whole; and the seconds that they stand for, or 0 if all of it.

    The two functions give the samples to fetch in all and in a window, from the number of channels.
    """
    url = source.name
    if not (fields := list(_first_points(url, source.span))):
        return [], 0.0
    lead, times_s = min(fields, key=lambda pair: float(np.median(np.diff(pair[1]))))
    steps_s = np.diff(times_s, append=np.inf)
    end_s = times_s[np.argmax(steps_s > HEAD_ROWS * np.median(steps_s[:-1]))]
    head = read_influx(url, Span(times_s[0] - TICK_S, end_s + TICK_S), rate_hz, conditions)
    span = _dated(source.span, head.start_s)
    first_s, last_s = (
        _time_s(url, lead, span, tail=tail) for tail in ("LIMIT 1", "ORDER BY time DESC LIMIT 1")
    )
    most = samples_of(len(head.channels))
    if first_s is None or last_s is None or not head.rate_hz or (last_s - first_s) * head.rate_hz <= most:
        return [], 0.0
    length_s = piece_of(len(head.channels)) / head.rate_hz
    marks_s = np.full(1, first_s)
    if is_too_many := _time_s(url, lead, span, tail=f"LIMIT 1 OFFSET {most}") is not None:
        turns = np.arange(count := math.ceil(most / head.rate_hz / length_s))
        even_s = first_s + (turns + turns * GOLDEN_RATIO % 1) * (last_s - first_s) / count
        extremes_s = np.fromiter(_extremes_s(url, span, conditions), float) - length_s / 2
        marks_s = np.sort([*even_s, *extremes_s, last_s - length_s + TICK_S])
    windows, cursor_s, waiting = [], first_s, marks_s.tolist()[::-1]
    while waiting or not is_too_many:
        cursor_s = max(cursor_s, waiting.pop()) if waiting else cursor_s
        # Data often comes in bursts, so a window starts with the next point.
        start_s = _time_s(url, lead, replace(span, start_s=max(cursor_s - TICK_S, span.start_s)))
        if start_s is None:
            break
        cursor_s = start_s + length_s - 0.5 / head.rate_hz
        part = Source(url, Span(start_s - TICK_S, min(cursor_s, span.end_s)))
        windows.append(Window(part, head.rate_hz, tuple(head.channels)))
    return windows, (last_s - first_s) * is_too_many


def _dated(span: Span, origin_s: float) -> Span:
    start_s, end_s = (each if is_date(each) else origin_s + each for each in (span.start_s, span.end_s))
    return Span(start_s - TICK_S * (start_s != span.start_s), end_s)


def _first_points(url: str, span: Span) -> Iterator[tuple[Field, Floats]]:
    """Their times, for each numeric field that has several."""
    for chunk in chunks(url, span, tail=f"LIMIT {HEAD_ROWS}"):
        times_ns, *columns = zip(*chunk["values"], strict=True)
        for name, column in zip(chunk["columns"][1:], columns, strict=True):
            times_s = np.array(times_ns)[[isinstance(value, int | float) for value in column]] / 1e9
            if len(times_s) > 2:
                yield Field(chunk.get("tags", {}), name), times_s


def _time_s(url: str, field: Field, span: Span, function: str = "", tail: str = "LIMIT 1") -> float | None:
    answers = chunks(url, span, f"{function}({quoted(field.name)})" if function else quoted(field.name), tail)
    return next(
        (each["values"][0][0] / 1e9 for each in [*answers] if each.get("tags", {}) == field.tags), None
    )


def _extremes_s(url: str, span: Span, conditions: Collection[str]) -> Iterator[float]:
    for field, _ in last_values(url, span) if conditions else ():
        if names_condition(field, conditions):
            yield from filter(None, (_time_s(url, field, span, function, "") for function in ("min", "max")))
