"""Random conductivities, each a function of a Gaussian field with covariance exp(-sum(d^2 / 2 l^2)).

That covariance is a product over the axes, so a sample is X Z Y^T with white noise Z and thin factors X, Y.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np

from twin.errors import InputError
from twin.mechanics.diffusion.problem import check_size
from twin.signals import Singles

Seed: TypeAlias = np.random.Generator | int | None
CELL = 32
"""Elements along the side of a cell, the unit of lengthscales."""
MOST_ELEMENTS = 1 << 29
LARGEST_DEVIATION = 6.0
"""Keeps a field within the limit on contrast."""


class _Field(ABC):
    lengthscales: tuple[float, float]
    cell: int

    @abstractmethod
    def transform(self, gaussian: Any, library: Any = np) -> Any:
        """Conductivities from values of the Gaussian field, which are used up. `library` may be torch."""

    def factors(self, shape: tuple[int, int]) -> tuple[Singles, Singles]:
        """X, (ni, rank along x), and Y, (nj, rank along y)."""
        check_size(shape)
        along_x, along_y = (length * self.cell for length in self.lengthscales)
        return _factor(shape[0], along_x), _factor(shape[1], along_y)

    def sample(self, shape: tuple[int, int], count: int, rng: Seed = None) -> Singles:
        """(count, ni, nj)"""
        if count * shape[0] * shape[1] > MOST_ELEMENTS:
            raise InputError(f"{count:,} such fields are past the limit of {MOST_ELEMENTS:,} elements in all")
        ranks = [factor.shape[1] for factor in self.factors(shape)]
        return self.from_noise(shape, np.random.default_rng(rng).standard_normal((count, *ranks), np.float32))

    def from_noise(self, shape: tuple[int, int], noise: Singles) -> Singles:
        x, y = self.factors(shape)
        field: Singles = self.transform(x @ (noise @ y.T) if x.shape[1] < y.shape[1] else (x @ noise) @ y.T)
        return field

    def _check(self, **positive: float) -> None:
        if len(self.lengthscales) != 2 or not all(length >= 0 for length in self.lengthscales):
            raise InputError(f"give two lengthscales of 0 or more, not {self.lengthscales}")
        for name, value in (positive | {"cell size": self.cell}).items():
            if not 1e-15 <= value <= 1e15:
                raise InputError(f"the {name} must be positive, from 1e-15 to 1e15, not {value}")


@dataclass(frozen=True)
class LogGaussian(_Field):
    """median * exp(deviation * g). A lengthscale of 0 is white noise; an infinite one gives layers."""

    lengthscales: tuple[float, float] = (0.1, 1.0)
    deviation: float = 1.0
    median: float = 1.0
    cell: int = CELL

    def __post_init__(self) -> None:
        self._check(median=self.median)
        if not 0 <= self.deviation <= LARGEST_DEVIATION:
            raise InputError(f"the deviation must be from 0 to {LARGEST_DEVIATION:g}, not {self.deviation}")

    @property
    def typical(self) -> float:
        return self.median

    def transform(self, gaussian: Any, library: Any = np) -> Any:
        gaussian *= self.deviation
        library.exp(gaussian, out=gaussian)
        gaussian *= self.median
        return gaussian


@dataclass(frozen=True)
class TwoPhase(_Field):
    """low * contrast on `fraction` of the area, on average, and `low` elsewhere."""

    lengthscales: tuple[float, float] = (0.1, 0.1)
    contrast: float = 10.0
    fraction: float = 0.5
    low: float = 1.0
    cell: int = CELL

    def __post_init__(self) -> None:
        self._check(contrast=self.contrast, conductivity=self.low)
        if not 0 < self.fraction < 1:
            raise InputError(f"the fraction must lie between 0 and 1, not {self.fraction}")

    @property
    def typical(self) -> float:
        return self.low * math.sqrt(self.contrast)

    def transform(self, gaussian: Any, library: Any = np) -> Any:
        gaussian[...] = gaussian < NormalDist().inv_cdf(self.fraction)
        return gaussian * float(self.low * self.contrast) + (1 - gaussian) * float(self.low)


RandomField: TypeAlias = LogGaussian | TwoPhase


def layered(
    thickness: float = 0.1,
    contrast: float = 10.0,
    axis: int = 0,
    fraction: float = 0.5,
    low: float = 1.0,
    cell: int = CELL,
) -> TwoPhase:
    """Two phases that alternate along `axis`, in layers of random thickness with this mean, in cells."""
    across = thickness / math.pi  # Rice's formula for the distance between zero crossings
    return TwoPhase((math.inf, across) if axis else (across, math.inf), contrast, fraction, low, cell)


@lru_cache(maxsize=8)
def _factor(size: int, length: float) -> Singles:
    """F with F F^T the covariance of `size` elements in a row, to 1e-5; `length` is in elements."""
    places = np.arange(size)
    if length > 1e6 * size:
        return np.ones((size, 1), np.float32)
    if length < 0.1:
        return np.eye(size, dtype=np.float32)
    if length < 1.6:  # the waves below would outnumber the elements
        factor = np.linalg.cholesky(np.exp(-0.5 * ((places[:, None] - places) / length) ** 2))
        return np.where(np.abs(factor) > 1e-9, factor, 0).astype(np.float32)
    frequencies = np.arange(0, 4.6 / length, 2 * np.pi / (size + 5 * length))
    power = np.exp(-0.5 * (frequencies * length) ** 2) * np.where(frequencies > 0, 2, 1)
    amplitudes, phases = np.sqrt(power / power.sum()), np.outer(places, frequencies)
    return np.hstack([amplitudes * np.cos(phases), (amplitudes * np.sin(phases))[:, 1:]]).astype(np.float32)
