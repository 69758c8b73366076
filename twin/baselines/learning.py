"""A first baseline: from the recordings to a model that keeps a sample of them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from twin import fitting
from twin.baselines.keeping import kept_baseline, marks_of, with_origin
from twin.baselines.sample import LIMITS, Material, Sample
from twin.baselines.slow import slow_among, temperatures
from twin.channel_table import apply_table
from twin.detect.baseline import require_hours
from twin.errors import DataWarning
from twin.fitting.roles import MOST_CONDITIONS, Roles
from twin.mechanics.structure import Structure
from twin.mechanics.structure_file import read_structure
from twin.models import Model
from twin.signals import Recording
from twin.signals.names import find
from twin.signals.wiring import Sensor, calibrated, spellings

Tell = Callable[[str], None]


def learn(
    material: Material,
    asked: Roles,
    structure: str | Path | None,
    table: tuple[Sensor, ...],
    false_alarm_hours: float,
    tell: Tell,
) -> tuple[Model, list[Recording]]:
    """The model, and what it was fitted on, with the channel table applied."""
    require_hours(false_alarm_hours)
    known = read_structure(Path(structure)) if structure else None
    tell("Reading the recordings")
    roles, sample = _gathered(material, asked, known, table, tell)
    recordings = [each.select(roles.channels, {}) for each in sample.recordings]
    inputs, outputs, conditions = roles._replace(outputs=asked.outputs)
    model = fitting.fit(
        recordings, inputs, outputs, known, material.rate_hz, false_alarm_hours, tell, conditions=conditions
    )
    # The structure file may spell a name in its own way.
    used = {name: find(name, [sensor.name for sensor in table], {}) for name in model.channels}
    rows = tuple(replace(sensor, name=name) for sensor in table for name in used if used[name] == sensor.name)
    model = replace(
        with_origin(model, sample.remarks),
        table=rows or None,
        marks=marks_of(model, recordings),
        baseline=kept_baseline(model, [(0, recording) for recording in recordings], known),
    )
    return model, recordings


def _gathered(
    material: Material, asked: Roles, structure: Structure | None, table: tuple[Sensor, ...], tell: Tell
) -> tuple[Roles, Sample]:
    first = apply_table(material.begin(spellings(asked.conditions, table), LIMITS), table)
    roles, guessed = Roles.of(first, *asked, structure), tuple[str, ...]()
    if is_open := not (asked.outputs or structure):
        unnamed = [name for name in first.channels if name not in roles.inputs + roles.conditions]
        guessed = temperatures(first, unnamed, material.rate_hz)
    if guessed and (asked.conditions or len(guessed) > MOST_CONDITIONS):
        _say(f"left out the temperatures {', '.join(guessed)}; --conditions or --outputs takes them in")
        roles, guessed = roles._replace(outputs=tuple(n for n in roles.outputs if n not in guessed)), ()
    elif guessed:
        first = calibrated(material.begin(spellings(guessed, table), LIMITS), table)
        roles = Roles.of(first, asked.inputs, (), guessed, None)
    del first
    units, lacking = dict(structure.units if structure else {}), set[str]()

    def prepare(piece: Recording) -> Recording:
        piece = calibrated(piece, table)
        lacking.update(absent := [name for name in guessed if not find(name, piece.channels, piece.units)])
        piece = replace(
            piece, channels={**piece.channels, **{n: np.full(len(piece), np.nan) for n in absent}}
        )
        piece = piece.select(roles.channels, units)
        units.update({**piece.units, **units})
        return piece

    sample = material.sample(roles, prepare, tell)
    if is_open:
        roles = _settled(roles, guessed, lacking, sample.recordings, material.rate_hz)
    return roles, sample


def _settled(
    roles: Roles,
    guessed: Sequence[str],
    lacking: set[str],
    recordings: Sequence[Recording],
    rate_hz: float | None,
) -> Roles:
    """Where no outputs were named: says what became of the channels that are no vibration."""
    lacking |= {name for name in guessed if all(np.isnan(each.channels[name]).all() for each in recordings)}
    for name in guessed:
        _say(
            f"left out {name}, a temperature that not every recording has"
            if name in lacking
            else f"{name} is a temperature, so it was taken as a condition and not as an output, and later "
            "recordings need it too; naming the --outputs leaves it out"
        )
    for name in (slow := slow_among(recordings, roles.outputs, rate_hz)):
        _say(
            f"left out {name}, which changes far more slowly than the other channels; name it with "
            "--conditions if it acts on the structure, or with --outputs if it is a response"
        )
    return roles._replace(
        outputs=tuple(name for name in roles.outputs if name not in slow),
        conditions=tuple(name for name in roles.conditions if name not in lacking),
    )


def _say(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=2)
