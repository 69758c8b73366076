"""How a window of healthy evidence is distributed, for each length of window."""

from dataclasses import dataclass

import numpy as np

from twin.detect.standardiser import PRIOR_STEPS, Standardiser
from twin.scientific import linalg, special
from twin.signals import Floats, Integers

SIGNIFICANCE = 2.5
"""Standard errors by which a longer window must scatter more than a shorter one to be believed."""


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
