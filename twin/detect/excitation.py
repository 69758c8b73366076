"""How hard a block is excited, against the range that the baseline saw."""

from dataclasses import dataclass, replace

import numpy as np

from twin.signals import Floats, Mask

LOAD, RESPONSE, ACTIVITY, REACH = range(4)
"""Columns of a table of levels, as logarithms: a block's rms of the first three, and its peak reach."""
RANGE_QUANTILES = (0.002, 0.5, 0.998)
QUIET_FACTOR, STEADY_FACTOR = 3.0, 7.0
UNSEEN_PEAK_BLOCKS = 40
SAFE_REACH = 0.7
QUIETEST_RESPONSE = 0.05
"""Of the baseline's strong blocks. Stops within a baseline must not teach it that silence is healthy."""
REGRESSORS = 6
ABOVE, BELOW, NOVELTY = 4, 5, 6
"""Columns of the regressors. The last is there only with a repertoire."""
NO_REACH = -60.0
"""Below this level the twin has no nonlinear part."""


def log_rms(blocks: Floats, *, steady: bool = False) -> Floats:
    """From (blocks, samples, channels): the size of the fluctuation, or if `steady` of the values."""
    series = np.nan_to_num(np.ascontiguousarray(blocks.swapaxes(1, 2), float))
    power = np.mean(series**2, axis=2) if steady else series.var(axis=2)
    return np.asarray(np.log(power.mean(axis=1) + 1e-30) / 2)


@dataclass(frozen=True)
class Excitation:
    lowest: Floats
    middle: Floats
    highest: Floats
    quietest_response: float
    overload_factor: float
    furthest: Floats

    @classmethod
    def fit(cls, levels: Floats, overload_factor: float, trusted_share: float) -> "Excitation":
        floor = np.quantile(levels[:, RESPONSE], 0.95) + np.log(QUIETEST_RESPONSE)
        lowest, middle, highest = np.quantile(levels[levels[:, RESPONSE] > floor], RANGE_QUANTILES, axis=0)
        quietest = max(floor, lowest[RESPONSE] - np.log(QUIET_FACTOR))
        # A short baseline has missed the usual peaks, and its thresholds are wide enough to bear them.
        furthest = highest + np.log(min(2.0, 1 + UNSEEN_PEAK_BLOCKS / len(levels)))
        usual_reach = np.quantile(levels[:, REACH], trusted_share, method="higher")
        furthest[REACH] = np.clip(
            np.log(SAFE_REACH), usual_reach, usual_reach + furthest[REACH] - highest[REACH]
        )
        return cls(lowest, middle, highest, float(quietest), overload_factor, furthest)

    @property
    def is_transient(self) -> bool:
        return bool(self.highest[ACTIVITY] - self.lowest[ACTIVITY] > np.log(STEADY_FACTOR))

    def narrowed(self, levels: Floats, top_share: float) -> "Excitation":
        """With the range of these blocks alone, less those that are above `top_share` of them."""
        lowest, middle, highest = np.quantile(levels, (*RANGE_QUANTILES[:2], top_share), axis=0)
        return replace(self, lowest=lowest, middle=middle, highest=highest)

    def unloaded(self, levels: Floats) -> Mask:
        return np.asarray(levels[:, LOAD] < self.lowest[LOAD] - np.log(QUIET_FACTOR))

    def still(self, levels: Floats) -> Mask:
        return np.asarray(levels[:, RESPONSE] < self.quietest_response)

    def overloaded(self, levels: Floats) -> Mask:
        return np.asarray(levels[:, LOAD] > self.highest[LOAD] + np.log(self.overload_factor))

    def strained(self, levels: Floats) -> Mask:
        """A rare peak has pushed the twin beyond what the baseline could teach it."""
        beyond = levels > self.furthest
        return np.asarray(beyond[:, REACH] | beyond[:, ACTIVITY] & (self.highest[REACH] > NO_REACH))

    def swing(self, levels: Floats) -> Floats:
        """The load's power, from 0 to 1 over the baseline."""
        return np.asarray(np.exp(2 * np.minimum(levels[:, LOAD] - self.highest[LOAD], 0)))

    def regressors(self, levels: Floats) -> Floats:
        """(blocks, REGRESSORS): a cubic in the activity within the baseline's range, then how far the
        excitation is above that range, and below it."""
        inside = np.clip(levels, self.lowest, self.highest)
        excess = levels - inside
        # Damage can raise the activity too. Only what the load accounts for is put down to the load.
        explained = np.minimum(excess[:, ACTIVITY], levels[:, LOAD] - self.middle[LOAD])
        above = np.maximum(np.maximum(excess[:, LOAD], explained), 0)
        below = np.maximum(-np.minimum(excess[:, LOAD], excess[:, ACTIVITY]), 0)
        powers = np.vander(inside[:, ACTIVITY] - self.middle[ACTIVITY], 4, increasing=True)
        return np.column_stack([powers, above, below])
