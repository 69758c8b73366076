"""The alarm for data beyond a model's range, which is plain to see without the detector."""

from itertools import compress

import numpy as np

from twin.detect.blocks import Blocks
from twin.detect.excitation import LOAD
from twin.detect.persistence import EXCUSED, Persistence
from twin.findings import Change, Finding
from twin.models.model import Model
from twin.signals import Integers, Mask, Prediction


def _mostly(marks: Mask, blocks: int) -> Mask:
    return np.asarray(marks.reshape(blocks, len(marks) // blocks, marks.shape[1]).mean(axis=1) > 0.5)


def overloads(
    model: Model,
    overload: Persistence,
    blocks: Blocks,
    prediction: Prediction,
    dead: Mask,
    strange: Mask,
    ends: Integers,
) -> tuple[Persistence, list[Finding]]:
    """A load or a condition beyond the baseline's; or whole data that keeps throwing the twin off."""
    ceiling = model.observer.excitation.ceilings[LOAD] if model.observer else np.inf
    overloaded, around = blocks.levels[:, LOAD] > ceiling, prediction.surroundings
    lost = ~blocks.usable if prediction.outside is None else np.zeros(len(ends), bool)
    signs = (overloaded, strange, lost, prediction.outside, around.unseen if around else None)
    if not overload.count and not any(np.count_nonzero(each) for each in signs if each is not None):
        return overload, []
    names, beyond = tuple[str, ...](), np.zeros((len(ends), 0), bool)
    excused = lost & dead.reshape(len(ends), -1).any(axis=1)
    if prediction.outside is not None:
        names, beyond = model.inputs, _mostly(prediction.outside, len(ends))
    if around is not None:
        # A twin that a faulty sensor has stopped stays where that sensor left it.
        unseen = _mostly(around.unseen, len(ends)) & ~excused[:, None]
        names, beyond = names + around.names, np.hstack([beyond, unseen])
    overload, turns = overload.advance(
        np.select([overloaded | strange | beyond.any(axis=1), ~lost, excused], [1, -1, EXCUSED], 1)
    )
    findings = []
    for block, opened in turns:
        channels, message = (
            model.inputs or model.outputs,
            "the load is far above anything in the baseline",
        )
        if not opened:
            message = "the data is back in range"
        elif beyond[block].any():
            channels = tuple(compress(names, beyond[block]))
            message = f"{', '.join(channels)}: outside the range that the model was trained on"
        elif strange[block] and model.inputs:
            message = "the load's spectrum is unlike any in the baseline"
        elif strange[block]:
            message = "the spectrum is unlike any in the baseline: a new kind of load, or a gross change"
        elif not overloaded[block]:
            channels, message = model.outputs, "the twin cannot follow these values; check their units"
        change: Change = "raised" if opened else "cleared"
        findings.append(Finding("outside-calibration", change, int(ends[block]), channels, message))
    return overload, findings
