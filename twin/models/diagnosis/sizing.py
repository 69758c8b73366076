"""If the fresh rows of a change are beyond one linear step, they give way to one from a refit."""

from dataclasses import replace

import numpy as np

from twin.compute.together import pause
from twin.models.diagnosis.afresh import change_of_modes
from twin.models.diagnosis.case import Case
from twin.models.diagnosis.descent import descend
from twin.models.diagnosis.diagnoser import Diagnoser, is_ambient, tuned_network
from twin.models.diagnosis.ledger import BLOCKS, POWER, UNSIZED, Ledger
from twin.models.diagnosis.trial import Trial
from twin.models.dynamic.twin import DynamicTwin
from twin.signals import Floats
from twin.signals.chunks import Chunks

FIRST_STEPS, LATER_STEPS = 10, 1
LARGE_POWER = 1.3
AFRESH_SHARE = 0.3
"""Of the information in the samples: what is left for the modes when all else is identified with them."""


def sized(
    diagnoser: Diagnoser,
    case: Case | None,
    fresh: Ledger,
    point: Floats,
    kept: Chunks,
    twin: DynamicTwin,
    end: int,
    names: int,
) -> tuple[Ledger, Floats]:
    """The fresh rows, and the change that the last of them is linearised about. `point` was that before."""
    trends, block = diagnoser.trends, diagnoser.block_samples
    since = case.since if case and fresh.ends[-1] > case.since else 0
    rows = fresh.after(since)
    # Without inputs, the residual's size tells of the load alone.
    before = rows.means[POWER] if twin.stepper.scaling.inputs else 1.0
    if not (trends.is_far(diagnoser.weigh(rows)) or (case and before > LARGE_POWER)):
        return fresh, 0 * point
    pause()
    row, is_rough = rows.grouped(np.zeros(1, int)), True
    network = tuned_network(twin, row, names)
    trial = Trial.on(np.concatenate(kept)[-(end - rows.starts[0]) :], network, twin.stepper.tracker)
    samples = len(trial.weights)
    if is_ambient(twin) and samples and (found := change_of_modes(trial, trends)) is not None:
        share = AFRESH_SHARE * samples / (row.blocks * block)
        normals = share * np.column_stack([row.information, row.information @ found])
        row, point, is_rough = replace(row, normals=normals.astype(np.float32)[None]), found, False
    elif samples >= block:
        is_new = not point.any() or (case and end - case.raised < diagnoser.interval_samples)
        steps = FIRST_STEPS if is_new else LATER_STEPS
        point, there, after = descend(trial, point, steps, row, diagnoser.weigh, diagnoser.lineup, trends)
        if np.isfinite(after):
            is_unexplained = before > LARGE_POWER and after > max(LARGE_POWER, (1 + before) / 2)
            row, is_rough = diagnoser.floor.unbiased(there), is_ambient(twin) or is_unexplained
    else:
        point = 0 * point
    sums = row.sums.copy()
    sums[:, UNSIZED] = is_rough * sums[:, BLOCKS]
    return Ledger.joined(fresh[fresh.ends <= since], replace(row, sums=sums)), point
