"""Whether a panel has settled since its heaters last changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.signals import Floats, Integers, Mask

UNSEEN_START = 3.0
"""Times the strongest heating: how far from settled a panel is taken to be after a start or a long hole."""


@compiled()
def lagged(values: Floats, start: Floats, samples: float) -> Floats:
    """(1 + rows, 2, columns): from `start`, the values after one first-order lag, and after a second.

    A lag that is NaN begins at the first value. A value that is NaN changes nothing.
    """
    lags, gain = np.empty((1 + len(values), 2, values.shape[1])), 1 - np.exp(-1 / samples)
    for column in range(values.shape[1]):
        once, twice = start[0, column], start[1, column]
        lags[0, 0, column], lags[0, 1, column] = once, twice
        for row in range(len(values)):
            value = values[row, column]
            if np.isnan(once):
                once = twice = value
            elif not np.isnan(value):
                once += gain * (value - once)
                twice += gain * (once - twice)
            lags[row + 1, 0, column], lags[row + 1, 1, column] = once, twice
    return lags


@dataclass(frozen=True)
class Heating:
    """What the heaters have done so far."""

    lags_w: Floats
    hole_samples: int = 0
    known_samples: int = 0
    """Since the start, or the last hole that could hide a change."""

    @classmethod
    def start(cls, heaters: int) -> "Heating":
        return cls(np.full((2, heaters), np.nan))


class Progress(NamedTuple):
    felt_w: Floats
    """The powers that the temperatures have caught up with."""
    unsettled_k: Floats
    """How far the thermocouples may still have to go."""
    settled: Mask


@dataclass(frozen=True)
class Settling:
    samples: float
    """The time constant."""
    rises_k_w: Floats
    """(heaters, thermocouples)"""
    strongest_k: float
    jump_k: float
    """Above this, a change of heating is more than the noise of the power readings."""
    creep_k: float

    def advance(self, heating: Heating, powers_w: Floats) -> tuple[Heating, Progress]:
        lags = lagged(np.ascontiguousarray(powers_w), heating.lags_w, self.samples)
        once, twice, present = lags[1:, 0], lags[1:, 1], ~np.isnan(powers_w).any(axis=1)
        holes = _since(np.asarray(present), heating.hole_samples)
        known = _since(holes > max(1, self.samples / 2), heating.known_samples)
        # The first difference is noisy but prompt. The second is quiet, and outlasts the panel's own lag.
        jump, creep = (np.abs(part @ self.rises_k_w).max(axis=1) for part in (powers_w - once, once - twice))
        creep += UNSEEN_START * self.strongest_k * np.exp(-known / self.samples)
        progress = Progress(once, jump + creep, (jump < self.jump_k) & (creep < self.creep_k))
        return Heating(lags[-1].copy(), int(holes[-1]), int(known[-1])), progress


def _since(events: Mask, before: int) -> Integers:
    """The samples since the last event."""
    rows = np.arange(len(events))
    return np.asarray(rows - np.maximum.accumulate(np.where(events, rows, -1 - before)))


def fit_settling(tables: Sequence[Floats], rises_k_w: Floats, noise: Floats) -> Settling:
    """The time constant is that of the lag whose powers explain the readings best.

    The tables and `noise` have the heaters' columns, then the thermocouples'.
    """
    heaters, joined = len(rises_k_w), np.vstack(tables)
    whole, start = ~np.isnan(joined).any(axis=1), Heating.start(heaters).lags_w
    readings_k = joined[whole, heaters:] - joined[whole, heaters:].mean(axis=0)
    powers_w = [table[:, :heaters].copy() for table in tables]

    def explained(samples: float) -> float:
        felt_w = np.vstack([lagged(each, start, samples)[1:, 0] for each in powers_w])[whole]
        felt_w -= felt_w.mean(axis=0)
        moments = felt_w.T @ readings_k
        return float(np.sum(moments * np.linalg.lstsq(felt_w.T @ felt_w, moments)[0]))

    rough = max([2.0**power for power in range(-3, len(readings_k).bit_length() - 2)], key=explained)
    samples = float(max(rough * 2 ** np.linspace(-0.6, 0.6, 7), key=explained))
    power_noise_k, noise_k = np.sqrt(noise[:heaters] ** 2 @ rises_k_w**2).max(), np.median(noise[heaters:])
    return Settling(
        samples,
        rises_k_w,
        float(np.abs(joined[whole, :heaters] @ rises_k_w).max()),
        jump_k=float(max(6 * power_noise_k, 2 * noise_k)),
        creep_k=float(max(2.5 * power_noise_k / np.sqrt(max(samples, 1)), noise_k / 2)),
    )
