"""From the columns of any format to a Recording."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from twin.errors import InputError
from twin.readers.markers import is_unmarked, markers_in
from twin.readers.names import BOOKKEEPING_NAMES, split_unit
from twin.readers.placing import Placer, is_newest_first
from twin.readers.table import CUT_SHORT, Column, Table, check_size, check_width, warn
from twin.readers.timeline import split_time
from twin.signals import Floats, Recording
from twin.signals.recording import RATE_TOLERANCE


def assembled(
    tables: Iterable[Table], source: str, rate_hz: float | None = None, piece_values: int | None = None
) -> Iterator[Recording]:
    """Consecutive Tables on one grid. The first settles time, names and units. The arrays are taken over."""
    tables = iter(tables)
    table = next(tables)
    check_width(len(table.columns))
    if not table.columns or not len(table.columns[0].values):
        raise InputError("it holds no samples")
    columns = [with_unit(column) for column in table.columns]
    own_hz = table.rate_hz or next((column.rate_hz for column in columns if column.rate_hz), None)
    timeline, signals = split_time(columns, own_hz)
    if table.rate_is_default and timeline is None and rate_hz not in (None, own_hz):
        warn(f"its interval of 1 s is LabVIEW's default, and was replaced by {rate_hz:g} Hz")
        own_hz = rate_hz
    places = _by_name(columns, signals)
    if not places:
        raise InputError("it has no channel of numbers" + " besides the time" * (timeline is not None))
    units = {name: columns[place].unit for name, place in places.items() if columns[place].unit}
    blank = Recording({}, own_hz, units, source, table.start_s, notes=(CUT_SHORT,) * table.cut)
    blank = replace(blank, auxiliary=frozenset(BOOKKEEPING_NAMES.intersection(places)))
    if timeline is not None and is_newest_first(timeline.stamps(columns)):
        table = _joined([table], tables)
    placer, marked = Placer(blank, timeline, rate_hz, piece_values), Counter[tuple[str, str]]()
    width, tables = len(columns), chain(iter([table]), tables)
    del columns
    for table in tables:
        if len(table.columns) != width:
            raise InputError("a column changes from numbers to text part of the way through")
        channels = {name: valid_values(table.columns[place], name, marked) for name, place in places.items()}
        for piece in placer.place(channels, timeline.stamps(table.columns) if timeline else None):
            check_rate_is(piece.rate_hz, rate_hz)
            yield piece
    for (name, what), count in marked.items():
        warn(f"{name!r} has {count:,} {what}, which count as missing")
    placer.report()


def check_rate_is(found_hz: float | None, expected_hz: float | None) -> None:
    if found_hz and expected_hz and abs(found_hz / expected_hz - 1) > RATE_TOLERANCE:
        raise InputError(f"its sample rate is {found_hz:g} Hz, not the {expected_hz:g} Hz expected")


def with_unit(column: Column) -> Column:
    label = " ".join(column.name.replace("\N{NO-BREAK SPACE}", " ").split("\n")).strip()
    name, unit = (label, column.unit.strip()) if column.unit.strip() else split_unit(label)
    return replace(column, name=name, unit=unit)


def _joined(tables: list[Table], rest: Iterator[Table]) -> Table:
    for table in rest:
        tables.append(table)
        check_size(len(tables) * len(table.columns) * len(table.columns[0].values))
    pieces = zip(*(table.columns for table in tables), strict=True)
    columns = [
        replace(each[0], values=np.concatenate([one.values for one in each]), unmarked=False)
        for each in pieces
    ]
    return replace(tables[0], columns=columns)


def _by_name(columns: list[Column], signals: list[int]) -> dict[str, int]:
    """Give each signal a name of its own. Nameless ones are numbered by their place in the file."""
    taken = {columns[place].name for place in signals}
    repeats: Counter[str] = Counter()
    named: dict[str, int] = {}
    for place in signals:
        column = columns[place]
        if (
            not (column.name or column.is_condition)
            and np.isnan(column.values[0])
            and np.isnan(column.values).all()
        ):
            continue
        name = wanted = column.name or f"ch{place + 1}"
        while name in named or (name != column.name and name in taken):
            repeats[wanted] += 1
            name = f"{wanted}_{repeats[wanted] + 1}"
        if name != wanted:
            warn(f"more than one column is named {wanted!r}; a later one became {name!r}")
        named[name] = place
    return named


def valid_values(column: Column, name: str = "", counts: Counter[tuple[str, str]] | None = None) -> Floats:
    """With NaN for markers, which are added to `counts`."""
    values, counts = column.values, Counter() if counts is None else counts
    for what, marked in {} if column.unmarked or is_unmarked(values) else markers_in(values).items():
        counts[name, what] += int(marked.sum())
        values = np.where(marked, np.nan, values)
    return values
