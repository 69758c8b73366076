"""The residual's lean along each sensitivity, kept over time in bounded memory.

With sensitivities S and residual r, a stretch of data is summed up by its information H = S'S and its pull
b = S'r. Both add over stretches, and the change that explains them solves H change = b.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.compute.jit import compiled
from twin.detect.blocks import Blocks
from twin.detect.excitation import ACTIVITY
from twin.signals import Floats, Integers, Mask, Prediction

BLOCKS, LEVEL, BEYOND, POWER, UNSIZED, SURROUNDINGS = range(6)
"""Columns of `Ledger.sums`, each summed over blocks: 1, the activity's level, how far that lies beyond the
baseline's, the residual's power, 1 if a change was too large to size, then the surroundings' values and
coordinates."""
ROWS_PER_DOUBLING = 4


@compiled()
def _rows(
    normals: Floats, power: Floats, levels: Floats, ends: Integers, samples: int
) -> tuple[Integers, Floats, Floats]:
    """Each block's start, its normals and its own sums."""
    starts, weighted = np.empty_like(ends), np.empty_like(normals)
    sums = np.zeros((len(ends), SURROUNDINGS))
    for block in range(len(ends)):
        starts[block] = ends[block] - samples
        sums[block, BLOCKS], sums[block, LEVEL], sums[block, POWER] = 1, levels[block, ACTIVITY], power[block]
        # A knock counts for less, as does data that the twin no longer follows.
        share = np.float32(1 / max(power[block], 1.0))
        for i in range(normals.shape[1]):
            for j in range(normals.shape[2]):
                weighted[block, i, j] = share * normals[block, i, j]
    return starts, weighted, sums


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
        samples = len(prediction.valid) // len(ends)
        starts, normals, sums = _rows(blocks.normals, blocks.power, blocks.levels, ends, samples)
        if around := prediction.surroundings:
            middles = slice(samples // 2, None, samples)
            sums = np.hstack([sums, around.values[middles], around.coordinates[middles]])
        return cls(starts, ends, normals, sums)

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
