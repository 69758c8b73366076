"""How far a healthy series strays from its own past, and how far that can be trusted."""

from dataclasses import dataclass

import numpy as np

from twin.signals import Floats

LONGEST_WINDOW, BASELINE_WINDOWS = 256, 6
REACH = 4
"""A window is compared with the stretch from this many of its lengths ago to half as many."""
USUAL_SAMPLES, WANDERING_FREEDOM, FREEDOM_GROWTH = 400, 6.0, 0.15
"""A series that wanders also jumps, by 40 deviations on a healthy pump. So it gets the tail of Student's t
with 6 degrees of freedom, and slowly more as its baseline grows beyond the usual length."""
STEADY_STRETCHES = 200
"""Independent stretches that the baseline must hold before a series begins to count as steady."""
OLDEST_BASELINES = 32
"""Allowed drift stops growing after this many baseline lengths, so that the slowest change shows at last."""
LEAST_MEASURED_WINDOW = 8


def window_means(values: Floats, window: int) -> Floats:
    """Of each run of `window` rows; NaN where more than half of it is missing."""
    totals, counts = (
        np.cumsum(np.insert(part, 0, 0, axis=0), axis=0)
        for part in (np.nan_to_num(values), ~np.isnan(values))
    )
    present = counts[window:] - counts[:-window]
    return np.asarray((totals[window:] - totals[:-window]) / np.where(2 * present >= window, present, np.nan))


def _power(values: Floats) -> Floats:
    return np.asarray(np.nansum(values**2, axis=0) / np.maximum(np.sum(~np.isnan(values), axis=0), 1))


def _steps(values: Floats, window: int) -> Floats:
    past = window_means(values[: len(values) - REACH // 2 * window], REACH // 2 * window)
    return np.asarray(window_means(values, window)[(REACH - 1) * window :] - past)


def _no_faster_than_noise(variances: list[Floats], windows: list[int]) -> Floats:
    """A long window's variance rests on few stretches, and may be far too small by luck."""
    for place in range(1, len(windows)):
        if windows[place] > LEAST_MEASURED_WINDOW:
            least = variances[place - 1] * windows[place - 1] / windows[place]
            variances[place] = np.maximum(variances[place], least)
    return np.array(variances).T.copy() + 1e-12


@dataclass(frozen=True)
class Wander:
    """The first three are (series, windows), for windows of 1, 2, 4... samples."""

    step_variances: Floats
    """Of a window's mean less that of the recent past."""
    level_variances: Floats
    """Of a window's mean less the baseline's."""
    freedom: Floats
    centres: Floats
    drifts: Floats
    """The variance that the level may gain with each sample since the baseline."""
    certain_drifts: Floats
    """The part of that which the baseline really showed."""
    baseline_samples: int

    @classmethod
    def fit(cls, tables: list[Floats]) -> "Wander":
        """Each table is a recording, as (samples, series)."""
        joined = np.vstack(tables)
        samples, centres = len(joined), np.nanmean(joined, axis=0)
        joined = joined - centres
        longest = min(LONGEST_WINDOW, max(map(len, tables)) // BASELINE_WINDOWS)
        windows = [1 << doublings for doublings in range(longest.bit_length())]
        steps = [
            _power(np.vstack([_steps(table, window) for table in tables if len(table) >= REACH * window]))
            for window in windows
        ]
        levels = [_power(window_means(joined, window)) for window in windows]
        # Allan's variance falls with the window for a steady series, and rises for a drifting one.
        spans = [samples // parts for parts in (16, 8, 4)]
        means = [window_means(joined, span) for span in spans]
        halves = [_power(mean[span:] - mean[:-span]) / 2 for span, mean in zip(spans, means, strict=True)]
        allan = _no_faster_than_noise(list(halves), spans)
        stretches = samples * _power(joined) / np.mean(allan * spans, axis=1)
        unsteady = 1 / (1 + (stretches / STEADY_STRETCHES) ** 4)
        freedom = WANDERING_FREEDOM * (samples / USUAL_SAMPLES) ** FREEDOM_GROWTH / unsteady
        # A random walk gains three times its Allan variance over that span.
        hidden = allan[:, -1] / spans[-1]
        return cls(
            _no_faster_than_noise(steps, windows),
            _no_faster_than_noise(levels, windows),
            # Upsets of a few samples are common even where the level is steady.
            np.minimum(freedom[:, None], 4 + 2.0 * np.array(windows)),
            centres,
            hidden * (1 + 2 * unsteady),
            3 * hidden * unsteady,
            samples,
        )
