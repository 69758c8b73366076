"""Takes out the mean and the variance that a test's healthy features have at each level of excitation.

What is left of a twin's error biases the features, differently at each level, and in bursts at the highest.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from twin.compute.scientific import special
from twin.detect.bank import BIAS_ABOVE, BIAS_BELOW, Bank
from twin.detect.excitation import ABOVE, BELOW, NOVELTY
from twin.detect.exposure import Exposure
from twin.signals import Floats, Integers

STEP_TAIL = 6e-5
"""One step's evidence is cut off at this tail probability: 4 standard deviations for a single feature."""
PRIOR_STEPS = 20
"""Theory says that the features have unit variance; it counts for this many steps of data."""
TREND_SIZES = (0.03, 0.1, 0.3, 1.0, 3.0)
"""Priors on the trend over the baseline's range, in standard deviations of a step. The data picks one."""
COORDINATE_SIZES = (0.03, 0.1, 0.3, 1.0, 3.0)
"""Likewise, per unit of each coordinate of the surroundings."""
LINEAR_BIAS = 0.2
"""The bias to expect beyond the range, for a twin whose error is in proportion to the level."""
LEVEL_QUANTILES = (0.01, 0.03, 0.1, 0.3, 0.7, 0.9, 0.97, 0.99)
BURST_STEPS, FEWEST_STEPS_PER_BIN = 4, 40


def _trend(features: Floats, regressors: Floats, sizes: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Bayesian regression: the coefficients, and their covariance per unit noise."""
    reach = np.abs(regressors[:, :4]).max(axis=0) + 1e-9
    gram, moments = regressors.T @ regressors, regressors.T @ (features / (features.std(axis=0) + 0.1))
    best, coordinates = (-np.inf, gram), regressors.shape[1] - 4
    for size, around in product(sizes, COORDINATE_SIZES if coordinates else (1,)):
        deviations = np.append(np.array([100, size, size, size]) / reach, np.full(coordinates, around))
        covariance = np.linalg.inv(gram + np.diag(deviations**-2.0))
        occam = np.linalg.slogdet(covariance)[1] - 2 * np.log(deviations).sum()
        if (evidence := np.sum(moments * (covariance @ moments)) + features.shape[1] * occam) > best[0]:
            best = evidence, covariance
    return best[1] @ regressors.T @ features, best[1]


def _fitted_columns(regressors: int, exposure: Exposure | None) -> Integers:
    return np.asarray(np.r_[:4, NOVELTY + (exposure is not None) : regressors])


def _spread_by_level(values: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Levels, and the factor by which short sums scatter more there than they do in the calmest bin."""
    running = np.cumsum(np.vstack([0 * values[:1], values]), axis=0)
    bursts = np.mean((running[BURST_STEPS:] - running[:-BURST_STEPS]) ** 2, axis=1) / BURST_STEPS
    peaks = np.lib.stride_tricks.sliding_window_view(levels, BURST_STEPS).mean(axis=1)
    shares = [
        share for share in LEVEL_QUANTILES if min(share, 1 - share) * len(peaks) >= FEWEST_STEPS_PER_BIN
    ]
    bins = np.split(np.argsort(peaks), [round(share * len(peaks)) for share in shares])
    centres, variances = (np.array([part[members].mean() for members in bins]) for part in (peaks, bursts))
    # Of a bin's excess, what chance alone could give is let off.
    chance = 1 + np.sqrt(2 * BURST_STEPS / values.shape[1] / np.array([len(members) for members in bins]))
    factors = np.maximum(variances / chance / (variances * chance + 1e-9).min(), 1)
    middle = len(bins) // 2
    factors[middle:], factors[middle::-1] = (
        np.maximum.accumulate(factors[middle:]),
        np.maximum.accumulate(factors[middle::-1]),
    )
    # The growth goes on to the very top of the range, where the baseline has too few steps to measure it.
    growth = np.log(factors[-1] / factors[-2]) / (centres[-1] - centres[-2] + 1e-9) if shares else 0
    top = levels.max() + 1e-9
    return np.append(centres, top), np.sqrt(
        np.append(factors, factors[-1] * np.exp(min(growth * (top - centres[-1]), 3)))
    )


@dataclass(frozen=True)
class Standardiser:
    means: Floats
    """(regressors, features)"""
    deviations: Floats
    levels: Floats
    spreads: Floats
    uncertainty: Floats
    """The covariance of `means`, per unit variance of a feature."""
    energy: float
    """What the squares of a healthy step add up to."""
    largest_norm: float
    exposure: Exposure | None = None
    """Given where the load's novelty is a regressor."""

    @classmethod
    def fit(
        cls,
        features: Floats,
        regressors: Floats,
        weights: Floats,
        exposure: Exposure | None = None,
        *,
        linear: bool = False,
    ) -> "Standardiser":
        """If `linear`, what looks like a trend with the level is a difference between recordings."""
        count, width = features.shape
        fitted, level = _fitted_columns(regressors.shape[1], exposure), regressors[:, 1]
        means, uncertainty = np.zeros((regressors.shape[1], width)), np.zeros((regressors.shape[1],) * 2)
        means[fitted], uncertainty[np.ix_(fitted, fitted)] = _trend(
            features, regressors[:, fitted], TREND_SIZES[:1] if linear else TREND_SIZES
        )
        residual = features - regressors @ means
        levels, spreads = _spread_by_level(residual / (residual.std(axis=0) + 0.1), level)
        squares = (residual / np.interp(level, levels, spreads)[:, None]) ** 2
        pooled = (squares.sum() + PRIOR_STEPS) / ((count - 1) * width + PRIOR_STEPS)
        deviations = np.sqrt((squares.sum(axis=0) + PRIOR_STEPS * pooled) / (count - 1 + PRIOR_STEPS))
        # Beyond the range there is no data. A trend within it says how large a bias to expect out there.
        trend = regressors[:, :4] @ means[:4] / deviations
        steepness = np.sqrt(np.mean(trend.var(axis=0))) / (level.std() + 1e-9)
        beyond = np.maximum([BIAS_ABOVE, BIAS_BELOW], np.array([6, 3]) * steepness)
        beyond[0] *= exposure.per_level if exposure else 1
        if linear:
            beyond[:] = LINEAR_BIAS
        uncertainty[[ABOVE, BELOW], [ABOVE, BELOW]] = beyond**2
        if exposure is not None:
            uncertainty[NOVELTY, NOVELTY] = 1
        energy = float(weights @ weights)
        largest_norm = float(np.sqrt(special.chdtri(energy, STEP_TAIL)))
        return cls(
            means,
            deviations / weights,
            levels,
            spreads,
            uncertainty,
            energy,
            largest_norm,
            exposure,
        )

    @property
    def parts(self) -> tuple["Standardiser", ...]:
        """One for each regime."""
        return (self,)

    @property
    def fitted_columns(self) -> Integers:
        """All regressors but those that are zero for the baseline's own loads."""
        return _fitted_columns(len(self.means), self.exposure)

    def trend_size(self) -> float:
        """How far the features' means move over the baseline's levels, in their own deviations."""
        trend = np.vander(self.levels, 4, increasing=True) @ self.means[:4] / self.deviations
        return float(np.sqrt(trend.var(axis=0).mean()))

    def widened(self, factor: float, lean: float) -> "Standardiser":
        uncertainty = self.uncertainty.copy()
        uncertainty[0, 0] += lean**2
        return replace(self, deviations=factor * self.deviations, uncertainty=uncertainty)

    def apply(self, features: Floats, regressors: Floats, weights: Floats) -> Floats:
        """(steps, features then regressors), as the scan sums them."""
        return Bank.of([self.parts]).apply(features, regressors, np.ascontiguousarray(weights))
