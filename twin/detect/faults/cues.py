"""Cheap signs, taken on every block, that a sensor may be at fault. They only ask for a closer look."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from twin.jit import compiled
from twin.signals import Floats, Mask, Prediction

TONES_HZ = (50, 60, 100, 120, 150, 180)
PEAK, PLATEAU, OFFSET, GAIN, FIRST_TONE = range(5)
LOWEST_LIMITS = np.array([6.0, 0.5, 7.0, 7.0, *[9.0] * len(TONES_HZ)])
"""In standard deviations, but for the plateau, which counts repeats of a block's extremes."""
KEPT_SHARE = 7 / 8
"""Of a lasting cue, from one block to the next."""


@lru_cache(maxsize=16)
def _tones(block_samples: int, rate_hz: float) -> Floats:
    angles_rad = 2 * np.pi * np.outer(TONES_HZ, np.arange(block_samples)) / rate_hz
    return np.stack([np.cos(angles_rad), np.sin(angles_rad)], axis=1).astype(np.float32)


@compiled(fastmath={"reassoc", "contract"})
def _measure(values: Floats, mean: Floats, valid: Mask, tones: Floats, sums: Floats) -> Floats:
    """`mean` is the prediction of the last columns of `values`. `sums` moves on in place."""
    length, inputs = tones.shape[2], values.shape[1] - mean.shape[1]
    cues = np.zeros((len(values) // length, values.shape[1], sums.shape[1]))
    error, fresh = np.zeros(length, np.float32), np.sqrt(1 - KEPT_SHARE**2)
    for block in range(len(cues)):
        first = block * length
        for channel in range(values.shape[1]):
            series, cue, lasting = (
                values[first : first + length, channel],
                cues[block, channel],
                sums[channel],
            )
            top, bottom, ties = series[0], series[0], -2
            for value in series:
                top, bottom = max(top, value), min(bottom, value)
            for value in series:
                ties += (value == top) + (value == bottom)
            cue[PLATEAU] = ties if top > bottom else 0
            pull, pull_squares = 0.0, 1e-300
            if channel < inputs:
                # Nothing predicts an input, but it is smooth where a spike is not.
                error[0] = error[-1] = 0
                for k in range(1, length - 1):
                    error[k] = series[k - 1] - 2 * series[k] + series[k + 1]
            else:
                predicted = mean[first : first + length, channel - inputs]
                centre = predicted.mean()
                for k in range(length):
                    error[k] = series[k] - predicted[k] if valid[first + k] else 0
                    product = error[k] * (predicted[k] - centre)
                    pull, pull_squares = pull + product, pull_squares + product**2
            total, squares, peak = 0.0, 0.0, 0.0
            for k in range(length):
                total, squares, peak = total + error[k], squares + error[k] ** 2, max(peak, abs(error[k]))
            if not 0 < squares < np.inf:
                continue
            cue[PEAK] = peak / np.sqrt((squares - peak**2) / length + 1e-6 * squares)
            if channel < inputs or not np.isfinite(pull):
                continue
            lasting *= KEPT_SHARE
            lasting[OFFSET] += fresh * total / np.sqrt(squares)
            lasting[GAIN] += fresh * pull / np.sqrt(pull_squares)
            for tone in range(len(tones)):
                real, imaginary = np.float32(0), np.float32(0)
                for k in range(length):
                    real += error[k] * tones[tone, 0, k]
                    imaginary += error[k] * tones[tone, 1, k]
                lasting[FIRST_TONE + tone] += fresh * ((real**2 + imaginary**2) / squares - 1)
            for kind in range(OFFSET, len(cue)):
                cue[kind] = abs(lasting[kind])
    return cues


@dataclass(frozen=True)
class Cues:
    sums: Floats
    """(channels, cues): what lasts from block to block."""

    @classmethod
    def start(cls, channels: int) -> "Cues":
        return cls(np.zeros((channels, len(LOWEST_LIMITS))))

    def advance(
        self, values: Floats, prediction: Prediction, block_samples: int, rate_hz: float
    ) -> tuple["Cues", Floats]:
        """From the inputs and outputs, each block's cues as (blocks, channels, cues)."""
        sums, mean = self.sums.copy(), prediction.mean[:, : prediction.residual.shape[1]]
        values, mean = (np.ascontiguousarray(part, float) for part in (values, mean))
        return Cues(sums), _measure(values, mean, prediction.valid, _tones(block_samples, rate_hz), sums)
