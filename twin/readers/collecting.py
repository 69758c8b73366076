"""From a text file's blocks of rows to its columns, a piece at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from twin.readers.body import Block
from twin.readers.flaws import Flaws
from twin.readers.heading import Heading
from twin.readers.layout import Layout
from twin.readers.table import MAX_VALUES, Column, check_size, warn_left_out
from twin.signals import Floats

VALUES_PER_DATE = 8
"""A date takes that much more memory than a number while it is parsed."""


class _Numbers:
    """Room that is never filled costs no memory, and enough of it saves copying."""

    def __init__(self, room: int) -> None:
        self._room, self._values, self._count = room, np.empty(0), 0

    def add(self, values: Floats) -> None:
        stop = self._count + len(values)
        if stop > len(self._values):
            larger = np.empty(max(self._room, stop + self._count))
            larger[: self._count] = self._values[: self._count]
            self._values = larger
        self._values[self._count : stop] = values
        self._count = stop

    def take(self) -> Floats:
        values = self._values[: self._count]
        self._values, self._count = np.empty(0), 0
        return values


class _Dates:
    """Reads each piece after the last date of the one before, which settles midnights and the days' order."""

    def __init__(self) -> None:
        self.texts: list[pa.Array] = []
        self._last_s: float | None = None

    def take(self) -> Floats:
        from twin.readers.dates import text_seconds

        texts = pa.chunked_array(self.texts)
        seconds = text_seconds(texts)
        if self._last_s is not None:
            seconds += self._last_s - seconds[0]
        first = int(self._last_s is not None)
        valid = np.flatnonzero(np.isfinite(seconds))[-1:]
        self.texts = [texts.slice(last, 1).combine_chunks() for last in valid]
        self._last_s = float(seconds[valid[0]]) if len(valid) else None
        return seconds[first:]


def collected(
    blocks: Iterable[Block], layout: Layout, heading: Heading, piece_values: int | None = None, rows: int = 0
) -> Iterator[list[Column]]:
    """`rows` is about how many the file has."""
    room = min(rows, (2 * piece_values if piece_values else MAX_VALUES) // len(layout.kinds))
    numbers = {place: _Numbers(room) for place, kind in enumerate(layout.kinds) if kind == "number"}
    dates = {place: _Dates() for place, kind in enumerate(layout.kinds) if kind == "date"}
    flaws, line, held = Flaws(heading.names), layout.first_line + 1, 0
    remarks: set[int] | None = None

    def take() -> list[Column]:
        nonlocal remarks
        values = {place: each.take() for place, each in numbers.items()}
        if remarks is None:
            remarks = {place for place in values if flaws.has(place) and np.isnan(values[place]).all()}
        for place in remarks:
            flaws.forgive(place)
        columns = {
            place: Column(heading.names[place], values[place], heading.units[place])
            for place in values.keys() - remarks
        }
        columns |= {
            place: Column(heading.names[place], each.take(), dated=True) for place, each in dates.items()
        }
        texts = [name or f"column {at + 1}" for at, name in enumerate(heading.names) if at not in columns]
        warn_left_out(texts, "text, not numbers")
        return [columns[place] for place in sorted(columns)]

    for block in blocks:
        if piece_values is not None and held >= piece_values:
            yield take()
            held = 0
        for place, values in block.numbers.items():
            numbers[place].add(values)
        for place, chunks in block.dates.items():
            dates[place].texts += chunks
        flaws.add(block.flaws, line)
        line += block.lines
        held += block.lines * (len(numbers) + VALUES_PER_DATE * len(dates))
        check_size(held)
    columns = take()
    flaws.report(line)
    yield columns
