"""Measured conditions between their values: each stands until the next, or until it is stale."""

from dataclasses import dataclass

import numpy as np

from twin.signals import Floats, Mask

STALE_S = 3 * 3600.0
OUTAGE_SAMPLES = 16_384
"""A gap this long may have lasted any time."""


@dataclass(frozen=True)
class Held:
    lasts_samples: float
    values: Floats
    ages_samples: Floats

    @classmethod
    def start(cls, conditions: int, lasts_samples: float) -> "Held":
        return cls(lasts_samples, np.full(conditions, np.nan), np.zeros(conditions))

    def advance(self, table: Floats, seen: Mask) -> tuple["Held", Floats]:
        """Also gives the values that stand at each sample, with NaN where there is none."""
        if not len(self.values):
            return self, table
        clock = np.cumsum(np.where(seen, 1, np.ceil(self.lasts_samples / OUTAGE_SAMPLES)))
        last = np.maximum.accumulate(np.where(np.isfinite(table), np.arange(len(table))[:, None], -1), axis=0)
        values = np.where(last < 0, self.values, np.take_along_axis(table, last, axis=0))
        ages = clock[:, None] - np.where(last < 0, -self.ages_samples, clock[last])
        after = Held(self.lasts_samples, values[-1].copy(), ages[-1].copy())
        return after, np.where(ages > self.lasts_samples, np.nan, values)
