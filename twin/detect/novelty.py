"""How far the load's spectrum is from anything in the baseline, beyond what chance gives."""

from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.signals import Floats, Integers

MEMORY_FACTOR, MOST_MEMORIES = 4, 5
"""Fading means over 1, 4, 16... blocks: a large departure shows at once, and a small one before the bias
that it causes has added up."""
CHANCE_DEVIATIONS = 4.2
FEWEST_REPEATS = 4
"""A baseline must be this many times as long as a memory, to show how far that one wanders."""
RIDGE, LEAST_SCATTER = 0.1, 0.01


@compiled()
def _follow(
    bands: Floats,
    regimes: Integers,
    regressors: Floats,
    trends: Floats,
    scatters: Floats,
    tolerances: Floats,
    averages: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Advances `averages` in place. Returns what `Novelty.advance` does, then the averages' squares."""
    usual, beyond, squares = np.empty(bands.shape), np.empty(bands.shape), np.zeros(averages.shape)
    for block in range(len(bands)):
        for i in range(bands.shape[1]):
            regime, rate, largest = regimes[block], 1.0, 0.0
            usual[block, i] = trends[regime, 0, i] + regressors[block, 1] * trends[regime, 1, i]
            departure = (bands[block, i] - usual[block, i]) / scatters[regime, i]
            for memory in range(len(averages)):
                mean = averages[memory, i] + rate * (departure - averages[memory, i])
                if memory:
                    # It speaks only for what the shorter ones miss, or a large change would linger.
                    mean = min(max(mean, -2 * tolerances[memory - 1, i]), 2 * tolerances[memory - 1, i])
                averages[memory, i], rate = mean, rate / MEMORY_FACTOR
                squares[memory, i] += mean * mean
                size = min(abs(mean), 3 * (abs(mean) - tolerances[memory, i]))
                if size > abs(largest):
                    largest = size if mean > 0 else -size
            beyond[block, i] = largest * scatters[regime, i]
    return usual, beyond, squares


@dataclass(frozen=True)
class Novelty:
    trends: Floats
    """(regimes, 2, bands): each band's log power, and how that follows the activity."""
    scatters: Floats
    """(regimes, bands)"""
    tolerances: Floats
    """(memories, bands), in scatters."""

    @classmethod
    def fit(cls, bands: Floats, regimes: Integers, regressors: Floats) -> "Novelty":
        """The first two regressors are ones and the activity."""
        lines = regressors[:, :2]
        members = [regimes == each for each in range(regimes.max() + 1)]
        grams = np.array([lines[rows].T @ lines[rows] + np.diag([0, RIDGE]) for rows in members])
        trends = np.linalg.solve(grams, np.array([lines[rows].T @ bands[rows] for rows in members]))
        errors = bands - np.einsum("bl,blv->bv", lines, trends[regimes])
        scatters = np.array([errors[rows].std(axis=0) for rows in members]) + LEAST_SCATTER
        memories = MEMORY_FACTOR ** np.arange(MOST_MEMORIES)
        memories = memories[memories * FEWEST_REPEATS <= max(len(bands), FEWEST_REPEATS), None]
        averages = np.zeros((len(memories), bands.shape[1]))
        squares = _follow(bands, regimes, regressors, trends, scatters, averages + np.inf, averages)[2]
        # Independent blocks would wander this far, and the baseline's own mean is not exact.
        variances = np.maximum(squares / len(bands), 1 / (2 * memories - 1)) * (1 + 2 * memories / len(bands))
        return cls(trends, scatters, CHANCE_DEVIATIONS * np.sqrt(variances))

    def advance(
        self, averages: Floats, bands: Floats, regimes: Integers, regressors: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The next `averages`; each block's usual bands; and its departures in nepers, or 0 within chance."""
        averages = averages.copy()
        found = _follow(bands, regimes, regressors, self.trends, self.scatters, self.tolerances, averages)
        return averages, *found[:2]
