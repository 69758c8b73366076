"""Dead sensors: channels that give no values, or always the same one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.compute.jit import compiled
from twin.detect.faults.usual import Usual
from twin.signals import Floats, Integers, Mask

SHORTEST_STUCK_RUN = 16
STUCK_FACTOR = 4
"""A run of one value is a fault when it is this many times the longest in the baseline."""
CALM_SAMPLES, CALM_SHARE = 256, 0.25
IMPOSSIBLE_SIZE = 1e6
"""Standard deviations from the baseline's mean: such a value is a logger's marker, not a measurement."""


@compiled()
def _screen(
    table: Floats, limits: Floats, inputs: int, last: Floats, counts: Integers
) -> tuple[Floats, Mask, Integers]:
    """Blanks the table's dead outputs and impossible values in place, and moves `counts` on.

    `limits` has a row for each sensor: its lowest and highest value, and the run of one value that is stuck.
    Gives the last values as they were, which values are dead, and each sensor's longest run.
    """
    dead = np.empty((len(table), len(limits)), np.bool_)
    last, longest = last.copy(), np.empty(len(limits), np.int64)
    for column in range(len(limits)):
        low, high, stuck = limits[column, 0], limits[column, 1], limits[column, 2]
        before, count, most = last[column], counts[column], 0
        for row in range(len(table)):
            value = table[row, column]
            count = count + 1 if value == before else 1
            before, most, is_possible = value, max(most, count), (low < value) & (value < high)
            dead[row, column] = is_dead = (count >= stuck) | (not is_possible)
            if is_dead and not (is_possible and column < inputs):
                table[row, column] = np.nan
        last[column], counts[column], longest[column] = before, count, most
    return last, dead, longest


def _longest_runs(table: Floats, limits: Floats) -> Integers:
    """Blanks the impossible values in place; a stuck one stays."""
    start = Runs.start(len(limits))
    return _screen(table, limits, len(limits), start.last, start.counts)[2]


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
        inputs, limits = len(mean) - len(error_shares), np.zeros((len(mean), 3))
        longest = np.max(
            [_longest_runs(np.array(table, float, order="C"), limits) for table in tables], axis=0
        )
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

    @cached_property
    def _limits(self) -> Floats:
        reach = IMPOSSIBLE_SIZE * self.deviation
        return np.column_stack([self.mean - reach, self.mean + reach, self.stuck_samples.astype(float)])

    def plausible(self, table: Floats) -> Floats:
        """The table with NaN for each value that cannot be a measurement."""
        _longest_runs(checked := np.array(table, float, order="C"), self._limits)
        return checked

    def screen(self, runs: Runs, table: Floats) -> tuple[Runs, Floats, Mask]:
        """The values that the twin may use, and which are dead. A constant input may be true, so it stays."""
        screened, counts = np.array(table, float, order="C"), runs.counts.copy()
        last, dead, _ = _screen(screened, self._limits, self.inputs, runs.last, counts)
        return Runs(last, counts), screened, dead

    def votes(self, screened: Floats, dead: Mask, blocks: int) -> Integers:
        """(blocks, channels): 1 for a dead channel, -1 for a live one, 0 where a block cannot tell.

        A dead channel is a fault only while another one shows the structure moving.
        """
        dead = dead.reshape(blocks, -1, dead.shape[1])
        faulty = dead.mean(axis=1) > 0.5
        sizes = screened[:, : len(self.mean)].reshape(dead.shape).std(axis=1)
        return np.where(faulty, ((sizes > self.moving) & ~faulty).any(axis=1, keepdims=True), -1)
