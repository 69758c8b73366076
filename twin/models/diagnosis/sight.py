"""The smallest changes that the score tests catch in a given time, worked out from their thresholds."""

import numpy as np

from twin.detect.baseline import Calibration
from twin.detect.scan import SHORTEST_WINDOW
from twin.models.diagnosis.causes import Lineup
from twin.models.diagnosis.ledger import Ledger
from twin.models.diagnosis.overview import Visible
from twin.signals import Floats

TIMES_S = (60.0, 3600.0)
MOST_BLOCKS = 2048
MARGIN = 1.28
"""In standard deviations: evidence that is expected this far above a threshold passes it 9 times in 10."""
ALLOWANCE = 1.2
"""The load of any one minute may be weaker than usual, and a real change is never quite a sensitivity."""
STEP = 1e-3


def _smallest(calibration: Calibration, leans: Floats, rows: slice, blocks: int) -> Floats:
    """`leans` is (blocks, features, changes): how one unit of each change moves each block's features."""
    table, best = calibration.scores, np.full(leans.shape[2], np.inf)
    scales = STEP / (np.abs(leans).max(axis=(0, 1)) + 1e-30)
    for test in calibration.rule.tests if blocks >= SHORTEST_WINDOW else ():
        if test.question.source != "scores":
            continue
        standardiser, columns = test.standardiser, list(test.question.columns)
        regressors, weights = table.regressors[rows], table.weights[rows]
        usual = regressors @ standardiser.means
        steps = [
            standardiser.apply(usual + scale * lean[:, columns], regressors, weights).mean(axis=0)
            for lean, scale in zip(leans.transpose(2, 0, 1), scales, strict=True)
        ]
        drifts = np.linalg.norm(np.array(steps)[:, : len(columns)], axis=1) / scales + 1e-30
        shared = steps[0][len(columns) :] @ standardiser.uncertainty @ steps[0][len(columns) :]
        ages = np.arange(SHORTEST_WINDOW, min(blocks, len(test.limits)) + 1)
        # The sums restart on a schedule, so the longest windows come round only now and then.
        needed = np.sqrt(np.maximum(test.limits[ages - 1] - (standardiser.energy - 1), 1)) + MARGIN
        per_block = needed * np.sqrt(1 / ages + shared)
        if (possible := per_block < standardiser.largest_norm).any():
            best = np.minimum(best, per_block[possible].min() / drifts)
    return np.asarray(ALLOWANCE * best)


def visible_changes(
    calibration: Calibration, baseline: Ledger, lineup: Lineup, members: list[int]
) -> tuple[Visible, ...]:
    """`baseline` has a row for each of the calibration's judged blocks."""
    rows = slice(None, None, -(-len(baseline) // MOST_BLOCKS))
    mixing, information = calibration.observer.scores.mixing, baseline.normals[rows, :, :-1]
    mixed = mixing.T @ information
    leans = (
        mixed
        @ lineup.basis[:, members]
        / np.sqrt(np.abs(np.sum(mixed * mixing.T, axis=2)) + 1e-30)[..., None]
    )
    sizes = [_smallest(calibration, leans, rows, int(s / calibration.rule.block_s)) for s in TIMES_S]
    return tuple(
        Visible(
            each.place, each.quantity, each.unit, *(float(size) if size < np.inf else None for size in pair)
        )
        for each, *pair in zip((lineup.suspects[i] for i in members), *sizes, strict=True)
    )
