"""Fewer values for plots and databases, chosen so that no peak is averaged away."""

from dataclasses import dataclass

import numpy as np

from twin.findings import Spectrum, Trace
from twin.signals import Floats, Integers

SPECTRUM_BANDS = 32
SMALLEST_P_VALUE = 1e-30


@dataclass(frozen=True)
class Peaks:
    """Six real samples of each block and name, as (blocks, 6, names), with their own predictions.

    They are where the measurement, then its error, then the prediction is lowest and highest.
    """

    offsets: Integers
    """Where each sample lies in its block."""
    measured: Floats
    mean: Floats
    low: Floats
    high: Floats


def block_peaks(trace: Trace) -> Peaks:
    error = trace.measured - trace.mean
    merit = np.stack([-trace.measured, trace.measured, -error, error, -trace.mean, trace.mean], axis=1)
    offsets = np.fmax(merit, -np.inf, out=merit).argmax(axis=2)
    blocks, _, names = offsets.shape
    chosen = np.arange(blocks)[:, None, None], offsets, np.arange(names)
    return Peaks(offsets, trace.measured[chosen], trace.mean[chosen], trace.low[chosen], trace.high[chosen])


def spectral_peaks(spectrum: Spectrum) -> tuple[Floats, Floats]:
    """The centres of at most SPECTRUM_BANDS bands in Hz, and -log10 of each band's smallest p-value."""
    bins = len(spectrum.frequencies_hz)
    edges = np.linspace(0, bins, min(bins, SPECTRUM_BANDS) + 1).round().astype(int)
    centres_hz = np.add.reduceat(spectrum.frequencies_hz, edges[:-1]) / np.diff(edges)
    smallest = np.fmin.reduceat(np.fmin.reduce(spectrum.p_values, axis=0), edges[:-1])
    return centres_hz, np.log10(1 / np.maximum(smallest.astype(float), SMALLEST_P_VALUE))
