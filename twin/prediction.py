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
            start_s, first, index = start_s if index else piece.start_s, index, index + len(piece)
            times_s = start_s + np.arange(first, index) / model.rate_hz
            awaited.append((times_s, slice(None) if piece.rows is None else piece.rows))
            yield model.sensors.plausible(model.wiring.physical(piece.matrix(model.channels)))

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


def _one_step(twin: Twin, tables: Iterable[Floats]) -> Iterator[_Parts]:
    state = twin.start()
    for table in tables:
        batches = []
        for first in range(0, len(table), BATCH_SAMPLES):
            state, prediction = twin.advance(state, table[first : first + BATCH_SAMPLES])
            batches.append((prediction.mean, prediction.low, prediction.high, prediction.virtual))
        yield [np.concatenate(part) for part in zip(*batches, strict=True)]
