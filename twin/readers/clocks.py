"""Parts a table whose channels do not share one clock."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from twin.readers.assemble import with_unit
from twin.readers.names import words
from twin.readers.table import Column, Table
from twin.readers.timeline import is_clock, timeline_of

TELLING_ROWS = 100_000
FEWEST_SPARSE_VALUES = 5


@dataclass(frozen=True)
class Part:
    places: list[int]
    signals: list[int] | None = None
    """Rows in which all of these are empty belong to other channels."""

    def of(self, table: Table) -> Table:
        columns = [table.columns[place] for place in self.places]
        if self.signals is not None:
            kept = ~np.all([np.isnan(table.columns[place].values) for place in self.signals], axis=0)
            if columns[0].rate_hz is not None and len(self.signals) == len(columns):
                kept = np.logical_or.accumulate(kept[::-1])[::-1]  # without stamps, only the end can go
            columns = [replace(column, values=column.values[kept]) for column in columns]
        return replace(table, columns=columns)


def parts_of(table: Table) -> list[Part] | None:
    """None where there is one clock, as in most files."""
    columns = [replace(with_unit(each), values=each.values[:TELLING_ROWS]) for each in table.columns]
    if not columns or not len(columns[0].values):
        return None
    clocks = [place for place, column in enumerate(columns) if is_clock(column)]
    for find in (_by_stated_rate, _by_time_column, _by_empty_cells):
        if len(parts := find(columns, clocks)) > 1:
            return parts
    return None


def _by_stated_rate(columns: list[Column], clocks: list[int]) -> list[Part]:
    groups = defaultdict(list)
    for place, column in enumerate(columns):
        if place not in clocks:
            groups[column.rate_hz].append(place)
    return [] if None in groups else [Part(places, places) for places in groups.values()]


def _by_time_column(columns: list[Column], clocks: list[int]) -> list[Part]:
    """A channel has the nearest time column before it, or after it where the table ends with one.

    Where the time columns stand together, names decide: `t2` goes with `x2`.
    """
    labels = [words(columns[clock].name) or [""] for clock in clocks]
    start_alike = len({label[0] for label in labels}) == 1
    end_alike = len({label[-1] for label in labels}) == 1 and min(map(len, labels)) > 1
    if len(clocks) < 2 or not (start_alike or end_alike):
        return []
    marks = [set(label).difference(set(labels[0]).intersection(*labels)) for label in labels]
    before = clocks[0] == 0 or clocks[-1] != len(columns) - 1
    groups: dict[int, list[int]] = {}
    owners = np.searchsorted(clocks, np.arange(len(columns))) - before
    for place in sorted(set(range(len(columns))).difference(clocks)):
        own = set(words(columns[place].name))
        named = [clock for clock, mark in zip(clocks, marks, strict=True) if mark and mark <= own]
        is_gathered = clocks[-1] - clocks[0] < len(clocks)
        clock = named[0] if is_gathered and len(named) == 1 else clocks[max(owners[place], 0)]
        stamps = columns[clock].values
        alike = (other for other in groups if np.array_equal(columns[other].values, stamps, equal_nan=True))
        groups.setdefault(clock if clock in groups else next(alike, clock), []).append(place)
    spans_s = [
        (timeline_of(columns, clock).unit_s or 1.0) * np.nanquantile(columns[clock].values, [0, 1])
        for clock in groups
    ]
    if not spans_s or max(first for first, _ in spans_s) >= min(last for _, last in spans_s):
        return []  # the same rows on two scales, such as a date and the seconds since the start
    return [Part([clock, *places]) for clock, places in groups.items()]


def _by_empty_cells(columns: list[Column], clocks: list[int]) -> list[Part]:
    """A slower channel has a value in every so many rows of a common time column."""
    groups = defaultdict(list)
    for place, column in enumerate(columns if clocks else []):
        if place not in clocks:
            groups[_stride(column)].append(place)
    return [Part([*clocks, *places], places if stride else None) for stride, places in groups.items()]


def _stride(column: Column) -> tuple[int, int] | None:
    """The rows between values, and the first of them."""
    if column.is_condition or not np.isnan(column.values[:2]).any():
        return None
    rows = np.flatnonzero(~np.isnan(column.values))
    if len(rows) < FEWEST_SPARSE_VALUES:
        return None
    strides = np.diff(rows)
    usual = int(np.median(strides))
    is_steady = strides.min() > 1 and np.mean(np.abs(strides - usual) <= max(1, 0.1 * usual)) > 0.9
    return (usual, int(rows[0])) if is_steady else None
