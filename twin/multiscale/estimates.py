"""Multifidelity estimates: the mean of many cheap samples, plus the mean of what a few exact ones add to it.

Whatever the cheap model gets wrong is in the second part, so it can cost precision but cannot bias. The
line that maps it onto the exact one is fitted to a pilot, which is then set aside.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from twin.signals import Floats
from twin.signals.normal import DEVIATIONS_95


@dataclass(frozen=True)
class Estimate:
    """One number or an array of them."""

    value: Any
    standard_error: Any

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(self.value[index], self.standard_error[index])

    @property
    def interval(self) -> tuple[Any, Any]:
        """95 %"""
        return (
            self.value - DEVIATIONS_95 * self.standard_error,
            self.value + DEVIATIONS_95 * self.standard_error,
        )


class Calibration:
    """For each output, the line from the cheap model to the exact one. Arrays are (outputs, samples)."""

    def __init__(self, exact: Floats, cheap: Floats) -> None:
        self.centre, self._cheap_centre = exact.mean(1, keepdims=True), cheap.mean(1, keepdims=True)
        exact, cheap = exact - self.centre, cheap - self._cheap_centre
        spread = np.square(cheap, dtype=float).sum(1)
        self._slope = ((exact * cheap).sum(1) / np.where(spread > 0, spread, np.inf))[:, None]
        self.scatter = (exact - self._slope * cheap).std(1, ddof=2)
        self.deviation = exact.std(1, ddof=1)

    def predict(self, cheap: Floats) -> Floats:
        """The exact outputs less their centre."""
        return np.asarray((cheap - self._cheap_centre) * self._slope)


class Moments:
    """Running sums for the mean and the variance of outputs, over independent samples."""

    def __init__(self) -> None:
        self._count = 0
        self._sums: Any = 0

    def add(self, first: Floats, second: Floats) -> None:
        """Each sample's share in the first and the second moment, (outputs, samples)."""
        pairs = (first, first), (first, second), (second, second)
        products = [np.einsum("os,os->o", *pair) for pair in pairs]
        self._sums += np.array([first.sum(1), second.sum(1), *products])
        self._count += first.shape[1]

    def means(self) -> Floats:
        """Both moments, then the variance of the first's estimate, their covariance, and the second's."""
        first, second, *products = self._sums / self._count
        spread = np.array(products) - [first * first, first * second, second * second]
        return np.array([first, second, *(spread / (self._count - 1))])


def mean_and_variance(centre: Floats, parts: list[Moments]) -> tuple[Estimate, Estimate]:
    """From independent parts whose expectations add up to the moments about `centre`."""
    first, second, first_variance, covariance, second_variance = np.sum([part.means() for part in parts], 0)
    variance = second - first**2 + first_variance
    its_variance = second_variance - 4 * first * covariance + 4 * first**2 * first_variance
    return (
        Estimate(centre + first, np.sqrt(np.maximum(first_variance, 0))),
        Estimate(np.maximum(variance, 0), np.sqrt(np.maximum(its_variance, 0))),
    )


def exceedance(thresholds: Floats, exact: Floats, paired: Floats, cheap: Floats, scatter: float) -> Estimate:
    """P(output > threshold), from exact samples, their calibrated cheap partners and further cheap ones.

    A cheap sample counts as its chance of exceeding, given the scatter about the line. With no cheap
    samples this is plain Monte Carlo.
    """
    rows = []
    for threshold in thresholds:
        added = (exact > threshold).astype(float)
        value, variance, least_spread = 0.0, 0.0, 0.0
        if len(cheap):
            chances, theirs = (ndtr((values - threshold) / scatter) for values in (cheap, paired))
            value, variance = chances.mean(), chances.var(ddof=1) / len(cheap)
            added -= theirs
            # Few exact samples fall near a threshold, and by luck they may all agree with their partners.
            least_spread = np.mean(chances * (1 - chances))
        variance += max(added.var(ddof=1), least_spread) / len(exact)
        unseen = 3 / DEVIATIONS_95 / max(len(exact), len(cheap))  # no event in n samples leaves up to 3 / n
        rows.append((np.clip(value + added.mean(), 0, 1), np.sqrt(variance + unseen**2)))
    return Estimate(*np.transpose(rows))
