"""Dead sensors: channels that give no values, or always the same one."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from twin.signals import Floats, Integers, Mask

SHORTEST_STUCK_RUN = 16
STUCK_FACTOR = 4
"""A run of one value is a fault when it is this many times the longest in the baseline."""
MOVING_SHARE = 0.3
"""Of a channel's rms in the baseline."""
IMPOSSIBLE_SIZE = 1e6
"""Standard deviations from the baseline's mean: such a value is a logger's marker, not a measurement."""


@njit(cache=True, nogil=True)
def repeats(table: Floats, last: Floats, before: Integers) -> Integers:
    """For each value, how many in a row up to it are equal, given the `last` values and their own counts."""
    counts = np.empty(table.shape, np.int64)
    for row in range(len(table)):
        for column in range(table.shape[1]):
            same = table[row, column] == (table[row - 1, column] if row else last[column])
            counts[row, column] = 1 + same * (counts[row - 1, column] if row else before[column])
    return counts


@dataclass(frozen=True)
class Runs:
    last: Floats
    counts: Integers

    @classmethod
    def start(cls, channels: int) -> "Runs":
        return cls(np.full(channels, np.nan), np.zeros(channels, np.int64))


@dataclass(frozen=True)
class SensorCheck:
    stuck_samples: Integers
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, tables: list[Floats], mean: Floats, deviation: Floats) -> "SensorCheck":
        start = Runs.start(len(mean))
        longest = np.max([repeats(table, start.last, start.counts).max(axis=0) for table in tables], axis=0)
        return cls(np.maximum(STUCK_FACTOR * longest, SHORTEST_STUCK_RUN), mean, deviation)

    def screen(self, runs: Runs, table: Floats) -> tuple[Runs, Floats]:
        """The table with NaN for each value that is stuck or impossible."""
        counts = repeats(table, runs.last, runs.counts)
        alive = (np.abs(table - self.mean) < IMPOSSIBLE_SIZE * self.deviation) & (counts < self.stuck_samples)
        return Runs(table[-1].copy(), counts[-1].copy()), table if alive.all() else np.where(
            alive, table, np.nan
        )

    def faults(self, screened: Floats, blocks: int) -> tuple[Mask, Integers]:
        """The dead channels of each block, and its vote: 1 for a fault, -1 for none, 0 where it cannot tell.

        A dead channel is a fault only while another one shows the structure moving.
        """
        missing = np.isnan(screened).reshape(blocks, -1, screened.shape[1])
        if not missing.any():
            return missing[:, 0], np.full(blocks, -1)
        dead = missing.mean(axis=1) > 0.5
        sizes = ((screened - self.mean) / self.deviation).reshape(missing.shape).std(axis=1)
        moving = (sizes > MOVING_SHARE).any(axis=1)
        return dead, np.where(dead.any(axis=1), moving, -1)
