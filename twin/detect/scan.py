"""The sequential statistic: evidence summed from each of many possible moments of change until now.

The moments lie on a geometric grid, four to each doubling of age, so memory grows with the logarithm of the
longest window. Each sum restarts on a fixed schedule of the step count.
"""

from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.compute.lanes import WIDTH, inlined, lanes_of, load, store
from twin.signals import Floats, Integers

SHORTEST_WINDOW = 3
"""A knock that straddles two blocks must not be enough."""


def schedule(longest: int) -> Integers:
    """(sums, 2): each sum's period and phase, in steps. `longest` is a power of two, at least 8."""
    top = longest // 8
    spacings = [1 << level for level in range(top.bit_length() - 1)]
    rows = [(8 * spacing, phase * spacing) for spacing in spacings for phase in (1, 3, 5, 7)]
    return np.array(rows + [(longest, phase * top) for phase in range(8)])


def spacing_at(ages: Integers) -> Integers:
    """How far apart the moments of change are that reach these ages."""
    return np.asarray(2 ** np.maximum(0, np.ceil(np.log2(ages)) - 3), int)


@dataclass(frozen=True)
class Scan:
    """The sums of several tests that step together."""

    steps: int
    totals: Floats
    """(each test's features then its regressors, sums), float32 in whole lanes."""


@dataclass(frozen=True)
class Sums:
    """Those of one test, in checkpoints before version 4."""

    steps: int
    ages: Integers
    totals: Floats
    """(sums, features then regressors)"""


@inlined
def _add(totals: Floats, value: Floats, roots: Floats, ages: Floats, statistics: Floats) -> None:
    """Adds one step to one test's sums, and sets their statistics.

    That is |features|^2 over the variance: a sum's age, plus what the baseline's own uncertainty adds along
    the regressors of each regime.
    """
    slots, (regimes, count, _) = len(ages), roots.shape
    features = len(value) - regimes * count
    for lane in range(0, slots, WIDTH):
        variance = load(ages, lane)
        energy = lanes_of(0)
        for i in range(len(value)):
            total = load(totals, i * slots + lane) + value[i]
            store(totals, i * slots + lane, total)
            if i < features:
                energy = energy + total * total
        for regime in range(regimes):
            for axis in range(count):
                lean, first = lanes_of(0), (features + regime * count) * slots + lane
                for i in range(count):
                    lean = lean + load(totals, first + i * slots) * roots[regime, axis, i]
                variance = variance + lean * lean
        store(statistics, lane, energy / variance)


@compiled()
def advance_sums(
    steps: int,
    totals: Floats,
    restarts: Integers,
    values: Floats,
    edges: Integers,
    roots: Floats,
    limits: Floats,
    recent: int,
) -> tuple[Floats, Integers]:
    """Adds each row of `values` to the sums, in place.

    Returns for each row and test the statistic that is largest against its age's limit, and which sum of
    what age gave it: first among all sums, then among those no older than `recent`.
    """
    tests, regressors = len(roots), roots.shape[1] * roots.shape[2]
    best, winners = np.zeros((len(values), tests, 2)), np.ones((len(values), tests, 2, 2), np.int64)
    ages, statistics = np.zeros(totals.shape[1], np.float32), np.zeros(totals.shape[1], np.float32)
    for row in range(len(values)):
        for which in range(len(restarts)):
            elapsed = steps + row - restarts[which, 1]
            ages[which] = (elapsed >= 0) * ((elapsed & (restarts[which, 0] - 1)) + 1)
            if ages[which] == 1:
                for i in range(len(totals)):
                    totals[i, which] = 0
        for test in range(tests):
            first, stop = edges[test] + test * regressors, edges[test + 1] + (test + 1) * regressors
            _add(totals[first:stop], values[row, first:stop], roots[test], ages, statistics)
            for view in range(1 + (recent > 0)):
                largest, leader = np.float32(0), -1
                for which in range(len(restarts)):
                    if SHORTEST_WINDOW <= ages[which] <= (recent if view else len(limits)):
                        ratio = statistics[which] / limits[np.uint32(ages[which] - 1), test]
                        largest, leader = max(ratio, largest), which if ratio > largest else leader
                if leader >= 0:
                    best[row, test, view] = statistics[leader]
                    winners[row, test, view, 0], winners[row, test, view, 1] = leader, ages[leader]
    return best, winners
