"""Sizes a large change by Gauss-Newton steps on kept samples."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from twin.models.diagnosis.causes import WORTH, Lineup
from twin.models.diagnosis.floor import Weighed
from twin.models.diagnosis.ledger import Ledger
from twin.models.diagnosis.trends import Trends
from twin.models.diagnosis.trial import Trial
from twin.signals import Floats

STRIDES = (0.3, 1.0, 3.0)
"""Times the linear step, which falls short of a mode that has moved by more than its width."""
SHARES = (0.6, 1.0)
"""Of a region's linear estimate, which overshoots where it is made from the modes' shifts."""
SETTLED_POWER = 0.02


def _proposals(
    point: Floats, total: Weighed, left: Weighed, lineup: Lineup, trends: Trends
) -> Iterator[Floats]:
    step = trends.basis @ left.estimate(trends.basis)[0]
    yield from (point + stride * step for stride in STRIDES)
    for basis in (lineup.basis[:, region] for region in lineup.regions):
        target = basis @ total.estimate(basis)[0]
        yield from (share * target + total.harmless(target) for share in SHARES)
        yield from [point + STRIDES[-1] * (target - point)] * bool((basis.T @ point).any())


def descend(
    trial: Trial,
    point: Floats,
    steps: int,
    row: Ledger,
    weigh: Callable[[Ledger], Weighed],
    lineup: Lineup,
    trends: Trends,
) -> tuple[Floats, Ledger, float]:
    """From the change `point` to a better one. Returns it, `row` as linearised there, and the power left.

    The modes and each region compete at every step: the modes find their way from further off, and a region
    fits better once they have.
    """
    start, values = np.zeros(trial.network.states, np.float32), trial.segment.measured.size
    for step in range(steps + 1):
        start = trial.start(point, start)
        normal, power = trial.normal(point, start)
        if not np.isfinite(normal).all():
            return 0 * point, row, np.inf
        left = replace(row, normals=(normal / power).astype(np.float32)[None])
        there = left.less(-point)
        total, rest = weigh(there), weigh(left)
        cause = lineup.explain(total)
        best = lineup.basis[:, cause.members] @ cause.sizes if cause else 0 * point
        best += total.harmless(best)
        apart = (best - point) @ there.information @ (best - point) - 2 * len(point)
        if step == steps or (apart < SETTLED_POWER * values and not trends.is_far(rest)):
            break
        tried = [point, best, *_proposals(point, total, rest, lineup, trends)]
        costs = [values * np.log(trial.power(each, start)) + WORTH * np.count_nonzero(each) for each in tried]
        if not np.argmin(costs):
            break
        point = tried[np.argmin(costs)]
    return point, there, power
