"""The rows of a text file, a block at a time: by Arrow where they are regular, else cell by cell."""

import math
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pyarrow import csv

from twin.readers.arrow import as_floats
from twin.readers.cells import MISSING, number
from twin.readers.flaws import Flaw
from twin.readers.layout import Layout, has_numbers, split
from twin.readers.names import says_time
from twin.signals import Floats


@dataclass
class Block:
    lines: int
    numbers: dict[int, Floats]
    dates: dict[int, list[pa.Array]]
    flaws: list[Flaw] = field(default_factory=list)
    """Their lines count from 0 within the block."""


def parse_block(text: str, layout: Layout) -> Block:
    data = text.replace("\N{MINUS SIGN}", "-").encode()
    try:
        return _parse_regular(_single_spaced(data) if layout.separator == " " else data, layout)
    except pa.ArrowInvalid:
        return _parse_irregular(text.split("\n"), layout)


def _places(layout: Layout, kind: str) -> list[int]:
    return [place for place, found in enumerate(layout.kinds) if found == kind]


def _single_spaced(data: bytes) -> bytes:
    codes = np.frombuffer(b"\n" + data.replace(b"\t", b" "), np.uint8)
    surplus = (codes[1:] == ord(" ")) & (codes[:-1] <= ord(" "))
    return bytes(codes[1:][~surplus]).replace(b" \n", b"\n")


def _parse_regular(data: bytes, layout: Layout) -> Block:
    numbers, dates = _places(layout, "number"), _places(layout, "date")
    types = {str(place): pa.float64() for place in numbers} | {str(place): pa.string() for place in dates}
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(
            column_names=list(map(str, range(len(layout.kinds)))), use_threads=False, block_size=len(data) + 1
        ),
        csv.ParseOptions(delimiter=layout.separator),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=MISSING,
            strings_can_be_null=True,
            decimal_point=layout.decimal,
        ),
    )
    return Block(
        int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))),
        {place: as_floats(table[str(place)]) for place in numbers},
        {place: table[str(place)].chunks for place in dates},
    )


def _parse_irregular(lines: list[str], layout: Layout) -> Block:
    width = len(layout.kinds)
    numbers: dict[int, list[float]] = {place: [] for place in _places(layout, "number")}
    dates: dict[int, list[str | None]] = {place: [] for place in _places(layout, "date")}
    flaws = []
    for line_number, line in enumerate(lines):
        if not line.strip(" ") or (line.startswith(("#", "```")) and number(line.strip()) is None):
            continue
        cells = split(line, layout.separator)
        if not has_numbers(cells) and any(map(says_time, cells)):
            continue  # the header again, where files were joined
        if _is_misshapen(cells, width, layout):
            flaws.append(Flaw(line_number, None, line))
            cells = []
        cells += [""] * (width - len(cells))
        for place, column in numbers.items():
            value = number(cells[place], layout.decimal)
            if value is None:
                flaws.append(Flaw(line_number, place, cells[place]))
            column.append(math.nan if value is None else value)
        for place, texts in dates.items():
            texts.append(cells[place] or None)
    return Block(
        len(lines) - 1,
        {place: np.array(column, float) for place, column in numbers.items()},
        {place: [pa.array(texts, pa.string())] for place, texts in dates.items()},
        flaws,
    )


def _is_misshapen(cells: list[str], width: int, layout: Layout) -> bool:
    """With a number too many or too few, no cell of the row can be trusted to be in its column."""
    if len(cells) > width:
        return any(cell and number(cell, layout.decimal) is not None for cell in cells[width:])
    return any(cells) and len(cells) < layout.needed
