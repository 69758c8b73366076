"""Prediction intervals that widen with the motion: jackknife+ on errors divided by their expected size."""

from dataclasses import dataclass

import numpy as np

from twin.detect.intervals import Jackknife
from twin.signals import Floats


@dataclass(frozen=True)
class Spread:
    """An error's variance is floor + slope * power, for each channel."""

    floor: Floats
    slope: Floats
    jackknives: tuple[Jackknife, ...]

    @classmethod
    def fit(cls, mean: Floats, error: Floats, power: Floats, *, proportional: bool) -> "Spread":
        """`proportional` leaves no floor, for a twin whose errors are its unmeasured load."""
        squares = error.astype(float) ** 2
        variance = squares.mean(axis=0) + 1e-30
        floor, slope = 1e-6 * variance, variance / power.mean(axis=0)
        if not proportional:
            floor, slope = variance, 0 * variance
            for _ in range(3):
                weights = (floor + slope * power) ** -2
                weights /= weights.sum(axis=0)
                centred = power - np.sum(power * weights, axis=0)
                # The prior keeps a baseline of one load level from deciding the slope by chance.
                scatter = np.sum(weights * centred**2, axis=0) + 1e-3 * power.mean() ** 2
                slope = np.maximum(np.sum(weights * centred * squares, axis=0) / scatter, 0)
                floor = np.maximum(
                    np.sum(weights * squares, axis=0) - slope * np.sum(power * weights, axis=0),
                    0.01 * variance,
                )
        size = cls(floor, slope, ()).size(power)
        layers = (Jackknife.fit(_features(mean[:, i]), error[:, i] / size[:, i]) for i in range(len(floor)))
        return cls(floor, slope, tuple(layers))

    def size(self, power: Floats) -> Floats:
        return np.asarray(np.sqrt(self.floor + self.slope * power))

    def bounds(self, mean: Floats, size: Floats) -> tuple[Floats, Floats]:
        """The interval's ends, less the mean. It always holds the mean."""
        below, above = np.empty((2, *size.shape[::-1]))
        for i, jackknife in enumerate(self.jackknives):
            below[i], above[i] = jackknife.bounds(_features(np.nan_to_num(mean[:, i])))
        return np.minimum(below.T, 0) * size, np.maximum(above.T, 0) * size


def _features(mean: Floats) -> Floats:
    """The last layer corrects an offset and a gain. Its input saturates, or its refits would fan out."""
    return np.column_stack([np.ones(len(mean)), np.clip(mean, -8, 8)])
