"""CSV and other delimited text."""

import io
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from twin.errors import InputError
from twin.readers.body import Block, parse_block
from twin.readers.cells import kind_of
from twin.readers.ending import whole_rows
from twin.readers.flaws import Flaws
from twin.readers.heading import Heading, find_heading
from twin.readers.layout import SEPARATORS, Layout, find_layout, split
from twin.readers.table import Column, Table, check_width, warn_left_out

ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
HEAD_CHARACTERS = 1 << 18
BLOCK_CHARACTERS = 1 << 20
LONGEST_LINE_CHARACTERS = 1 << 26
THREADS = min(4, os.cpu_count() or 1)
FEWEST_SAMPLES_IN_A_ROW = 500
CATMAN_NO_VALUE = -1_000_000


def read_table(path: Path) -> Table:
    with path.open("rb") as raw:
        start = raw.read(1 << 16).rstrip(bytes(range(128, 256)))  # not half a character
    matches = from_bytes(start, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match).rstrip("\0"):
        raise InputError("it is not delimited text, Parquet or MAT; export it as one of these")
    with path.open(encoding=match.encoding, errors="replace") as file:
        return _read_text(file)


def _read_text(file: TextIO) -> Table:
    head = _next_text(file, HEAD_CHARACTERS).removeprefix("\ufeff")
    if (turned := _with_channels_in_columns(head, file)) is not None:
        file = io.StringIO(turned)
        head = _next_text(file, HEAD_CHARACTERS)
    lines = head.rstrip("\0").split("\n")
    layout = find_layout(lines)
    heading = find_heading(lines, layout)
    texts = _texts("\n".join(lines[layout.first_line :]), file, layout)
    columns = _collect(_parsed(texts, layout), layout, heading)
    if head.startswith("HBM_CATMAN"):
        for column in columns:
            column.values[column.values == CATMAN_NO_VALUE] = np.nan
    return Table(columns, heading.rate_hz)


def _next_text(file: TextIO, characters: int) -> str:
    text, rest = file.read(characters), file.readline(LONGEST_LINE_CHARACTERS)
    if len(rest) == LONGEST_LINE_CHARACTERS:
        raise InputError(f"it has a line of more than {LONGEST_LINE_CHARACTERS:,} characters")
    return text + rest


def _with_channels_in_columns(head: str, file: TextIO) -> str | None:
    """The transposed text of a file that has a long row of numbers for each channel, and no header."""
    first = head.partition("\n")[0]
    separator = next((mark for mark in SEPARATORS if first.count(mark) >= FEWEST_SAMPLES_IN_A_ROW), None)
    if separator is None:
        return None
    cells = split(first, separator)
    if len(cells) < FEWEST_SAMPLES_IN_A_ROW or any(kind_of(cell) == "text" for cell in cells[1:100]):
        return None
    position = file.tell()
    lines = [line for line in head.split("\n") if line.strip()]
    while len(lines) < len(cells) and (text := _next_text(file, BLOCK_CHARACTERS)):
        lines += [line for line in text.split("\n") if line.strip()]
    if len(lines) >= len(cells):
        file.seek(position)
        return None
    check_width(len(lines))
    rows = zip_longest(*(split(line, separator) for line in lines), fillvalue="")
    return "".join("\t".join(row) + "\n" for row in rows)


def _texts(first: str, file: TextIO, layout: Layout) -> Iterator[str]:
    """Runs of whole lines. The last is long enough to judge the file's ending by."""
    held = first
    while text := _next_text(file, BLOCK_CHARACTERS):
        if len(text) < BLOCK_CHARACTERS or not text.endswith("\n"):
            held += text
        else:
            yield held
            held = text
    yield whole_rows(held, layout)


def _parsed(texts: Iterable[str], layout: Layout) -> Iterator[Block]:
    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[Block]] = deque()
        for text in texts:
            pending.append(pool.submit(parse_block, text, layout))
            if len(pending) > THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _collect(blocks: Iterable[Block], layout: Layout, heading: Heading) -> list[Column]:
    # A bytearray grows in place, so the samples are never held twice.
    numbers = {place: bytearray() for place, kind in enumerate(layout.kinds) if kind == "number"}
    dates: dict[int, list[pa.Array]] = {
        place: [] for place, kind in enumerate(layout.kinds) if kind == "date"
    }
    flaws = Flaws(heading.names)
    line = layout.first_line + 1
    for block in blocks:
        for place, values in block.numbers.items():
            numbers[place] += values.data
        for place, chunks in block.dates.items():
            dates[place] += chunks
        flaws.add(block.flaws, line)
        line += block.lines
    columns = {
        place: Column(heading.names[place], np.frombuffer(data), heading.units[place])
        for place, data in numbers.items()
    }
    for place in numbers:
        if np.isnan(columns[place].values).all() and flaws.forgive(place):  # a column of sparse remarks
            del columns[place]
    flaws.report(line)
    for place, chunks in dates.items():
        from twin.readers.dates import text_seconds

        columns[place] = Column(heading.names[place], text_seconds(pa.chunked_array(chunks)), dated=True)
    texts = [
        name or f"column {place + 1}" for place, name in enumerate(heading.names) if place not in columns
    ]
    warn_left_out(texts, "text, not numbers")
    return [columns[place] for place in sorted(columns)]
