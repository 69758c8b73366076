"""Cheap signs, taken on every block, that a sensor may be at fault. They only ask for a closer look."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from twin.compute.jit import compiled
from twin.signals import Floats, Mask, Prediction

TONES_HZ = (50, 60, 100, 120, 150, 180)
PEAK, PLATEAU, OFFSET, GAIN, FIRST_TONE = range(5)
LOWEST_LIMITS = np.array([6.0, 0.5, 7.0, 7.0, *[9.0] * len(TONES_HZ)])
"""In standard deviations, but for the plateau, which counts repeats of a block's extremes."""
KEPT_SHARE = 7 / 8
"""Of a lasting cue, from one block to the next."""
FRESH_SHARE = (1 - KEPT_SHARE**2) ** 0.5


@lru_cache(maxsize=16)
def _tones(block_samples: int, rate_hz: float) -> Floats:
    angles_rad = 2 * np.pi * np.outer(TONES_HZ, np.arange(block_samples)) / rate_hz
    return np.stack([np.cos(angles_rad), np.sin(angles_rad)], axis=1).astype(np.float32)


@compiled(fastmath=True)
def _peak(error: Floats) -> float:
    """Of finite values."""
    peak = np.float32(0)
    for k in range(len(error)):
        peak = max(peak, abs(error[k]))
    return float(peak)


@compiled(fastmath={"reassoc", "contract"})
def _accumulate(error: Floats, predicted: Floats, squares: float, tones: Floats, lasting: Floats) -> bool:
    """Adds one output's block to its lasting cues, unless the prediction has a hole."""
    total, centre, pull, pull_squares = 0.0, 0.0, 0.0, 1e-300
    for k in range(len(error)):
        total, centre = total + error[k], centre + predicted[k]
    centre /= len(error)
    for k in range(len(error)):
        product = error[k] * (predicted[k] - centre)
        pull, pull_squares = pull + product, pull_squares + product**2
    if not np.isfinite(pull):
        return False
    lasting[OFFSET] = KEPT_SHARE * lasting[OFFSET] + FRESH_SHARE * total / np.sqrt(squares)
    lasting[GAIN] = KEPT_SHARE * lasting[GAIN] + FRESH_SHARE * pull / np.sqrt(pull_squares)
    for tone in range(len(tones)):
        real, imaginary, kind = np.float32(0), np.float32(0), FIRST_TONE + tone
        for k in range(len(error)):
            real += error[k] * tones[tone, 0, k]
            imaginary += error[k] * tones[tone, 1, k]
        lasting[kind] = KEPT_SHARE * lasting[kind] + FRESH_SHARE * ((real**2 + imaginary**2) / squares - 1)
    return True


@compiled(fastmath={"reassoc", "contract"})
def _measure(
    table: Floats, mean: Floats, valid: Mask, outputs: int, tones: Floats, sums: Floats, limits: Floats
) -> tuple[Floats, Floats, bool]:
    """The sums after these blocks, their cues, and whether any is above its limit."""
    length, inputs, sums, is_loud = tones.shape[2], len(sums) - outputs, sums.copy(), False
    cues = np.zeros((len(table) // length, len(sums), sums.shape[1]))
    series, predicted, error = np.empty(length), np.empty(length), np.empty(length, np.float32)
    for block in range(len(cues)):
        first, stop = block * length, (block + 1) * length
        values, means, counted = table[first:stop], mean[first:stop], valid[first:stop]
        for channel in range(len(sums)):
            top, bottom, output = values[0, channel], values[0, channel], max(0, channel - inputs)
            for k in range(length):
                series[k], predicted[k] = values[k, channel], means[k, output]
                top, bottom = max(top, series[k]), min(bottom, series[k])
            if channel < inputs:
                # Nothing predicts an input, but it is smooth where a spike is not.
                error[0] = error[-1] = 0
                for k in range(length - 2):
                    error[k + 1] = series[k] - 2 * series[k + 1] + series[k + 2]
            else:
                for k in range(length):
                    error[k] = series[k] - predicted[k] if counted[k] else 0
            ties, squares = -2, 0.0
            for k in range(length):
                ties, squares = ties + (series[k] == top) + (series[k] == bottom), squares + error[k] ** 2
            cues[block, channel, PLATEAU] = ties if top > bottom else 0
            if not 0 < squares < np.inf:
                continue
            peak = _peak(error)
            cues[block, channel, PEAK] = peak / np.sqrt((squares - peak**2) / length + 1e-6 * squares)
            if channel >= inputs and _accumulate(error, predicted, squares, tones, sums[channel]):
                for kind in range(OFFSET, sums.shape[1]):
                    cues[block, channel, kind] = abs(sums[channel, kind])
        for channel, kind in np.ndindex(limits.shape):
            is_loud |= cues[block, channel, kind] > limits[channel, kind]
    return sums, cues, is_loud


@dataclass(frozen=True)
class Cues:
    sums: Floats
    """(channels, cues): what lasts from block to block."""

    @classmethod
    def start(cls, channels: int) -> "Cues":
        return cls(np.zeros((channels, len(LOWEST_LIMITS))))

    def advance(
        self, table: Floats, prediction: Prediction, block_samples: int, rate_hz: float, limits: Floats
    ) -> tuple["Cues", Floats, bool]:
        """Each block's cues, as (blocks, channels, cues), and whether any is above its limit.

        `table` begins with the inputs and outputs.
        """
        outputs, tones = prediction.residual.shape[1], _tones(block_samples, rate_hz)
        sums, cues, is_loud = _measure(
            table, prediction.mean, prediction.valid, outputs, tones, self.sums, limits
        )
        return Cues(sums), cues, is_loud
