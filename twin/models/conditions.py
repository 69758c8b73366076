"""Alarms for what is plain to see without the detector: dead sensors, and data beyond a model's range."""

from itertools import compress

import numpy as np

from twin.detect.observation import Blocks
from twin.detect.persistence import EXCUSED, Persistence
from twin.findings import Change, Finding
from twin.models.model import Model
from twin.signals import Floats, Integers, Mask


def sensor_faults(
    model: Model, fault: Persistence, screened: Floats, dead: Mask, ends: Integers
) -> tuple[Persistence, list[Finding]]:
    faulty, votes = model.sensors.faults(screened, dead, len(ends))
    fault, turns = fault.advance(votes)
    findings = []
    for block, opened in turns:
        channels = tuple(name for name, is_out in zip(model.channels, faulty[block], strict=True) if is_out)
        message = (
            f"{', '.join(channels)}: no values, or always the same one" if opened else "all sensors are back"
        )
        findings.append(
            Finding("sensor-fault", "raised" if opened else "cleared", int(ends[block]), channels, message)
        )
    return fault, findings


def overloads(
    model: Model, overload: Persistence, blocks: Blocks, outside: Mask | None, dead: Mask, ends: Integers
) -> tuple[Persistence, list[Finding]]:
    """A load beyond the baseline's; or whole data on which the twin keeps having to start again."""
    findings = []
    overloaded = np.zeros(len(ends), bool)
    if model.observer:
        overloaded = model.observer.excitation.overloaded(blocks.levels)
    following, beyond = blocks.usable, np.zeros((len(ends), 0), bool)
    if outside is not None:
        following = np.ones(len(ends), bool)
        beyond = outside.reshape(len(ends), model.block_samples, -1).mean(axis=1) > 0.5
    broken = dead.reshape(len(ends), -1).any(axis=1)
    overload, turns = overload.advance(
        np.select([overloaded | beyond.any(axis=1), following, broken], [1, -1, EXCUSED], 1)
    )
    for block, opened in turns:
        channels, message = (
            model.inputs or model.outputs,
            "the load is far above anything in the baseline",
        )
        if not opened:
            message = "the data is back in range"
        elif beyond[block].any():
            channels = tuple(compress(model.inputs, beyond[block]))
            message = f"{', '.join(channels)}: outside the range that the model was trained on"
        elif not overloaded[block]:
            channels, message = model.outputs, "the twin cannot follow these values; check their units"
        change: Change = "raised" if opened else "cleared"
        findings.append(Finding("outside-calibration", change, int(ends[block]), channels, message))
    return overload, findings
