"""Fewer values for plots and databases, chosen so that no peak is averaged away."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.findings import Spectrum, Trace
from twin.signals import Floats, Integers, Mask, Picture

SPECTRUM_BANDS = 32
SMALLEST_P_VALUE = 1e-30
CLEARLY_HIGHER = 1.25


@dataclass(frozen=True)
class Peaks:
    """Six real samples of each block and name, as (blocks, 6, names), with their own predictions.

    They are where the measurement, then its error, then the prediction is lowest and highest.
    """

    offsets: Integers
    """Where each sample lies in its block."""
    heights: Floats
    """What each sample is the maximum of: a lowest value is negated, and a missing one is -inf."""
    measured: Floats
    mean: Floats
    low: Floats
    high: Floats


def block_peaks(trace: Trace) -> Peaks:
    blocks, _, names = trace.mean.shape
    offsets, values = np.zeros((blocks, 6, names), np.int64), np.empty((5, blocks, 6, names))
    parts = [
        np.require(part, np.float64, ["C", "W"])
        for part in (trace.measured, trace.mean, trace.low, trace.high)
    ]
    _find_peaks(parts[0], parts[1], parts[2], parts[3], offsets, values)
    return Peaks(offsets, *values)


@compiled()
def _find_peaks(
    measured: Floats, mean: Floats, low: Floats, high: Floats, offsets: Integers, values: Floats
) -> None:
    """`values` are the heights, then the four parts of the trace."""
    for block in range(mean.shape[0]):
        for name in range(mean.shape[2]):
            for kind in range(3):
                lowest, highest, low_at, high_at = np.inf, -np.inf, 0, 0
                for at in range(mean.shape[1]):
                    seen, expected = measured[block, at, name], mean[block, at, name]
                    value = seen if kind == 0 else seen - expected if kind == 1 else expected
                    if value < lowest:
                        lowest, low_at = value, at
                    if value > highest:
                        highest, high_at = value, at
                for row, at, height in ((2 * kind, low_at, -lowest), (2 * kind + 1, high_at, highest)):
                    offsets[block, row, name], values[0, block, row, name] = at, height
                    values[1, block, row, name] = measured[block, at, name]
                    values[2, block, row, name] = mean[block, at, name]
                    values[3, block, row, name] = low[block, at, name]
                    values[4, block, row, name] = high[block, at, name]


class Records:
    """Picks the peaks that beat all earlier ones in their step of time.

    A step's extremes are always among them, and nothing waits for the step to end, so a crash loses nothing.
    """

    def __init__(self) -> None:
        self._step: float | None = None
        self._best: Floats = np.empty(0)
        self._picture_step: float | None = None
        self._picture_peak = 0.0

    def broken(self, peaks: Peaks, steps: Iterable[float]) -> Mask:
        """Shaped like the peaks, given the step that each block ends in."""
        broken = np.empty(peaks.heights.shape, bool)
        for block, (step, heights) in enumerate(zip(steps, peaks.heights, strict=True)):
            if step != self._step or heights.shape != self._best.shape:
                self._step, self._best = step, np.full(heights.shape, -np.inf)
            np.greater(heights, self._best, out=broken[block])
            np.maximum(self._best, heights, out=self._best)
        return broken

    def stands_out(self, picture: Picture, step: float) -> bool:
        """True for the first picture of a step, and for each that clearly beats those picked in it."""
        peak = picture_peak(picture)
        if picked := step != self._picture_step or peak > CLEARLY_HIGHER * self._picture_peak:
            self._picture_step, self._picture_peak = step, peak
        return picked


def picture_peak(picture: Picture) -> float:
    return float(np.abs(picture.values).max(initial=0, where=np.isfinite(picture.values)))


def pooled(picture: Picture, cells: int) -> tuple[Floats, Floats, Floats]:
    """Row ticks, column ticks and values on at most `cells` a side. A cell keeps its largest in size."""
    highest = lowest = picture.values
    ticks = []
    for axis, fine in enumerate((picture.rows.ticks, picture.columns.ticks)):
        edges = np.linspace(0, len(fine), min(len(fine), cells) + 1).round().astype(int)
        ticks.append(np.add.reduceat(fine, edges[:-1]) / np.diff(edges))
        highest = np.fmax.reduceat(highest, edges[:-1], axis)
        lowest = np.fmin.reduceat(lowest, edges[:-1], axis)
    return ticks[0], ticks[1], np.where(highest >= -lowest, highest, lowest)


def spectral_peaks(spectrum: Spectrum) -> tuple[Floats, Floats]:
    """The centres of at most SPECTRUM_BANDS bands in Hz, and -log10 of each band's smallest p-value."""
    bins = len(spectrum.frequencies_hz)
    edges = np.linspace(0, bins, min(bins, SPECTRUM_BANDS) + 1).round().astype(int)
    centres_hz = np.add.reduceat(spectrum.frequencies_hz, edges[:-1]) / np.diff(edges)
    smallest = np.fmin.reduceat(np.fmin.reduce(spectrum.p_values, axis=0), edges[:-1])
    return centres_hz, np.log10(1 / np.maximum(smallest.astype(float), SMALLEST_P_VALUE))
