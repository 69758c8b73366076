"""The residual's lean along each sensitivity, kept over time in bounded memory.

With sensitivities S and residual r, a stretch of data is summed up by its information H = S'S and its pull
b = S'r. Both add over stretches, and the change that explains them solves H change = b.
"""

from dataclasses import dataclass

import numpy as np

from twin.detect.excitation import ACTIVITY
from twin.detect.observation import Blocks
from twin.signals import Floats, Integers, Mask, Prediction

BLOCKS, LEVEL, BEYOND, POWER, UNSIZED, SURROUNDINGS = range(6)
"""Columns of `Ledger.sums`, each summed over blocks: 1, the activity's level, how far that lies beyond the
baseline's, the residual's power, 1 if a change was too large to size, then the surroundings' values and
coordinates."""
ROWS_PER_DOUBLING = 4


def sample_weights(prediction: Prediction) -> Floats:
    """(samples, 1): what puts the sensitivities in the residual's unit; 0 where that says nothing."""
    noise = 1 if prediction.noise is None else prediction.noise
    return np.asarray(prediction.valid / noise, np.float32)[:, None]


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
        scale = sample_weights(prediction)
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

    @classmethod
    def joined(cls, *parts: "Ledger") -> "Ledger":
        columns = zip(*((each.starts, each.ends, each.normals, each.sums) for each in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def after(self, index: int) -> "Ledger":
        return self[self.ends > index]

    @property
    def information(self) -> Floats:
        return np.asarray(self.normals[:, :, :-1].sum(axis=0, dtype=float))

    @property
    def pull(self) -> Floats:
        return np.asarray(self.normals[:, :, -1].sum(axis=0, dtype=float))

    @property
    def blocks(self) -> float:
        return float(self.sums[:, BLOCKS].sum())

    @property
    def means(self) -> Floats:
        return np.asarray(self.sums.sum(axis=0) / self.blocks)

    def less(self, changes: Floats) -> "Ledger":
        """As if the structure had changed by that much less. `changes` is one vector, or one for each row."""
        normals = self.normals.copy()
        normals[:, :, -1] -= np.sum(normals[:, :, :-1] * changes.astype(np.float32)[..., None, :], axis=2)
        return Ledger(self.starts, self.ends, normals, self.sums)

    def scaled(self, shares: Floats) -> "Ledger":
        """For a change of which each row holds its share."""
        normals = self.normals * shares[:, None, None]
        normals[:, :, :-1] *= shares[:, None, None]
        return Ledger(self.starts, self.ends, normals, self.sums)

    def grouped(self, firsts: Integers) -> "Ledger":
        """The rows from each of `firsts` to the next, as one."""
        normals, sums = (np.add.reduceat(part, firsts) for part in (self.normals, self.sums))
        return Ledger(self.starts[firsts], np.maximum.reduceat(self.ends, firsts), normals, sums)

    def thinned(self, block_samples: int, kept_index: int) -> "Ledger":
        """Rows grow with their age. None is merged across `kept_index`."""
        numbers = self.starts // block_samples
        ages = self.ends[-1] // block_samples - numbers
        doublings = np.log2(np.maximum(ages / ROWS_PER_DOUBLING, 1)).astype(int)[1:]
        apart = (numbers[1:] >> doublings != numbers[:-1] >> doublings) | np.diff(self.ends > kept_index)
        return self.grouped(np.flatnonzero(np.append(True, apart)))
