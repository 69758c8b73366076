"""How a window of healthy evidence is distributed, for each length of window."""

import math
from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.compute.scientific import linalg, special
from twin.detect.standardiser import PRIOR_STEPS, Standardiser
from twin.signals import Floats, Integers

SIGNIFICANCE = 2.5
"""Standard errors by which a longer window must scatter more than a shorter one to be believed."""
MOST_NATS, MOST_TERMS = 300 * math.log(10), 10_000


@dataclass(frozen=True)
class Null:
    """The healthy law of a window's statistic: mean * F(freedom, support), for windows of 1, 2, 4... steps.

    `support` counts the data behind `mean`, so that a short baseline gives a heavy tail and wide thresholds.
    """

    mean: Floats
    freedom: Floats
    support: Floats

    @classmethod
    def fit(cls, values: Floats, parts: tuple[Standardiser, ...], longest: int, lean: Floats) -> "Null":
        """`lean`, on the first regressors, is a bias that is allowed for elsewhere, so not here again."""
        count, (regressors, width) = len(values), parts[0].means.shape
        own = parts[0].fitted_columns
        uncertainty = linalg.block_diag(*(part.uncertainty[np.ix_(own, own)] for part in parts))
        columns = np.add.outer(regressors * np.arange(len(parts)), own).ravel()
        running = np.pad(np.cumsum(values[:, np.r_[:width, width + columns]], axis=0), ((1, 0), (0, 0)))

        def statistics(window: int) -> Floats:
            sums = (running[window:] - running[:-window])[:: max(1, window // 8)]
            fitted = np.einsum("si,si->s", sums[:, width:] @ uncertainty, sums[:, width:])
            # The baseline's own windows lost to the regression what later windows gain from it.
            variance = np.maximum(window - fitted, window / 4) + (sums[:, width : width + 4] @ lean) ** 2
            return np.asarray((sums[:, :width] ** 2).sum(axis=1) / variance)

        single = statistics(1)
        mean = base = max(single.mean(), 0.9 * parts[0].energy)
        freedom = float(np.clip(2 * mean**2 / (single.var() * (1 + np.sqrt(2 / count)) + 1e-9), 1, width))
        support = count * freedom + 2 * PRIOR_STEPS
        rows = [(mean, freedom, support)]
        for window in (2**doublings for doublings in range(1, longest.bit_length())):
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

    def limits(self, nats: Floats, ages: Integers) -> Floats:
        """The inverse of `tail_nats`."""
        lengths = 2.0 ** np.arange(len(self.mean))
        mean, freedom, support = (
            np.interp(ages, lengths, table) for table in (self.mean, self.freedom, self.support)
        )
        share = special.betaincinv(support / 2, freedom / 2, np.exp(-nats))
        return np.asarray(mean * support / freedom * (1 / share - 1))


@compiled()
def _log_incomplete_beta(a: float, b: float, odds: float) -> float:
    """log I_x(a, b) at x = odds / (1 + odds), below about the mean, by its continued fraction."""
    x = odds / (1 + odds)
    # The fraction's last two approximants, scaled so that the newer one's denominator is 1.
    older, older_denominator, fraction = 0.0, 1.0, 1.0
    for m in range(MOST_TERMS):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        middle, middle_denominator = fraction + odd * older, 1 + odd * older_denominator
        scale, before = 1 / (middle_denominator + even), fraction
        older, older_denominator = middle * scale, middle_denominator * scale
        fraction = (middle + even * fraction) * scale
        if not abs(fraction - before) > 1e-8 * abs(fraction):
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.log(fraction / a) - a * math.log1p(1 / odds) - b * math.log1p(odds) - log_beta


@compiled()
def tail_nats(statistic: float, age: int, null: Floats) -> float:
    """Minus the log of the chance that a healthy window reaches so far. `null` has a Null's three rows."""
    if not statistic > 0:
        return 0.0
    low = int(math.log2(age))
    high, share = min(low + 1, null.shape[1] - 1), age / (1 << low) - 1
    mean = null[0, low] + share * (null[0, high] - null[0, low])
    freedom = null[1, low] + share * (null[1, high] - null[1, low])
    support = null[2, low] + share * (null[2, high] - null[2, low])
    odds = freedom * statistic / (support * mean)
    if odds * (support + 2) > freedom + 2:
        return min(-_log_incomplete_beta(support / 2, freedom / 2, 1 / odds), MOST_NATS)
    return -math.log1p(-math.exp(_log_incomplete_beta(freedom / 2, support / 2, odds)))
