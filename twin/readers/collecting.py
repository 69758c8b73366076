"""From a text file's blocks of rows to its columns, a piece at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from twin.readers.body import Block
from twin.readers.flaws import Flaws
from twin.readers.heading import Heading
from twin.readers.layout import Layout
from twin.readers.table import Column, check_size, warn_left_out
from twin.signals import Floats

VALUES_PER_DATE = 8
"""A date takes that much more memory than a number while it is parsed."""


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
    blocks: Iterable[Block], layout: Layout, heading: Heading, piece_values: int | None = None
) -> Iterator[list[Column]]:
    # A bytearray grows in place, so the samples are never held twice.
    numbers = {place: bytearray() for place, kind in enumerate(layout.kinds) if kind == "number"}
    dates = {place: _Dates() for place, kind in enumerate(layout.kinds) if kind == "date"}
    flaws, line, held = Flaws(heading.names), layout.first_line + 1, 0
    remarks: set[int] | None = None

    def take() -> list[Column]:
        nonlocal remarks
        values = {place: np.frombuffer(data) for place, data in numbers.items()}
        numbers.update({place: bytearray() for place in numbers})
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
            numbers[place] += values.data
        for place, chunks in block.dates.items():
            dates[place].texts += chunks
        flaws.add(block.flaws, line)
        line += block.lines
        held += block.lines * (len(numbers) + VALUES_PER_DATE * len(dates))
        check_size(held)
    columns = take()
    flaws.report(line)
    yield columns
