"""The sequential statistic: evidence summed from each of many possible moments of change until now.

The moments lie on a geometric grid, four to each doubling of age, so memory grows with the logarithm of the
longest window. Each sum restarts on a fixed schedule of the step count.
"""

from dataclasses import dataclass

import numpy as np

from twin.jit import compiled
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
class Sums:
    steps: int
    ages: Integers
    totals: Floats
    """(sums, features then regressors)"""

    @classmethod
    def empty(cls, longest: int, width: int) -> "Sums":
        count = len(schedule(longest))
        return cls(0, np.zeros(count, np.int64), np.zeros((count, width), np.float32))


@compiled(fastmath=True)
def advance_sums(
    steps: int,
    ages: Integers,
    totals: Floats,
    restarts: Integers,
    values: Floats,
    uncertainty: Floats,
    limits: Floats,
    recent: int,
) -> tuple[Floats, Integers]:
    """Add each row of `values` to the sums, in place.

    A sum's statistic is |features|^2 over its variance: its age, plus what the baseline's own `uncertainty`
    adds along its regressors, with a square for each regime, one below the other. Returns for each row the
    largest statistic over its age's limit, and which sum of what age gave it: first among all sums, then
    among those no older than `recent`.
    """
    features = values.shape[1] - len(uncertainty)
    ratios, winners = np.zeros((len(values), 2)), np.zeros((len(values), 2, 2), np.int64)
    for row in range(len(values)):
        value = values[row]
        for which in range(len(ages)):
            total = totals[which]
            if (steps + row) & (restarts[which, 0] - 1) == restarts[which, 1]:
                total[:] = 0
                ages[which] = 0
            elif ages[which] == 0:
                continue
            ages[which] += 1
            for i in range(len(value)):
                total[i] += value[i]
            age = ages[which]
            if age < SHORTEST_WINDOW:
                continue
            energy, variance = np.float32(0), float(age)
            for i in range(features):
                energy += total[i] * total[i]
            # Most sums could not lead even with their least variance.
            if energy <= ratios[row, int(age <= recent)] * variance * limits[age - 1]:
                continue
            for i in range(len(uncertainty)):
                if total[features + i] != 0:
                    first = features + i - i % uncertainty.shape[1]
                    for j in range(uncertainty.shape[1]):
                        variance += total[features + i] * uncertainty[i, j] * total[first + j]
            ratio = energy / (variance * limits[age - 1])
            for view in range(1 + (age <= recent)):
                if ratio > ratios[row, view]:
                    ratios[row, view], winners[row, view, 0], winners[row, view, 1] = ratio, which, age
    return ratios, winners
