"""A model's predictions for a recording, as named columns."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from twin.errors import InputError
from twin.models import Model
from twin.models.dynamic.twin import DynamicTwin
from twin.models.fleet.twin import FleetTwin
from twin.models.protocol import BATCH_SAMPLES, Twin
from twin.signals import Floats, Integers, Recording

PART_SAMPLES = 4 * BATCH_SAMPLES
_Parts = Sequence[Floats]
"""The mean, the interval's two ends, and the virtual sensors."""
_SUFFIXES = ("", "_low", "_high")


def predicted_rows(
    model: Model, pieces: Iterable[Recording], *, free_run: bool = False
) -> Iterator[dict[str, Floats]]:
    """`time`, then NAME, NAME_low and NAME_high for each output, then the virtual sensors: a row for each
    row of the recording's file, a piece at a time. A row without inputs has no prediction."""
    twin, names = model.twin, model.outputs
    awaited = deque[tuple[Floats, Integers | slice]]()

    def tables() -> Iterator[Floats]:
        start_s, index = 0.0, 0
        for piece in pieces:
            if not len(piece):
                raise InputError(f"{piece.source}: there are no samples to predict")
            piece = model.select(piece)
            start_s = start_s if index else piece.start_s
            whole = model.sensors.plausible(model.wiring.physical(piece.matrix(model.channels)))
            for span, rows in _parts_of(piece):
                table = whole[span]
                awaited.append((start_s + np.arange(index, index + len(table)) / model.rate_hz, rows))
                index += len(table)
                yield table

    if isinstance(twin, FleetTwin):
        if free_run:
            raise InputError("a fleet twin has no free run: it needs no outputs, so leave out --free-run")
        names, parts = names + twin.derived, _one_step(twin, tables())
    elif not free_run:
        parts = _one_step(twin, tables())
    elif isinstance(twin, DynamicTwin):
        parts = twin.free_pieces(tables())
    else:
        whole = twin.free_run(np.concatenate(held := list(tables())))
        ends = np.cumsum([len(table) for table in held[:-1]], dtype=int)
        parts = zip(*(np.split(part, ends) for part in whole), strict=True)
    for *bands, virtual in parts:
        times_s, rows = awaited.popleft()
        columns = {"time": times_s}
        for place, name in enumerate(names):
            columns |= {name + suffix: band[:, place] for suffix, band in zip(_SUFFIXES, bands, strict=True)}
        columns |= dict(zip(twin.virtual, virtual.T, strict=False))
        yield {name: np.asarray(values[rows], float) for name, values in columns.items()}


def _parts_of(piece: Recording) -> Iterator[tuple[slice, Integers | slice]]:
    """Stretches of its samples, and which of each are rows of the file. Newest first, it stays whole."""
    rows = piece.rows
    length = len(piece) if rows is not None and np.any(rows[1:] < rows[:-1]) else PART_SAMPLES
    for first in range(0, len(piece), length):
        inside = slice(None) if rows is None else rows[(first <= rows) & (rows < first + length)] - first
        yield slice(first, first + length), inside


def _one_step(twin: Twin, tables: Iterable[Floats]) -> Iterator[_Parts]:
    state = twin.start()
    for table in tables:
        batches = []
        for first in range(0, len(table), BATCH_SAMPLES):
            state, prediction = twin.advance(state, table[first : first + BATCH_SAMPLES])
            batches.append((prediction.mean, prediction.low, prediction.high, prediction.virtual))
        yield [np.concatenate(part) for part in zip(*batches, strict=True)]
