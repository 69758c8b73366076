"""Windowed jackknife+ prediction intervals (Barber, Candes, Ramdas and Tibshirani, 2021).

A last linear layer is refitted once for each window of healthy data, leaving that window out. With m_k its
prediction without window k, and r_i the absolute error on sample i of the layer that left out i's window,

    high = the ceil((n + 1)(1 - alpha))-th smallest of  m_k(i) + r_i,      and low likewise.
"""

import math
from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.errors import InputError
from twin.signals import Floats, Integers

MISS_RATE = 0.05
WINDOWS = 10
MOST_SCORES = 20_000
"""Errors kept for each channel; they fix the coverage to within 0.15 %."""


def conformal_rank(count: int, miss_rate: float) -> int:
    """Which of `count` sorted scores is the bound, counting from 1."""
    rank = math.ceil((count + 1) * (1 - miss_rate) - 1e-9)
    if rank > count:
        needed = math.ceil(1 / miss_rate - 1 - 1e-9)
        raise InputError(
            f"{count} values give no finite {1 - miss_rate:.0%} bound; at least {needed} are needed"
        )
    return rank


@compiled()
def _order_statistic(shifts: Floats, scores: Floats, windows: Integers, rank: int) -> Floats:
    """For each row of `shifts`, the rank-th smallest of scores[i] + shifts[windows[i]].

    The scores are sorted and the shifts differ little, so only the few scores near that rank can be it.
    """
    bounds, candidates = np.empty(len(shifts)), np.empty(len(scores))
    for row in range(len(shifts)):
        shift, first, last = shifts[row], rank - 1, rank
        smallest = largest = shift[0]
        for value in shift:
            smallest, largest = min(smallest, value), max(largest, value)
        while first > 0 and scores[first - 1] + largest > scores[rank - 1] + smallest:
            first -= 1
        while last < len(scores) and scores[last] + smallest < scores[rank - 1] + largest:
            last += 1
        for i in range(last - first):
            value, place = scores[first + i] + shift[windows[first + i]], i
            while place > 0 and candidates[place - 1] > value:
                candidates[place] = candidates[place - 1]
                place -= 1
            candidates[place] = value
        bounds[row] = candidates[rank - 1 - first]
    return bounds


@dataclass(frozen=True)
class Jackknife:
    """Intervals for one channel."""

    layers: Floats
    """(features, windows): the last layer without each window."""
    scores: Floats
    windows: Integers
    """The window of each sorted score."""
    miss_rate: float

    def __post_init__(self) -> None:
        if self.scores.shape != self.windows.shape or self.windows.max() >= self.layers.shape[1]:
            raise ValueError("the intervals' scores do not match their windows")

    @classmethod
    def fit(cls, features: Floats, target: Floats, miss_rate: float = MISS_RATE) -> "Jackknife":
        """`features` is (samples, features), in time order."""
        conformal_rank(len(target), miss_rate)
        pieces = list(zip(np.array_split(features, WINDOWS), np.array_split(target, WINDOWS), strict=True))
        grams, moments = np.array([x.T @ x for x, _ in pieces]), np.array([x.T @ y for x, y in pieces])
        rest = zip(grams.sum(axis=0) - grams, moments.sum(axis=0) - moments, strict=True)
        layers = np.array([np.linalg.lstsq(gram, moment)[0] for gram, moment in rest])
        scores = np.concatenate([np.abs(y - x @ layer) for (x, y), layer in zip(pieces, layers, strict=True)])
        windows = np.repeat(np.arange(WINDOWS, dtype=np.uint8), [len(y) for _, y in pieces])
        # Evenly spaced order statistics stand for them all far better than a random sample would.
        count = min(len(scores), MOST_SCORES, max(4000, len(scores) // 50))
        kept = np.argsort(scores)[((np.arange(count) + 0.5) * len(scores) / count).astype(int)]
        return cls(layers.T.copy(), scores[kept], windows[kept], miss_rate)

    def bounds(self, features: Floats) -> tuple[Floats, Floats]:
        shifts, rank = features @ self.layers, conformal_rank(len(self.scores), self.miss_rate)
        low, high = (_order_statistic(side, self.scores, self.windows, rank) for side in (-shifts, shifts))
        return -low, high
