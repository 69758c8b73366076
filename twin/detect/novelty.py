"""How far the load's spectrum is from anything in the baseline, beyond what chance gives."""

from dataclasses import dataclass

import numpy as np

from twin.jit import compiled
from twin.signals import Floats, Integers

MEMORY_FACTOR, MOST_MEMORIES = 4, 5
"""Fading means over 1, 4, 16... blocks: a large departure shows at once, and a small one before the bias
that it causes has added up."""
CHANCE_DEVIATIONS = 4.2
FEWEST_REPEATS = 4
"""A baseline must be this many times as long as a memory, to show how far that one wanders."""
RIDGE, LEAST_SCATTER = 0.1, 0.01


@compiled()
def _follow(departures: Floats, averages: Floats, tolerances: Floats) -> tuple[Floats, Floats]:
    """Advances `averages` in place. Returns each block's largest beyond its tolerance, and their squares."""
    beyond, squares = np.zeros(departures.shape), np.zeros(averages.shape)
    for block in range(len(departures)):
        for memory in range(len(averages)):
            rate = 1 / MEMORY_FACTOR**memory
            for i in range(averages.shape[1]):
                mean = averages[memory, i] + rate * (departures[block, i] - averages[memory, i])
                if memory:
                    # It speaks only for what the shorter ones miss, or a large change would linger.
                    mean = min(max(mean, -2 * tolerances[memory - 1, i]), 2 * tolerances[memory - 1, i])
                averages[memory, i] = mean
                squares[memory, i] += mean * mean
                size = min(abs(mean), 3 * (abs(mean) - tolerances[memory, i]))
                if size > abs(beyond[block, i]):
                    beyond[block, i] = size if mean > 0 else -size
    return beyond, squares


@dataclass(frozen=True)
class Novelty:
    trends: Floats
    """(regimes, 2, bands): each band's log power, and how that follows the activity."""
    scatters: Floats
    """(regimes, bands)"""
    tolerances: Floats
    """(memories, bands), in scatters."""

    @classmethod
    def fit(cls, bands: Floats, regimes: Integers, lines: Floats) -> "Novelty":
        """`lines` is (blocks, 2): ones, and the activity."""
        members = [regimes == each for each in range(regimes.max() + 1)]
        grams = np.array([lines[rows].T @ lines[rows] + np.diag([0, RIDGE]) for rows in members])
        trends = np.linalg.solve(grams, np.array([lines[rows].T @ bands[rows] for rows in members]))
        errors = bands - np.einsum("bl,blv->bv", lines, trends[regimes])
        scatters = np.array([errors[rows].std(axis=0) for rows in members]) + LEAST_SCATTER
        memories = MEMORY_FACTOR ** np.arange(MOST_MEMORIES)
        memories = memories[memories * FEWEST_REPEATS <= max(len(bands), FEWEST_REPEATS), None]
        averages = np.zeros((len(memories), bands.shape[1]))
        squares = _follow(errors / scatters[regimes], averages, averages + np.inf)[1]
        # Independent blocks would wander this far, and the baseline's own mean is not exact.
        variances = np.maximum(squares / len(bands), 1 / (2 * memories - 1)) * (1 + 2 * memories / len(bands))
        return cls(trends, scatters, CHANCE_DEVIATIONS * np.sqrt(variances))

    def usual(self, regimes: Integers, lines: Floats) -> Floats:
        """(blocks, bands)"""
        return np.asarray(np.einsum("bl,blv->bv", lines, self.trends[regimes]))

    def advance(self, averages: Floats, errors: Floats, regimes: Integers) -> tuple[Floats, Floats]:
        """The next `averages`; and (blocks, bands), the departures in nepers, or 0 within chance."""
        averages, scatters = averages.copy(), self.scatters[regimes]
        return averages, _follow(errors / scatters, averages, self.tolerances)[0] * scatters
