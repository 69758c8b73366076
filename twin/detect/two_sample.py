"""Two-sample Kolmogorov-Smirnov and Cramer-von Mises tests of many samples against fixed references."""

from dataclasses import dataclass

import numpy as np

from twin.jit import compiled
from twin.scientific import special
from twin.signals import Floats

TABLE_POINTS = 160
SMALLEST_P = 1e-12


@compiled()
def _statistics(samples: Floats, references: Floats) -> Floats:
    rounds, cells, n = samples.shape
    m = references.shape[1]
    result = np.empty((2, rounds, cells))
    below = np.empty(n, np.int64)
    for cell in range(cells):
        reference = references[cell]
        for turn in range(rounds):
            sample = samples[turn, cell]
            # All the binary searches advance together, so that none waits for its own comparison.
            below[:] = 0
            length = m
            while length > 1:
                half = length // 2
                for i in range(n):
                    below[i] += half * (reference[np.uint64(below[i] + half - 1)] < sample[i])
                length -= half
            over = under = squares = lean = 0.0
            previous = 0
            for i in range(n):
                rank = below[i] + (reference[below[i]] < sample[i])
                over, under = max(over, rank / m - i / n), max(under, (i + 1) / n - rank / m)
                squares += n * rank**2 + m * i**2 * (rank - previous)
                lean += rank / m - 0.5
                previous = rank
            squares += m * n**2 * (m - previous)
            result[0, turn, cell] = over if over > under else -under
            distance = squares / (n * m * (n + m)) - (4 * m * n - 1) / (6 * (m + n))
            result[1, turn, cell] = distance if lean > 0 else -distance
    return result


def signed_statistics(samples: Floats, references: Floats) -> Floats:
    """(KS then CvM, rounds, cells), positive where the sample is the larger.

    `samples` is (rounds, cells, n); `references` is (cells, m) and sorted.
    """
    if samples.shape[1] != len(references):
        raise ValueError("each cell needs a reference")
    return _statistics(np.ascontiguousarray(np.sort(samples), np.float32), references)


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
        signed = signed_statistics(samples, self.values)
        tables = zip(signed, self.statistics, self.normal_scores, strict=True)
        return np.array(
            [np.sign(found) * np.interp(np.abs(found), grid, scores) for found, grid, scores in tables]
        )
