"""The kinds of load in a baseline, such as noise, a dwell and a stretch of a sweep.

A twin errs differently under each, and under a dwell its error stays the same for as long as the dwell
lasts. So each kind has its own range of levels, and every test is calibrated for each.
"""

import numpy as np

from twin.compute.jit import compiled
from twin.signals import Floats, Integers

RADIUS = 0.65
"""Between roots of the bands' shares of the power. Two distant tones are 1.4 apart."""
FEWEST_BLOCKS, MOST_REGIMES, MOST_CANDIDATES = 24, 16, 1500
SHORTEST_BASELINE, LEAST_PERSISTENCE = 256, 0.7
WORTHWHILE_NATS = 0.02
"""For each block and score: how much better the regimes must explain the healthy evidence."""


@compiled()
def nearest(marks: Floats, centres: Floats) -> Integers:
    regimes = np.zeros(len(marks), np.int64)
    for block in range(len(marks)):
        least = np.inf
        for regime in range(len(centres)):
            squares = 0.0
            for i in range(marks.shape[1]):
                squares += (marks[block, i] - centres[regime, i]) ** 2
            if squares < least:
                least, regimes[block] = squares, regime
    return regimes


def _cover(marks: Floats) -> Floats:
    """The centres of balls that hold the blocks, the fullest first."""
    from scipy.spatial.distance import cdist

    sample = marks[np.random.default_rng(0).permutation(len(marks))[:MOST_CANDIDATES]]
    near, left, centres = cdist(sample, sample) < RADIUS, np.ones(len(sample), bool), list[Floats]()
    while left.any() and len(centres) < MOST_REGIMES:
        members = left & near[np.argmax(near[:, left].sum(axis=1) * left)]
        centres.append(sample[members].mean(axis=0))
        left &= ~members & (np.linalg.norm(sample - centres[-1], axis=1) >= RADIUS)
    return np.array(centres)


def _gain_nats(features: Floats, regimes: Integers) -> float:
    """How much likelier a feature is with a mean and a variance for each regime, beyond chance."""
    counts = np.bincount(regimes)
    within = np.array([features[regimes == each].var(axis=0) for each in range(len(counts))])
    gain = np.log(features.var(axis=0) + 0.1) - counts @ np.log(within + 0.1) / len(features)
    return float(gain.mean() / 2 - 2 * (len(counts) - 1) / len(features))


def _persistence(regimes: Integers) -> float:
    """0 if each block's regime is drawn anew, and 1 if it never changes."""
    by_chance = 1 - np.sum((np.bincount(regimes) / len(regimes)) ** 2)
    return float(1 - np.mean(regimes[1:] != regimes[:-1]) / (by_chance + 1e-9))


def find_centres(marks: Floats, scores: Floats, *, measured: bool) -> Floats:
    """`marks` place each healthy block's load. Noise of a narrow band scatters them too, so regimes count
    only if the `scores` differ between them, or if a `measured` load stays in each for a while."""
    centres = _cover(marks)[: 1 if len(marks) < SHORTEST_BASELINE else None]
    while True:
        regimes = nearest(marks, centres)
        counts = np.bincount(regimes, minlength=len(centres))
        if len(centres) == 1 or counts.min() >= FEWEST_BLOCKS:
            break
        centres = np.delete(centres, counts.argmin(), axis=0)
    is_programme = measured and _persistence(regimes) > LEAST_PERSISTENCE
    return centres if is_programme or _gain_nats(scores, regimes) > WORTHWHILE_NATS else centres[:1]
