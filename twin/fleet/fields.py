"""Whole fields of the tube: given gauges, and at moments of a flight."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twin.errors import DataWarning, InputError
from twin.files import replacing
from twin.mechanics.tube_deck import deck
from twin.models import Model
from twin.models.fleet.conditioning import COVARIANCE_DRAWS, conditioned
from twin.models.fleet.flown import Flown
from twin.models.fleet.generator.checks import conditions
from twin.models.fleet.intake import flight_notes
from twin.models.fleet.population import values_of
from twin.models.protocol import predictions
from twin.readers.for_model import read_for
from twin.signals import Floats


def given_gauges(
    model: Model, x: ArrayLike, readings: ArrayLike, draws: int, seed: int = 0
) -> Iterator[Floats]:
    """(draws, field...) for each row of `x`. `readings` is (rows, gauges) in um/m, with NaN for none."""
    twin, gauges = model.fleet_twin, model.outputs
    table, readings = conditions(x, twin.generator.names), np.array(readings, ndmin=2)
    if readings.shape != (len(table), len(gauges)) or readings.dtype.kind not in "fiu":
        raise InputError(
            f"the readings must be numbers of shape {len(table), len(gauges)}, a row for each row of x and a "
            f"column for each gauge ({', '.join(gauges) or 'the model has none'}), not {readings.shape}"
        )
    return conditioned(twin.generator, twin.airframe, table, readings.astype(float), draws, seed)


def export(
    model: Model, flight: Any, path: Path, *, times_s: Sequence[float] = (), draws: int = 0, seed: int = 0
) -> list[str]:
    """Write a deck with a step for the mean field at each time, then for `draws` more. Gives their titles.

    A deck has one tube, so a condition that is known only as a range takes its middle.
    """
    twin, recording = model.fleet_twin, model.select(read_for(model, flight))
    for note in (*recording.notes, *flight_notes(recording, twin)):
        warnings.warn(f"{recording.source}: {note}", DataWarning, stacklevel=2)
    airframe, table = twin.airframe, model.sensors.plausible(recording.matrix(model.channels))
    flown = Flown.of(table, airframe, twin.population)
    if not flown.flying.any():
        raise InputError(f"{recording.source}: there is no flight in it")
    for time_s in times_s:
        if not (0 <= time_s * model.rate_hz < len(table) and flown.flying[int(time_s * model.rate_hz)]):
            raise InputError(f"{recording.source}: it has no flight state at {time_s:g} s")
    if not (samples := [int(time_s * model.rate_hz) for time_s in times_s]):
        stress = np.concatenate([each.mean[:, -1] for each in predictions(twin, [table], 1)])
        samples = [int(np.nanargmax(stress)), int(np.nanargmin(stress))]

    x = np.tile([(each.low + each.high) / 2 for each in airframe.conditions], (len(samples), 1))
    x[:, [bool(each.channel) for each in airframe.conditions]] = table[samples, : len(model.inputs)]
    readings = flown.readings[samples] - (twin.own.zero_microstrain if twin.own else np.nan)
    fields, titles = [], []
    drawn = given_gauges(model, x, readings, max(draws, COVARIANCE_DRAWS), seed)
    for sample, some in zip(samples, drawn, strict=True):
        fields += [some.mean(axis=0, dtype=float), *some[:draws]]
        kinds = ["mean", *(f"draw {number + 1}" for number in range(draws))]
        titles += [f"{kind} at {sample / model.rate_hz:.2f} s" for kind in kinds]
    modulus_pa, wall_m = (
        float(values_of(each, airframe, x)[0]) for each in (airframe.modulus_pa, airframe.wall_m)
    )
    shaped = np.reshape(fields, (-1, *airframe.tube.field_shape))
    with replacing(path) as file:
        file.writelines(line.encode() for line in deck(airframe.tube, shaped, modulus_pa, wall_m, titles))
    return titles
