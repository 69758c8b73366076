"""Samples at their own times, and how they come onto another grid."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twin.errors import InputError
from twin.signals.arrays import Floats, Integers, Mask
from twin.signals.recording import RATE_TOLERANCE, Recording

BRIDGED_STEPS = 3.5
"""Interpolation crosses up to two lost samples; a longer gap is a hole."""
FILTER_REACH, FILTER_CUTOFF, KAISER_BETA = 10, 0.42, 6.0
"""In samples and cycles a sample of the new grid: flat to 0.32, and 60 dB down from 0.52."""
FILTER_PHASES = 512
BLOCK_VALUES = 1 << 18
MOST_SAMPLES = 50_000_000


@dataclass(frozen=True)
class Series:
    """One quantity: at least one finite value, at times that never fall."""

    times_s: Floats
    values: Floats
    patience_s: float = 0.0
    """A gap this long is no hole yet, as on a radio link."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def step_s(self) -> float:
        """The mean of the intervals near the median one, which neither dropouts nor rounding bias."""
        steps_s = np.diff(self.times_s)
        if not len(steps_s := steps_s[steps_s > 0]):
            return math.nan
        median_s = np.quantile(steps_s, 0.5, method="lower")
        return float(steps_s.mean(where=np.abs(steps_s - median_s) <= 0.501 * median_s))

    def ticks(self) -> Integers | None:
        """Each sample's number on the sensor's own steady clock; None if it has no such clock."""
        if not self.step_s > 0:
            return None
        steps = np.diff(self.times_s) / self.step_s
        strides = np.maximum(np.rint(steps), 1)
        late = np.flatnonzero((strides[:-1] > 1) & (steps[1:] < 0.6))  # the next stamp made up for it
        strides[late] = np.maximum(np.rint(steps[late] + steps[late + 1]) - 1, 1)
        if abs(strides.sum() / steps.sum() - 1) > 0.005:
            return None
        return np.concatenate([[0], np.cumsum(strides, dtype=np.int64)])

    def covers(self, times_s: Floats, bridged_s: float = 0.0) -> Mask:
        """Which of these rising times lie neither in a hole nor more than a step beyond the ends."""
        step_s = self.step_s if self.step_s > 0 else 0.0
        gaps = np.flatnonzero(np.diff(self.times_s) > max(BRIDGED_STEPS * step_s, self.patience_s, bridged_s))
        starts_s = np.concatenate([[self.times_s[0] - step_s], self.times_s[gaps + 1]]) - 1e-6
        ends_s = np.concatenate([self.times_s[gaps], [self.times_s[-1] + step_s]]) + 1e-6
        edges = np.searchsorted(times_s, np.column_stack([starts_s, ends_s]).ravel())
        lengths = np.diff(np.maximum.accumulate(edges), prepend=0, append=len(times_s))
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)

    def at(self, times_s: Floats) -> Floats:
        """Linearly interpolated, with NaN in holes."""
        values = np.interp(times_s, self.times_s, self.values)
        values[~self.covers(times_s)] = np.nan
        return values

    def on_grid(self, times_s: Floats, rate_hz: float) -> Floats:
        """At these times, which lie 1 / `rate_hz` apart, without what would alias there."""
        ratio = 1 / (self.step_s * rate_hz)
        if not ratio > 1.02:
            return self.at(times_s)
        even, places = self._evened(times_s)
        return np.where(self.covers(times_s, 1 / rate_hz), _low_passed(even, places, ratio), np.nan)

    def _evened(self, times_s: Floats) -> tuple[Floats, Floats]:
        """Evenly spaced values with every gap bridged, and where the times fall among them."""
        check_length((self.times_s[-1] - self.times_s[0]) / self.step_s)
        ticks = self.ticks()
        own = (self.times_s - self.times_s[0]) / self.step_s if ticks is None else ticks
        return np.interp(np.arange(int(own[-1]) + 1), own, self.values), np.interp(times_s, self.times_s, own)


def _low_passed(values: Floats, places: Floats, ratio: float) -> Floats:
    """A windowed sinc, `ratio` samples to each new one, centred on each of the fractional places."""
    reach = min(math.ceil(FILTER_REACH * ratio), len(values))
    phases = math.ceil(FILTER_PHASES / ratio)
    distances = np.arange(-reach, reach + 1) - np.arange(phases)[:, None] / phases
    window = np.i0(KAISER_BETA * np.sqrt(np.clip(1 - (distances / reach) ** 2, 0, 1)))
    kernels = np.sinc(2 * FILTER_CUTOFF * distances / ratio) * window
    kernels /= kernels.sum(axis=1, keepdims=True)
    spans = sliding_window_view(np.pad(values, (reach, reach + 1), mode="reflect"), 2 * reach + 1)
    whole, phase = np.divmod(np.rint(places * phases).astype(np.int64), phases)
    result, rows = np.empty(len(places)), max(1, BLOCK_VALUES // reach)
    for first in range(0, len(places), rows):
        block = slice(first, first + rows)
        result[block] = np.einsum("ij,ij->i", spans[whole[block]], kernels[phase[block]])
    return result


def check_length(samples: float) -> None:
    if samples > MOST_SAMPLES:
        raise InputError(
            f"one grid over all of its time would have {samples:,.0f} samples; the limit is {MOST_SAMPLES:,}"
        )


def grid_s(seconds: float, rate_hz: float) -> Floats:
    """The times from 0 up to `seconds`."""
    check_length(seconds * rate_hz)
    return np.arange(int(seconds * rate_hz + 1e-6) + 1) / rate_hz


def series_of(recording: Recording, name: str) -> Series | None:
    """A channel's valid samples, timed from the recording's start."""
    values = recording.channels[name]
    valid = np.flatnonzero(np.isfinite(values))
    return Series(valid / (recording.rate_hz or 1.0), values[valid]) if len(valid) else None


def resampled(recording: Recording, rate_hz: float) -> Recording:
    """At another rate: low-passed going down, interpolated going up, and with holes still NaN.

    A recording that states no rate is taken to have this one.
    """
    if recording.rate_hz is None or not len(recording):
        return replace(recording, rate_hz=rate_hz)
    if abs(recording.rate_hz / rate_hz - 1) <= RATE_TOLERANCE:
        return recording
    times_s = grid_s((len(recording) - 1) / recording.rate_hz, rate_hz)
    channels, rates_hz = {}, {}
    for name in recording.channels:
        series = series_of(recording, name)
        channels[name] = series.on_grid(times_s, rate_hz) if series else np.full(len(times_s), np.nan)
        rates_hz[name] = round(1 / series.step_s, 6) if series and len(series) > 1 else recording.rate_hz
    rates_hz |= recording.logged_rates_hz
    return replace(recording, channels=channels, rate_hz=rate_hz, rows=None, logged_rates_hz=rates_hz)
