"""A trained network for the bases, its calibrated uncertainty and its file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from twin import storage
from twin.errors import InputError
from twin.files import replacing
from twin.mechanics.diffusion.cells import solve_cells
from twin.models.arrays import Array, library
from twin.models.multiscale.bases import convolutional, joint
from twin.models.multiscale.bases.checking import check
from twin.signals import Floats, Singles

FORMS = {"convolutional": convolutional.predict, "joint": joint.predict}
FORMAT, VERSION = "twin basis model", 1
COVERAGE = 0.9
BATCH_ELEMENTS = 1 << 13
"""On the CPU a batch should stay in the cache."""
GPU_BATCH_ELEMENTS = 1 << 21


class Predicted(NamedTuple):
    bases: Array
    error: Array
    """For each cell, the estimated root-mean-square error at the inner nodes."""
    low: Array
    high: Array
    """The true error lies from `low` to `high` in nine cells out of ten."""
    passed: Array
    """Whether the cell's bases are good enough to use."""


@dataclass(frozen=True)
class BasisModel:
    """Takes `cells` (count, m, k) and their `edge_data`, as NumPy arrays or as tensors on any device."""

    form: str
    weights: dict[str, Singles]
    spread: tuple[float, ...] = (1.0, 1.0)
    """Factors on the check's two estimates that make them the ends of the interval."""

    def unchecked(self, cells: Array, boundary: Array) -> Array:
        xp = library(cells)
        weights = {name: xp.asarray(values, device=cells.device) for name, values in self.weights.items()}
        parts = _batches(cells, 16 if self.form == "joint" else 1)
        with np.errstate(all="ignore"):  # an overflow fails the check
            batches = (FORMS[self.form](weights, cells[at], boundary[at]) for at in parts)
            # The bases must sum to 1, which the check takes for granted.
            return xp.concatenate([bases + (1 - bases.sum(axis=1, keepdims=True)) / 4 for bases in batches])

    def predict(self, cells: Array, boundary: Array) -> Predicted:
        bases = self.unchecked(cells, boundary)
        with np.errstate(all="ignore"):
            checks = [check(cells[at], bases[at]) for at in _batches(cells)]
        error, cautious, passed = (library(cells).concatenate(parts) for parts in zip(*checks, strict=True))
        return Predicted(bases, error, error * self.spread[0], cautious * self.spread[1], passed)

    def calibrated(self, cells: Floats, boundary: Floats) -> "BasisModel":
        """With the interval that fits these cells, which it must not have been trained on."""
        predicted = replace(self, spread=(1.0, 1.0)).predict(cells, boundary)
        true = np.sqrt(squared_errors(predicted.bases, solve_cells(cells, boundary)))
        ends = (predicted.low, (1 - COVERAGE) / 2), (predicted.high, (1 + COVERAGE) / 2)
        return replace(self, spread=tuple(float(np.nanquantile(true / end, share)) for end, share in ends))

    def without_network(self) -> "BasisModel":
        """What the form's classical parts reach alone."""
        silent = {name: np.zeros_like(self.weights[name]) for name in ("last", "last bias")}
        return replace(self, weights=self.weights | silent)

    def save(self, path: Path | str) -> None:
        with replacing(Path(path)) as file:
            file.write(storage.encode(self, FORMAT, VERSION))

    @staticmethod
    def load(path: Path | str) -> "BasisModel":
        try:
            return storage.decode(BasisModel, Path(path).read_bytes(), FORMAT, VERSION)
        except InputError as error:
            raise InputError(f"{path} is {error}") from None


def squared_errors(bases: Floats, exact: Floats) -> Floats:
    """For each cell, the mean over its bases and inner nodes."""
    means: Floats = ((bases - exact)[..., 1:-1, 1:-1] ** 2).mean(axis=(1, 2, 3))
    return means


def _batches(cells: Array, factor: int = 1) -> list[slice]:
    count, m, k = cells.shape
    size = max(1, (factor * BATCH_ELEMENTS if str(cells.device) == "cpu" else GPU_BATCH_ELEMENTS) // (m * k))
    return [slice(first, first + size) for first in range(0, count, size)]
