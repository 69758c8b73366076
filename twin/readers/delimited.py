"""CSV and other delimited text."""

import io
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from twin.compute.pool import in_order
from twin.errors import InputError
from twin.readers.body import Block, parse_block
from twin.readers.catman import with_catman_header
from twin.readers.cells import kind_of
from twin.readers.collecting import collected
from twin.readers.ending import whole_rows
from twin.readers.heading import find_heading
from twin.readers.layout import SEPARATORS, Layout, find_layout, split
from twin.readers.names import says_time
from twin.readers.table import FORMATS, Request, Table, check_width

ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
HEAD_CHARACTERS = 1 << 18
BLOCK_CHARACTERS = 1 << 20
LONGEST_LINE_CHARACTERS = 1 << 26
THREADS = min(4, pa.cpu_count())
FEWEST_SAMPLES_IN_A_ROW = 500


def read_tables(request: Request) -> list[Iterable[Table]]:
    file = request.open_files.enter_context(open_text(request.path))
    return [text_tables(file, request.piece_values, request.path.stat().st_size)]


def open_text(path: Path) -> TextIO:
    return path.open(encoding=encoding_of(path), errors="replace")


def encoding_of(path: Path) -> str:
    with path.open("rb") as raw:
        start = raw.read(1 << 16).rstrip(bytes(range(128, 256)))  # not half a character
    if start.isascii() and b"\0" not in start:
        return "utf_8"
    from charset_normalizer import from_bytes

    matches = from_bytes(start, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match).rstrip("\0"):
        raise InputError(f"it is in no format that can be read; export it as {FORMATS}")
    return match.encoding


def text_tables(
    file: TextIO, piece_values: int | None = None, size_bytes: int = 0, separators: str = SEPARATORS
) -> Iterator[Table]:
    head = _next_text(file, HEAD_CHARACTERS).removeprefix("\ufeff")
    if (turned := _with_channels_in_columns(head, file)) is not None:
        file = io.StringIO(turned)
        head = _next_text(file, HEAD_CHARACTERS)
    lines = head.rstrip("\0").split("\n")
    layout = find_layout(lines, separators)
    heading = find_heading(lines, layout)
    texts = _texts("\n".join(lines[layout.first_line :]), file, layout)
    rows = int(1.2 * size_bytes * len(lines) / max(len(head), 1))
    for columns in collected(_parsed(texts, layout), layout, heading, piece_values, rows):
        table, above = Table(columns, heading.rate_hz), lines[: layout.first_line]
        yield with_catman_header(table, above, layout, heading) if "HBM_CATMAN" in head[:20] else table


def _next_text(file: TextIO, characters: int) -> str:
    text, rest = file.read(characters), file.readline(LONGEST_LINE_CHARACTERS)
    if len(rest) == LONGEST_LINE_CHARACTERS:
        raise InputError(f"it has a line of more than {LONGEST_LINE_CHARACTERS:,} characters")
    return text + rest


def _with_channels_in_columns(head: str, file: TextIO) -> str | None:
    """The transposed text of a file that has a row for each channel: long ones, or the time first."""
    first, *others = head.split("\n", 3)[:3]
    separator = max(SEPARATORS[:-1], key=first.count)
    separator = separator if separator in first else " "
    cells = split(first, separator)
    labels = [split(line[:200], separator)[0] for line in others if line.strip()]
    timed = len(cells) > 3 and says_time(cells[0]) and {*map(kind_of, labels)} == {"text"}
    if not (timed or len(cells) >= FEWEST_SAMPLES_IN_A_ROW) or "text" in map(kind_of, cells[2:100]):
        return None
    if not any(cells[2:100]) or (timed and "missing" in map(kind_of, cells[2:4])):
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
        yield from in_order((pool.submit(parse_block, text, layout) for text in texts), THREADS)
