"""A grid as a text table: any separator and decimal mark, and perhaps a title, a header and row names."""

from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from twin.errors import InputError
from twin.mechanics.diffusion.problem import LARGEST_SIDE
from twin.readers.cells import number
from twin.readers.delimited import ENCODINGS
from twin.readers.layout import Layout, find_layout, split
from twin.signals import Floats

LARGEST_BYTES = 1 << 29


def read_text_grid(path: Path) -> Floats:
    lines = _lines(path)
    layout = find_layout(lines)
    first = _first_row(lines, layout)
    above = [split(line, layout.separator) for line in lines[:first] if line.strip()]
    # A data frame writes its index as a first column with no name.
    indexed = bool(above) and len(above[-1]) == len(layout.kinds) and not above[-1][0] and all(above[-1][1:])
    start = int(
        indexed or (layout.kinds[0] == "text" and split(lines[first], layout.separator)[0][:1].isalpha())
    )
    rows: list[Floats] = []
    for count, line in enumerate(lines[first:], first + 1):
        cells = split(line, layout.separator)
        if not any(cells) or (cells[0].startswith("#") and number(cells[0]) is None):
            continue
        if len(rows) > LARGEST_SIDE:
            raise InputError(f"it has more rows than the limit of {LARGEST_SIDE}")
        while len(cells) > layout.needed and not cells[-1]:
            cells.pop()
        rows.append(_numbers(cells[start:], layout.decimal, count))
        if len(cells) != layout.needed:
            raise InputError(f"line {count} has {len(cells)} values where the others have {layout.needed}")
    return np.array(rows)


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > LARGEST_BYTES:
        raise InputError(f"a text table may have up to {LARGEST_BYTES >> 20} MB; save it as a NumPy array")
    data = path.read_bytes()
    if not data.strip():
        raise InputError("the file is empty")
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError("it is not a NumPy array (.npy), an image or a text table")
    return text.removeprefix("\ufeff").splitlines()


def _first_row(lines: list[str], layout: Layout) -> int:
    """A recording may lose a flawed first row; a grid would change its shape."""
    first = layout.first_line
    for place in reversed(range(first)):
        cells = [cell for cell in split(lines[place], layout.separator) if cell]
        values = [number(cell) for cell in cells]
        if values == list(range(len(values))) != [] or (cells and 2 * values.count(None) >= len(values)):
            break
        first = place
    return first


def _numbers(cells: list[str], decimal: str, line: int) -> Floats:
    try:
        if decimal == ".":
            return np.array(cells, float)
    except ValueError:
        pass
    values = [number(cell, decimal) for cell in cells]
    for cell, value in zip(cells, values, strict=True):
        if value is None:
            raise InputError(f"line {line} has {cell[:40]!r}, which is not clearly a number")
    return np.array(values)
