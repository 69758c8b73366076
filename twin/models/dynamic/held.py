"""Measured conditions between their values: each stands until the next, or until it is stale."""

from dataclasses import dataclass

import numpy as np

from twin.signals import Floats, Mask
from twin.signals.standing import standing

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
        if (sent := np.isfinite(table)).all():
            return Held(self.lasts_samples, table[-1].copy(), np.zeros(len(self.values))), table
        clock = np.cumsum(np.where(seen, 1, np.ceil(self.lasts_samples / OUTAGE_SAMPLES)))[:, None]
        values, sent_at = (
            np.column_stack(list(map(standing, columns.T, before)))
            for columns, before in ((table, self.values), (np.where(sent, clock, np.nan), -self.ages_samples))
        )
        ages = clock - sent_at
        after = Held(self.lasts_samples, values[-1].copy(), ages[-1].copy())
        return after, np.where(ages > self.lasts_samples, np.nan, values)
