"""The residual's lean along each sensitivity, kept over time in bounded memory.

With sensitivities S and residual r, a stretch of data is summed up by its information H = S'S and its pull
b = S'r. Both add over stretches, and the change that explains them solves H change = b.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.detect.blocks import Blocks
from twin.detect.excitation import ACTIVITY
from twin.jit import compiled
from twin.signals import Floats, Integers, Mask, Prediction

BLOCKS, LEVEL, BEYOND, POWER, UNSIZED, SURROUNDINGS = range(6)
"""Columns of `Ledger.sums`, each summed over blocks: 1, the activity's level, how far that lies beyond the
baseline's, the residual's power, 1 if a change was too large to size, then the surroundings' values and
coordinates."""
ROWS_PER_DOUBLING = 4


def sample_weights(prediction: Prediction) -> Floats:
    """What puts each sample's sensitivities in the residual's unit; 0 where that says nothing."""
    return np.divide(prediction.valid, 1 if prediction.noise is None else prediction.noise, dtype=np.float32)


@compiled()
def _grouped(normals: Floats, firsts: Integers) -> Floats:
    """As `np.add.reduceat`, which is ten times slower along a first axis."""
    totals, group = np.zeros((len(firsts), normals.shape[1]), normals.dtype), 0
    for row in range(firsts[0], len(normals)):
        while group + 1 < len(firsts) and firsts[group + 1] <= row:
            group += 1
        for entry in range(normals.shape[1]):
            totals[group, entry] += normals[row, entry]
    return totals


@dataclass(frozen=True)
class Ledger:
    """A row for each stretch of judged data, the oldest first."""

    starts: Integers
    ends: Integers
    normals: Floats
    """(rows, sensitivities, sensitivities + 1): H, then b."""
    sums: Floats

    @classmethod
    def of(cls, prediction: Prediction, blocks: Blocks, ends: Integers) -> "Ledger":
        """A row for each block."""
        count, samples = blocks.residual.shape[:2]
        scale = sample_weights(prediction)[:, None]
        flat = prediction.sensitivities.reshape(len(scale), -1) * scale
        slopes = flat.reshape(count, -1, prediction.sensitivities.shape[2])
        residual, across = blocks.residual.reshape(count, -1, 1), slopes.swapaxes(1, 2)
        power = np.einsum("bkc,bkc->b", residual, residual) / residual.shape[1]
        # A knock counts for less, as does data that the twin no longer follows.
        normals = np.concatenate([across @ slopes, across @ residual], axis=2)
        normals /= np.maximum(power, 1)[:, None, None]
        sums = np.zeros((count, SURROUNDINGS))
        sums[:, BLOCKS], sums[:, LEVEL], sums[:, POWER] = 1, blocks.levels[:, ACTIVITY], power
        if around := prediction.surroundings:
            middles = slice(samples // 2, None, samples)
            sums = np.hstack([sums, around.values[middles], around.coordinates[middles]])
        return cls(ends - samples, ends, normals, sums)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, rows: slice | Mask | Integers) -> "Ledger":
        return Ledger(self.starts[rows], self.ends[rows], self.normals[rows], self.sums[rows])

    def emptied(self) -> "Ledger":
        """Unlike a slice, it does not keep these rows in memory."""
        return self[np.zeros(0, int)]

    @classmethod
    def joined(cls, *parts: "Ledger") -> "Ledger":
        if len(filled := [each for each in parts if len(each.ends)]) < 2:
            return (filled or parts)[0]
        columns = zip(*[(each.starts, each.ends, each.normals, each.sums) for each in filled], strict=True)
        return cls(*map(np.concatenate, columns))

    def after(self, index: int) -> "Ledger":
        return self if index < self.ends[0] else self[self.ends > index]

    @cached_property
    def _normal(self) -> Floats:
        return np.asarray(self.normals.sum(axis=0, dtype=float))

    @property
    def information(self) -> Floats:
        return self._normal[:, :-1]

    @property
    def pull(self) -> Floats:
        return self._normal[:, -1]

    @cached_property
    def blocks(self) -> float:
        return float(self.sums[:, BLOCKS].sum())

    @cached_property
    def means(self) -> Floats:
        return np.asarray(self.sums.sum(axis=0) / self.blocks)

    def less(self, changes: Floats) -> "Ledger":
        """As if the structure had changed by that much less. `changes` is one vector, or one for each row."""
        if not changes.any():
            return self
        normals = self.normals.copy()
        normals[:, :, -1:] -= normals[:, :, :-1] @ changes.astype(np.float32)[..., None]
        return Ledger(self.starts, self.ends, normals, self.sums)

    def scaled(self, shares: Floats) -> "Ledger":
        """For a change of which each row holds its share."""
        normals = self.normals * shares[:, None, None]
        normals[:, :, :-1] *= shares[:, None, None]
        return Ledger(self.starts, self.ends, normals, self.sums)

    def grouped(self, firsts: Integers) -> "Ledger":
        """The rows from each of `firsts` to the next, as one."""
        normals = _grouped(self.normals.reshape(len(self), -1), firsts).reshape(-1, *self.normals.shape[1:])
        ends, sums = np.maximum.reduceat(self.ends, firsts), np.add.reduceat(self.sums, firsts)
        return Ledger(self.starts[firsts], ends, normals, sums)

    def thinned(self, block_samples: int, kept_index: int) -> "Ledger":
        """Rows grow with their age. None is merged across `kept_index`."""
        numbers = self.starts // block_samples
        ages = self.ends[-1] // block_samples - numbers
        doublings = np.log2(np.maximum(ages / ROWS_PER_DOUBLING, 1)).astype(int)[1:]
        apart = (numbers[1:] >> doublings != numbers[:-1] >> doublings) | np.diff(self.ends > kept_index)
        return self.grouped(np.flatnonzero(np.append(True, apart)))
