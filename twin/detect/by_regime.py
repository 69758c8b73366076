"""A Standardiser for each kind of load. The regressors have a set of columns for each, and fill one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.compute.scientific import linalg, special
from twin.detect.bank import Bank
from twin.detect.exposure import Exposure
from twin.detect.standardiser import Standardiser
from twin.signals import Floats, Integers

FEWEST_STEPS = 12
BURST_WINDOWS = (4, 16, 64)
LEAST_SHARE = 0.8
"""Of the regimes' median deviation."""


def spread_out(regressors: Floats, regimes: Integers, count: int) -> Floats:
    if count == 1:
        return regressors
    spread = np.zeros((len(regimes), count, regressors.shape[1]))
    spread[np.arange(len(regimes)), regimes] = regressors
    return spread.reshape(len(regimes), count * regressors.shape[1])


def gathered(regressors: Floats, count: int) -> tuple[Integers, Floats, Floats]:
    """From steps that may mix regimes: the main one, its share of the step, and its regressors."""
    split = regressors.reshape(len(regressors), count, regressors.shape[1] // count)
    regimes = split[:, :, 0].argmax(axis=1)
    own = split[np.arange(len(split)), regimes]
    return regimes, own[:, 0], own / own[:, :1]


def _burstiness(values: Floats, energy: float) -> float:
    """How many times further than independent steps' the sums of these go, as a rule or at their worst."""
    running, worst = np.cumsum(np.vstack([0 * values[:1], values]), axis=0), 1.0
    for window in (each for each in BURST_WINDOWS if 2 * each <= len(values)):
        squares = np.sum((running[window:] - running[:-window]) ** 2, axis=1) / window
        looks = len(values) / window
        usual = energy * (1 + 2 * np.sqrt(2 / looks / energy))
        worst = max(worst, squares.mean() / usual, squares.max() / special.chdtri(energy, 0.1 / looks))
    return float(np.sqrt(worst))


@dataclass(frozen=True)
class ByRegime:
    parts: tuple[Standardiser, ...]

    @classmethod
    def fit(
        cls, features: Floats, regressors: Floats, weights: Floats, count: int, exposure: Exposure | None
    ) -> "ByRegime":
        regimes, _, own = gathered(regressors, count)
        # A regime that a test has too few steps of gives it no evidence.
        deaf, parts = Standardiser.fit(features, own, weights, exposure).widened(np.inf, 0), []
        members = [regimes == each for each in range(count)]
        fits = [
            Standardiser.fit(features[rows], own[rows], weights, exposure)
            if rows.sum() >= FEWEST_STEPS
            else None
            for rows in members
        ]
        # A rare regime may have been calm by chance, in the few stretches that it was seen in.
        least = LEAST_SHARE * np.median([part.deviations for part in fits if part] or [0 * weights], axis=0)
        for rows, part in zip(members, fits, strict=True):
            if part is None:
                parts.append(replace(deaf, uncertainty=0 * deaf.uncertainty))
                continue
            part = replace(part, deviations=np.maximum(part.deviations, least))
            values = replace(part, largest_norm=1e6).apply(features[rows], own[rows], np.ones(rows.sum()))
            parts.append(part.widened(_burstiness(values[:, : len(weights)], part.energy), 0))
        return cls(tuple(parts))

    @cached_property
    def means(self) -> Floats:
        return np.vstack([part.means for part in self.parts])

    @cached_property
    def uncertainty(self) -> Floats:
        return np.asarray(linalg.block_diag(*(part.uncertainty for part in self.parts)))

    @property
    def energy(self) -> float:
        return self.parts[0].energy

    @property
    def largest_norm(self) -> float:
        return self.parts[0].largest_norm

    def widened(self, factor: float, lean: float) -> "ByRegime":
        return ByRegime(tuple(part.widened(factor, lean) for part in self.parts))

    def apply(self, features: Floats, regressors: Floats, weights: Floats) -> Floats:
        return Bank.of([self.parts]).apply(features, regressors, np.ascontiguousarray(weights))
