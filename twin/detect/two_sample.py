"""Two-sample Kolmogorov-Smirnov and Cramer-von Mises tests of many samples against fixed references."""

from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.compute.lanes import WIDTH, count_below, inlined, load
from twin.compute.scientific import special
from twin.detect.loops import interpolated, singles, whole_lanes
from twin.signals import Floats, Integers

TABLE_POINTS = 160
SMALLEST_P = 1e-12


@inlined
def _rank(sample: Floats, reference: Floats, ranks: Integers) -> None:
    """How many of the reference lie below each of the sample. Both are sorted.

    A merge by WIDTH values at a time, so that few steps wait for the comparison before them.
    """
    first = 0
    for i in range(len(sample)):
        while first + WIDTH < len(reference) and reference[np.uint64(first + WIDTH - 1)] < sample[i]:
            first += WIDTH
        ranks[i] = first + count_below(load(reference, first), sample[i])


@compiled()
def _statistics(samples: Floats, references: Floats, m: int) -> Floats:
    rounds, cells, n = samples.shape
    result, ranks = np.empty((2, rounds, cells)), np.empty(n, np.int64)
    for cell in range(cells):
        for turn in range(rounds):
            _rank(samples[turn, cell], references[cell], ranks)
            over = under = squares = above = total = 0
            for i in range(n):
                gap = ranks[i] * n - i * m
                over, under, total = max(over, gap), max(under, m - gap), total + ranks[i]
                squares, above = squares + ranks[i] ** 2, above + (2 * i + 1) * (m - ranks[i])
            result[0, turn, cell] = (over if over > under else -under) / (n * m)
            distance = (squares / m + above / n) / (n + m) - (4 * m * n - 1) / (6 * (m + n))
            result[1, turn, cell] = distance if 2 * total > n * m else -distance
    return result


def signed_statistics(samples: Floats, references: Floats) -> Floats:
    """(KS then CvM, rounds, cells), positive where the sample is the larger.

    `samples` is (rounds, cells, n); `references` is (cells, m) and sorted.
    """
    if samples.shape[1] != len(references):
        raise ValueError("each cell needs a reference")
    return _statistics(singles(np.sort(samples)), whole_lanes(references, np.inf), references.shape[1])


@compiled()
def _normal_scores(signed: Floats, statistics: Floats, scores: Floats) -> Floats:
    """In place."""
    for method in range(len(signed)):
        found = signed[method].ravel()
        for i in range(len(found)):
            found[i] = np.sign(found[i]) * interpolated(abs(found[i]), statistics[method], scores[method])
    return signed


def ks_p_value(statistic: Floats, n: int, m: int) -> Floats:
    from scipy.stats import kstwo

    return np.asarray(kstwo.sf(statistic, max(1, round(n * m / (n + m)))))


def cvm_p_value(statistic: Floats, n: int, m: int) -> Floats:
    """From Anderson's (1962) moments and the limiting law of Anderson and Darling (1952)."""
    total = n + m
    variance = (total + 1) * (4 * n * m * total - 3 * (n**2 + m**2) - 2 * n * m) / (180 * total**2 * n * m)
    x = np.maximum(1 / 6 + (statistic - (1 + 1 / total) / 6) / np.sqrt(45 * variance), 1e-3)[..., None]
    k = np.arange(12)
    q = (4 * k + 1) ** 2 / (16 * x)
    terms = np.abs(special.binom(-0.5, k)) * np.sqrt(4 * k + 1) * np.exp(-q) * special.kv(0.25, q)
    return np.asarray(np.clip(1 - np.sum(terms / (np.pi * np.sqrt(x)), axis=-1), 0, 1))


@dataclass(frozen=True)
class Reference:
    """Healthy values of each cell, and tables from the two statistics to normal scores."""

    values: Floats
    statistics: Floats
    """(KS then CvM, TABLE_POINTS)"""
    normal_scores: Floats

    @classmethod
    def of(cls, values: Floats, n: int, most: int) -> "Reference":
        """From (cells, healthy values), for samples of size `n`. Keeps `most` evenly spaced quantiles."""
        m = min(most, values.shape[1])
        kept = np.sort(values)[:, ((np.arange(m) + 0.5) * values.shape[1] / m).astype(int)]
        grid = np.linspace(0, 1, TABLE_POINTS)
        statistics = np.array([grid * min(1, 3.8 * np.sqrt(1 / n + 1 / m)), 5 * grid**2])
        p_values = np.array([ks_p_value(statistics[0], n, m), cvm_p_value(statistics[1], n, m)])
        return cls(
            np.ascontiguousarray(kept, np.float32),
            statistics,
            -special.ndtri(np.maximum(p_values, SMALLEST_P) / 2),
        )

    def compare(self, samples: Floats) -> Floats:
        """(KS then CvM, rounds, cells): each p-value as a signed normal score, so that evidence adds up."""
        return _normal_scores(signed_statistics(samples, self.values), self.statistics, self.normal_scores)
