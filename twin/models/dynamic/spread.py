"""Prediction intervals that widen with the motion: jackknife+ on errors divided by their expected size."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.detect.intervals import Jackknife
from twin.signals import Floats, Singles

WIDEST_MEAN, KNOTS = 8.0, 65
"""The interval's ends are tabled at so many means, between which they are straight to about 1e-4."""


class Errors(NamedTuple):
    """Standardised predictions of the outputs and deviatoric forces, and what sizes their errors.

    Each is (channels, samples), so that loops over the samples use the vector unit.
    """

    mean: Singles
    error: Singles
    power: Singles
    """One row for all channels, the recent response's; without inputs, each channel's recent error's."""


@compiled()
def _variance(floor: Floats, slope: Floats, power: Singles, variance: Singles) -> None:
    for c in range(len(floor)):
        least, growth, recent = np.float32(floor[c]), np.float32(slope[c]), power[min(c, len(power) - 1)]
        for k in range(len(recent)):
            variance[c, k] = least + growth * recent[k]


@compiled(fastmath={"contract"})
def _in_units(
    mean: Singles, error: Singles, variance: Singles, ends: Floats, units: Floats, found: Floats
) -> None:
    per_unit, last = np.float32((KNOTS - 1) / (2 * WIDEST_MEAN)), np.float32(KNOTS - 1.001)
    for c in range(len(mean)):
        offset, scale, error_scale, below, above = (
            units[0, c],
            units[1, c],
            units[2, c],
            ends[c, 0],
            ends[c, 1],
        )
        for k in range(mean.shape[1]):
            place = (mean[c, k] + np.float32(WIDEST_MEAN)) * per_unit
            place = min(place, last) if place > 0 else np.float32(0)
            left = np.uint32(place)
            right, share = np.uint32(left + 1), place - np.floor(place)
            centre, size = mean[c, k] * scale + offset, np.sqrt(variance[c, k]) * error_scale
            found[0, k, c], found[1, k, c] = centre + error[c, k] * error_scale, centre
            found[2, k, c] = centre + size * (below[left] + share * (below[right] - below[left]))
            found[3, k, c] = centre + size * (above[left] + share * (above[right] - above[left]))


@dataclass(frozen=True)
class Spread:
    """An error's variance is floor + slope * power, for each channel."""

    floor: Floats
    slope: Floats
    jackknives: tuple[Jackknife, ...]
    """In place of `ends`, in models of earlier releases."""
    ends: Floats | None = None
    """(channels, low and high, knots): the interval less the mean, in sizes of the error."""

    @classmethod
    def fit(cls, mean: Floats, error: Floats, power: Floats, *, proportional: bool) -> "Spread":
        """From (samples, channels). `proportional` leaves no floor: the errors are an unmeasured load."""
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
        size = np.sqrt(floor + slope * power)
        layers = (Jackknife.fit(_features(mean[:, i]), error[:, i] / size[:, i]) for i in range(len(floor)))
        return cls(floor, slope, (), _tabled(layers))

    @cached_property
    def _ends(self) -> Floats:
        return _tabled(self.jackknives) if self.ends is None else self.ends

    def variance(self, power: Singles) -> Singles:
        variance = np.empty((len(self.floor), power.shape[1]), np.float32)
        _variance(self.floor, self.slope, power, variance)
        return variance

    def in_units(self, errors: Errors, variance: Singles, units: Floats) -> tuple[Floats, ...]:
        """The measured values, the means, and the intervals' low and high ends, each (samples, channels).

        The rows of `units` are each channel's offset, the scale of its mean and that of its error.
        """
        found = np.empty((4, *variance.shape[::-1]))
        _in_units(errors.mean, errors.error, variance, self._ends, units, found)
        return found[0], found[1], found[2], found[3]


def _features(mean: Floats) -> Floats:
    """The last layer corrects an offset and a gain. Its input saturates, or its refits would fan out."""
    return np.column_stack([np.ones(len(mean)), np.clip(mean, -WIDEST_MEAN, WIDEST_MEAN)])


def _tabled(jackknives: Iterable[Jackknife]) -> Floats:
    """An interval always holds its mean."""
    knots = _features(np.linspace(-WIDEST_MEAN, WIDEST_MEAN, KNOTS))
    bounds = (jackknife.bounds(knots) for jackknife in jackknives)
    return np.array([[np.minimum(low, 0), np.maximum(high, 0)] for low, high in bounds])
