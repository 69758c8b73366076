"""The shape of the spectrum of each block's load."""

from typing import NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.detect.bands import band_weights, spectra
from twin.detect.blocks import Blocks
from twin.detect.excitation import ACTIVITY, LOAD
from twin.detect.loops import ANY_ORDER
from twin.signals import Floats

SILENT_POWER, FAINTEST_SHARE = 1e-6, 1e-3
GAIN_NEPERS = 4.0
"""Loads of one spectrum whose responses differ by this much are as far apart as a tone is from noise."""
LOG_MARK = 0.8


@compiled(fastmath=ANY_ORDER)
def _of_inputs(powers: Floats, weights: Floats, levels: Floats) -> tuple[Floats, Floats]:
    (blocks, channels, bins), count = powers.shape, len(weights)
    marks, bands = np.empty((blocks, channels * count + 1)), np.empty((blocks, channels * count))
    for block in range(blocks):
        total = SILENT_POWER
        for channel in range(channels):
            for band in range(count):
                power = 0.0
                for k in range(bins):
                    power += powers[block, channel, k] * weights[band, k]
                bands[block, channel * count + band], total = power, total + power
        for i in range(channels * count):
            share = bands[block, i] / total
            marks[block, i], bands[block, i] = np.sqrt(share), np.log(share + FAINTEST_SHARE)
        # The bands are too wide to tell a dwell on a resonance from one beside it.
        marks[block, -1] = np.tanh((levels[block, ACTIVITY] - levels[block, LOAD]) / GAIN_NEPERS)
    return marks, bands


@compiled(fastmath=ANY_ORDER)
def _of_outputs(powers: Floats, logs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A mean of logarithms follows the load's spectrum, and hardly where the modes are or how sharp."""
    (blocks, bins), count = powers.shape, len(weights)
    marks, bands = np.empty((blocks, 2 * count)), np.empty((blocks, count))
    for block in range(blocks):
        for band in range(count):
            total = power = log_sum = width = 0.0
            for k in range(bins):
                total, power = total + powers[block, k], power + weights[band, k] * powers[block, k]
                width, log_sum = width + weights[band, k], log_sum + weights[band, k] * logs[block, k]
            marks[block, band], bands[block, band] = np.sqrt(power / total), log_sum / width
            # One mode may hold nearly all the power, under noise as under a dwell. The logarithms tell which.
            marks[block, count + band] = LOG_MARK * np.sqrt(width / bins) * bands[block, band]
    return marks, bands


class Shapes(NamedTuple):
    marks: Floats
    """Where a load lies among the regimes."""
    bands: Floats
    """Log powers."""

    @classmethod
    def of(cls, blocks: Blocks, *, driven: bool) -> "Shapes":
        weights = band_weights(blocks.load.shape[1])
        if driven:
            return cls(*_of_inputs(spectra(blocks.load), weights, blocks.levels))
        powers = spectra(blocks.load, centred=True).sum(axis=1, dtype=float) + 1e-30
        return cls(*_of_outputs(powers, np.log(powers), weights))
