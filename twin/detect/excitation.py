"""How hard a block is excited, against the range that the baseline saw."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.compute.jit import compiled
from twin.signals import Floats, Integers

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

    @cached_property
    def floors(self) -> Floats:
        """The levels below which a block is unloaded, still, and at rest."""
        floors: Floats = self.lowest + np.log(QUIET_FACTOR) * np.array([-1, 0, 1, -np.inf])
        floors[RESPONSE] = self.quietest_response
        return floors

    @cached_property
    def ceilings(self) -> Floats:
        """An overload; or a rare peak that pushes the twin beyond what the baseline could teach it."""
        ceilings = self.furthest.copy()
        ceilings[LOAD], ceilings[RESPONSE] = self.highest[LOAD] + np.log(self.overload_factor), np.inf
        if self.highest[REACH] <= NO_REACH:
            ceilings[ACTIVITY] = np.inf
        return ceilings

    @cached_property
    def range(self) -> Floats:
        return np.array([self.lowest, self.middle, self.highest])

    def swing(self, levels: Floats) -> Floats:
        """The load's power, from 0 to 1 over the baseline."""
        return np.asarray(np.exp(2 * np.minimum(levels[:, LOAD] - self.highest[LOAD], 0)))


@compiled()
def level_regressors(levels: Floats, ranges: Floats, regimes: Integers, width: int) -> Floats:
    """(blocks, width): a cubic in the activity within the range of the block's regime, then how far the
    excitation is above that range, and below it."""
    regressors = np.zeros((len(levels), width))
    for block in range(len(levels)):
        bounds, load, activity = ranges[regimes[block]], levels[block, LOAD], levels[block, ACTIVITY]
        inside = min(max(activity, bounds[0, ACTIVITY]), bounds[2, ACTIVITY])
        load_excess = load - min(max(load, bounds[0, LOAD]), bounds[2, LOAD])
        for power in range(4):
            regressors[block, power] = (inside - bounds[1, ACTIVITY]) ** power
        # Damage can raise the activity too. Only what the load accounts for is put down to the load.
        explained = min(activity - inside, load - bounds[1, LOAD])
        regressors[block, ABOVE] = max(load_excess, explained, 0.0)
        regressors[block, BELOW] = max(-load_excess, inside - activity, 0.0)
    return regressors
