"""The latest rows of a stream, kept in the pieces that they came in, so that adding one copies nothing."""

from typing import TypeAlias

import numpy as np

from twin.compute.jit import compiled
from twin.signals.arrays import Floats

Chunks: TypeAlias = tuple[Floats, ...]


def latest(chunks: Chunks, new: Floats, rows: int) -> Chunks:
    """The last `rows` rows of `chunks` and then `new`."""
    kept = [*chunks, new]
    excess = sum(map(len, kept)) - rows
    while excess >= len(kept[0]):
        excess -= len(kept.pop(0))
    if excess > 0:
        kept[0] = kept[0][excess:]
    return tuple(kept)


@compiled()
def standardised(table: Floats, offset: Floats, scale: Floats, spare: int) -> Floats:
    """The table's first columns as a chunk in single precision, with `spare` more for the caller to fill."""
    chunk = np.empty((len(table), len(scale) + spare), np.float32)
    for column in range(len(scale)):
        zero, factor = offset[column], 1 / scale[column]
        for row in range(len(table)):
            chunk[row, column] = (table[row, column] - zero) * factor
    return chunk
