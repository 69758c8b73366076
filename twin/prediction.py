"""A model's predictions for a recording, as named columns."""

from collections.abc import Iterator

import numpy as np

from twin.errors import InputError
from twin.models import Model
from twin.models.fleet.twin import FleetTwin
from twin.models.protocol import BATCH_SAMPLES, Twin
from twin.signals import Floats, Recording

_Columns = tuple[Floats, Floats, Floats, Floats]


def _one_step(twin: Twin, table: Floats) -> Iterator[_Columns]:
    state = twin.start()
    for first in range(0, len(table), BATCH_SAMPLES):
        state, prediction = twin.advance(state, table[first : first + BATCH_SAMPLES])
        yield prediction.mean, prediction.low, prediction.high, prediction.virtual


def predict(model: Model, recording: Recording, *, free_run: bool = False) -> dict[str, Floats]:
    """`time`, then NAME, NAME_low and NAME_high for each output, then the virtual sensors: a row for each
    row of the recording's file. A row without inputs has no prediction."""
    if not len(recording):
        raise InputError(f"{recording.source}: there are no samples to predict")
    recording = model.select(recording)
    table = model.sensors.plausible(model.wiring.physical(recording.matrix(model.channels)))
    if not free_run:
        pieces = list(_one_step(model.twin, table))
    elif isinstance(model.twin, FleetTwin):
        raise InputError("a fleet twin has no free run: it needs no outputs, so leave out --free-run")
    else:
        pieces = [model.twin.free_run(table)]
    rows = slice(None) if recording.rows is None else recording.rows

    def column(part: int, place: int) -> Floats:
        return np.concatenate([piece[part][:, place] for piece in pieces], dtype=float)[rows]

    columns: dict[str, Floats] = {"time": (recording.start_s + np.arange(len(table)) / model.rate_hz)[rows]}
    stresses = model.twin.derived if isinstance(model.twin, FleetTwin) else ()
    for place, name in enumerate(model.outputs + stresses):
        columns |= {name + suffix: column(part, place) for part, suffix in enumerate(("", "_low", "_high"))}
    return columns | {name: column(3, place) for place, name in enumerate(model.twin.virtual)}
