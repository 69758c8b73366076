"""Finding the messages of a binary log, a few megabytes at a time.

The autopilots' own libraries make a Python object of each message, and an hour has millions. So a
compiled loop for each format finds where messages start, and NumPy decodes each kind at once.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twin.compute.jit import compiled
from twin.readers.flight.messages import Columns
from twin.signals import Integers

Bytes: TypeAlias = NDArray[np.uint8]
Walk: TypeAlias = Callable[[Bytes, int, Integers, Integers], tuple[int, int, int]]
"""(data, stop, table, starts): notes in `starts` each whole message that starts before `stop`. Gives their
number, where it ended, and how many bytes it had to skip. `table` is what it knows of each kind."""

PIECE_BYTES = 1 << 22
MARGIN_BYTES = 1 << 17
"""More than any message, so that only the end of the file can cut one."""
CUT_NOTE = "the file is cut short; its last, unfinished message was left out"


def pieces(
    path: Path, first_byte: int, walk: Walk, table: Integers, notes: list[str]
) -> Iterator[tuple[Bytes, Integers]]:
    """Runs of the file, and where messages start in them. Damage and a cut end are added to `notes`."""
    held, skipped, more = b"", 0, True
    with path.open("rb") as file:
        file.seek(first_byte)
        while more:
            fresh = file.read(PIECE_BYTES)
            more, data = len(fresh) == PIECE_BYTES, np.frombuffer(held + fresh, np.uint8)
            starts = np.empty(len(data) // 3 + 1, np.int64)
            count, end, passed = walk(data, len(data) - more * MARGIN_BYTES, table, starts)
            held, skipped = data[end:].tobytes(), skipped + passed
            yield data, starts[:count]
    if skipped:
        notes.append(f"{skipped:,} damaged bytes were skipped")
    if held:
        notes.append(CUT_NOTE)


@compiled()
def _copied(data: Bytes, starts: Integers, lengths: Integers, width: int) -> Bytes:
    rows = np.zeros((len(starts), width), np.uint8)
    for row in range(len(starts)):
        for place in range(min(lengths[row], width)):
            rows[row, place] = data[starts[row] + place]
    return rows


def decoded(data: Bytes, starts: Integers, lengths: Integers, layout: np.dtype[Any]) -> Columns:
    """The layout's fields of each message. One that is shorter than the layout ends in zeros."""
    if not layout.names:
        return {}
    records = _copied(data, starts, lengths, layout.itemsize).view(layout)[:, 0]
    return {field: records[field].copy() for field in layout.names}


def layout_of(fields: list[tuple[str, str]], wanted: list[str]) -> np.dtype[Any]:
    """Of packed (name, NumPy type) fields, only the wanted ones; so a position is never even decoded."""
    offsets = np.cumsum([0] + [np.dtype(kind).itemsize for _, kind in fields]).tolist()
    rows = [
        place for name, place in {name: n for n, (name, _) in enumerate(fields)}.items() if name in wanted
    ]
    names, kinds = ([fields[row][part] for row in rows] for part in (0, 1))
    return np.dtype({"names": names, "formats": kinds, "offsets": [offsets[row] for row in rows]})
