"""What a test's evidence looks like on healthy data, at each load level and over each length of window."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from twin.detect.excitation import REGRESSOR_DEVIATIONS
from twin.signals import Floats, Integers

STEP_TAIL = 6e-5
"""One step's evidence is cut off at this tail probability: 4 standard deviations for a single feature."""
PRIOR_STEPS = 20
"""Theory says that the features have unit variance; it counts for this many steps of data."""
SIGNIFICANCE = 2.5
"""Standard errors by which a longer window must scatter more than a shorter one to be believed."""


def _posterior(regressors: Floats, deviations: Floats) -> Floats:
    return np.linalg.inv(regressors.T @ regressors + np.diag(deviations**-2.0))


@dataclass(frozen=True)
class Standardiser:
    """Takes out the mean and the variance that healthy features have at each load level."""

    means: Floats
    """(regressors, features)"""
    deviations: Floats
    variance_slopes: Floats
    uncertainty: Floats
    """The covariance of `means`, per unit variance of a feature."""
    energy: float
    """What the squares of a healthy step add up to."""
    largest_norm: float

    @classmethod
    def fit(cls, features: Floats, regressors: Floats, weights: Floats) -> "Standardiser":
        count, width = features.shape
        uncertainty = _posterior(regressors, REGRESSOR_DEVIATIONS)
        means = uncertainty @ regressors.T @ features
        squares = (features - regressors @ means) ** 2
        pooled = (squares.sum() + PRIOR_STEPS) / ((count - 1) * width + PRIOR_STEPS)
        variances = (squares.sum(axis=0) + PRIOR_STEPS * pooled) / (count - 1 + PRIOR_STEPS)
        energy = (squares / variances).mean(axis=1)
        centred = regressors[:, 1:3]
        doubt = np.full(2, 0.3 / (energy.std() + 1e-9))
        slopes = _posterior(centred, doubt) @ centred.T @ (energy - energy.mean())
        width_weighed = float(weights @ weights)
        largest_norm = float(np.sqrt(special.chdtri(width_weighed, STEP_TAIL)))
        return cls(means, np.sqrt(variances) / weights, slopes, uncertainty, width_weighed, largest_norm)

    def apply(self, features: Floats, regressors: Floats, weights: Floats) -> Floats:
        """(steps, features then regressors), as the scan sums them."""
        spread = np.sqrt(np.maximum(1 + (regressors[:, 1:3] * self.variance_slopes).sum(axis=1), 0.7))
        values = (
            (features - np.einsum("sr,rf->sf", regressors, self.means))
            / self.deviations
            * (weights / spread)[:, None]
        )
        norms = np.sqrt((values**2).sum(axis=1, keepdims=True))
        # Beyond the load range the cut-off widens with the thresholds, or nothing could pass them.
        largest = self.largest_norm * (1 + 2 * regressors[:, -1:])
        return np.hstack([values * (largest / np.maximum(norms, largest)), regressors])


@dataclass(frozen=True)
class Null:
    """The healthy law of a window's statistic: mean * F(freedom, support), for windows of 1, 2, 4... steps.

    `support` counts the data behind `mean`, so that a short baseline gives a heavy tail and wide thresholds.
    """

    mean: Floats
    freedom: Floats
    support: Floats

    @classmethod
    def fit(cls, values: Floats, standardiser: Standardiser, longest: int) -> "Null":
        uncertainty = standardiser.uncertainty
        count, width = len(values), values.shape[1] - len(uncertainty)
        running = np.vstack([np.zeros(values.shape[1]), np.cumsum(values, axis=0)])

        def statistics(window: int) -> Floats:
            sums = (running[window:] - running[:-window])[:: max(1, window // 8)]
            fitted = np.einsum("si,ij,sj->s", sums[:, width:], uncertainty, sums[:, width:])
            # The baseline's own windows lost to the regression what later windows gain from it.
            return np.asarray((sums[:, :width] ** 2).sum(axis=1) / np.maximum(window - fitted, window / 4))

        single = statistics(1)
        mean = base = max(single.mean(), 0.9 * standardiser.energy)
        freedom = float(np.clip(2 * mean**2 / (single.var() * (1 + np.sqrt(2 / count)) + 1e-9), 1, width))
        support = count * freedom + 2 * PRIOR_STEPS
        rows = [(mean, freedom, support)]
        for window in 2 ** np.arange(1, longest.bit_length()):
            if window > count / 4:
                # Unseen lengths: whatever has made the evidence scatter more is taken to be a lasting bias.
                grown = mean + (mean - base)
            else:
                independent = 1.5 * count / window * freedom
                measured = statistics(window).mean()
                grown = measured if measured > mean * (1 + SIGNIFICANCE * np.sqrt(2 / independent)) else mean
                if grown > mean:
                    support = min(support, independent * (grown / (grown - base)) ** 2)
            # The excess is taken to lie in a few features, which gives it a heavier tail than the rest.
            few = max(1, rows[0][1] / 4)
            freedom = min(freedom, grown**2 / (base**2 / rows[0][1] + (grown - base) ** 2 / few))
            mean = grown
            rows.append((mean, freedom, support))
        return cls(*np.array(rows).T.copy())

    def at(self, ages: Integers) -> tuple[Floats, Floats, Floats]:
        lengths = 2.0 ** np.arange(len(self.mean))
        mean, freedom, support = (
            np.interp(ages, lengths, table) for table in (self.mean, self.freedom, self.support)
        )
        return mean, freedom, support

    def nats(self, statistics: Floats, ages: Integers) -> Floats:
        """Minus the log of the chance that a healthy window reaches so far."""
        mean, freedom, support = self.at(ages)
        return np.asarray(-np.log(np.maximum(special.fdtrc(freedom, support, statistics / mean), 1e-300)))

    def limits(self, nats: Floats, ages: Integers) -> Floats:
        """The inverse of `nats`."""
        mean, freedom, support = self.at(ages)
        share = special.betaincinv(support / 2, freedom / 2, np.exp(-nats))
        return np.asarray(mean * support / freedom * (1 / share - 1))
