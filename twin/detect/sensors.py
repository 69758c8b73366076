"""Dead sensors: channels that give no values, or always the same one."""

from dataclasses import dataclass

import numpy as np

from twin.detect.faults.usual import Usual
from twin.jit import compiled
from twin.signals import Floats, Integers, Mask

SHORTEST_STUCK_RUN = 16
STUCK_FACTOR = 4
"""A run of one value is a fault when it is this many times the longest in the baseline."""
CALM_SAMPLES, CALM_SHARE = 256, 0.25
IMPOSSIBLE_SIZE = 1e6
"""Standard deviations from the baseline's mean: such a value is a logger's marker, not a measurement."""


@compiled()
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
    """Each array has an entry for the inputs, then for the outputs. Conditions follow, and pass unchecked."""

    inputs: int
    stuck_samples: Integers
    mean: Floats
    deviation: Floats
    moving: Floats
    """The rms above which a channel shows motion, not just its own noise."""
    usual: Usual | None = None
    """Without it, only dead sensors are recognised."""

    @classmethod
    def fit(
        cls, tables: list[Floats], mean: Floats, deviation: Floats, error_shares: Floats
    ) -> "SensorCheck":
        """`error_shares` are the outputs' one-step errors over their rms, which bound their noise."""
        start, inputs = Runs.start(len(mean)), len(mean) - len(error_shares)
        longest = np.max([repeats(table, start.last, start.counts).max(axis=0) for table in tables], axis=0)
        moving = deviation * np.clip(1.4 * np.pad(error_shares, (inputs, 0)), 0.2, 0.7)
        # Where bursts make up most of the rms, the usual motion is far smaller.
        parts = [
            table[: len(table) - len(table) % CALM_SAMPLES].reshape(-1, CALM_SAMPLES, len(mean))
            for table in tables
        ]
        sizes = np.concatenate([part.std(axis=1) for part in parts])
        if len(sizes := sizes[(sizes > 0).all(axis=1)]):
            moving = np.minimum(moving, np.quantile(sizes, CALM_SHARE, axis=0))
        return cls(inputs, np.maximum(STUCK_FACTOR * longest, SHORTEST_STUCK_RUN), mean, deviation, moving)

    def plausible(self, table: Floats) -> Floats:
        """The table with NaN for each value that cannot be a measurement."""
        checked = np.array(table, float)
        sensed = checked[:, : len(self.mean)]
        sensed[~(np.abs(sensed - self.mean) < IMPOSSIBLE_SIZE * self.deviation)] = np.nan
        return checked

    def screen(self, runs: Runs, table: Floats) -> tuple[Runs, Floats, Mask]:
        """The values that the twin may use, and which are dead. A constant input may be true, so it stays."""
        width, screened = len(self.mean), self.plausible(table)
        counts = repeats(np.ascontiguousarray(table[:, :width]), runs.last, runs.counts)
        dead = np.isnan(screened[:, :width]) | (counts >= self.stuck_samples)
        if dead.any():
            screened[:, self.inputs : width][dead[:, self.inputs :]] = np.nan
        return Runs(table[-1, :width].copy(), counts[-1].copy()), screened, dead

    def votes(self, screened: Floats, dead: Mask, blocks: int) -> Integers:
        """(blocks, channels): 1 for a dead channel, -1 for a live one, 0 where a block cannot tell.

        A dead channel is a fault only while another one shows the structure moving.
        """
        dead = dead.reshape(blocks, -1, dead.shape[1])
        faulty = dead.mean(axis=1) > 0.5
        sizes = screened[:, : len(self.mean)].reshape(dead.shape).std(axis=1)
        return np.where(faulty, ((sizes > self.moving) & ~faulty).any(axis=1, keepdims=True), -1)
