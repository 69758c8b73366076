"""Follows a Variation's tracked coordinates: a Kalman filter on the slope of the twin's likelihood.

The coordinates stand still for an interval, whose residual then says how to move them.
"""

from dataclasses import dataclass, replace

import numpy as np

from twin.compute.jit import compiled
from twin.models.dynamic.variation import Variation
from twin.signals import Floats, Mask, Singles

SHORTEST_INTERVAL, HURRIED_INTERVAL, LONGEST_INTERVAL = 64, 128, 1024
# In half widths of the resonances, within which the response is linear in the coordinates.
STEADY, FOUND, JUMP, LONGEST_STEP = 0.05, 0.3, 0.08, 0.7
JUMP_DEVIATIONS, EXTRAPOLATION = 6.0, 1.5
POWER_SAMPLES, LEAST_POWER = 32, 0.01
CALM_SAMPLES = 16_384
"""A second jump within so many is not looked into: damage must not keep the twin searching."""


@compiled()
def _gather(
    errors: Singles,
    whitening: Floats,
    slopes: Singles,
    bandwidths: Floats,
    pinned: Mask,
    inflation: float,
    sums: Floats,
    power: float,
) -> tuple[int, float]:
    """Adds to `sums`, whose rows are the information matrix, the gradient, and the gradient's squares.

    Each sample is weighed by the residual's recent `power`. Returns the first sample by which a coordinate
    that is not pinned has plainly jumped, if any, and the last power.
    """
    count, first, residual = slopes.shape[2], len(errors), np.zeros(len(whitening))
    for k in range(len(errors)):
        power -= power / POWER_SAMPLES
        for o in range(len(whitening)):
            total = 0.0
            for s in range(errors.shape[1]):
                total += whitening[o, s] * errors[k, s]
            residual[o] = 0.0 if np.isnan(total) else total
            power += residual[o] ** 2 * (1 / (len(whitening) * POWER_SAMPLES))
        weight = 1 / ((power + LEAST_POWER) * inflation)
        for i in range(count):
            pull = 0.0
            for o in range(len(whitening)):
                pull += weight * residual[o] * slopes[k, o, i]
                for j in range(count):
                    sums[i, j] += weight * slopes[k, o, i] * slopes[k, o, j]
            sums[count, i] += pull
            sums[count + 1, i] += inflation * pull**2
            gradient = abs(sums[count, i])
            is_far = not pinned[i] and gradient * bandwidths[i] > JUMP * sums[i, i]
            if is_far and gradient**2 > JUMP_DEVIATIONS**2 * sums[count + 1, i]:
                first = min(first, k)
    return first, power


@compiled()
def _invert(matrix: Floats) -> None:
    """In place. It is positive definite, and so needs no pivoting."""
    for i in range(len(matrix)):
        pivot, matrix[i, i] = matrix[i, i], 1.0
        for j in range(len(matrix)):
            matrix[i, j] /= pivot
        for row in range(len(matrix)):
            if row != i:
                factor, matrix[row, i] = matrix[row, i], 0.0
                for j in range(len(matrix)):
                    matrix[row, j] -= factor * matrix[i, j]


@compiled()
def _learn(
    covariance: Floats, information: Floats, gradient: Floats, bandwidths: Floats, step: Floats
) -> None:
    """Narrows the covariance, and gives the step that the gradient calls for, within bounds."""
    _invert(covariance)
    for i in range(len(step)):
        for j in range(len(step)):
            covariance[i, j] += information[i, j]
    _invert(covariance)
    for i in range(len(step)):
        total, longest = 0.0, LONGEST_STEP / bandwidths[i]
        for j in range(len(step)):
            total += covariance[i, j] * gradient[j]
        step[i] = 0.0 if np.isnan(total) else min(max(total, -longest), longest)


@dataclass(frozen=True)
class Tuning:
    coordinates: Floats
    offsets: Floats
    """Of the tracked coordinates, from where the conditions would put them."""
    covariance: Floats
    sums: Floats
    pinned: Mask
    """Held at their limits."""
    power: float = 1.0
    gathered: int = 0
    interval: int = SHORTEST_INTERVAL
    age: int = 0
    """Samples since the search began."""
    calm: int = CALM_SAMPLES
    jumped: bool = False
    trusted: bool = False

    @classmethod
    def start(cls, variation: Variation) -> "Tuning":
        count = len(variation.names)
        rest, sums = np.zeros(count), np.zeros((count + 2, count))
        return cls(np.zeros(len(variation.slopes)), rest, np.eye(count), sums, rest > 0)

    @property
    def samples_left(self) -> int:
        """An interval ends on a multiple of its length, and so seldom cuts a stream's frames in two."""
        return self.interval - (self.age + self.gathered) % self.interval

    def searching(self, variation: Variation, conditions: Floats) -> "Tuning":
        """After a break, which may have lasted any time."""
        fresh = replace(self.start(variation), calm=self.calm)
        return fresh._placed(variation, conditions, self.offsets, self._prior(variation, conditions))

    @staticmethod
    def _prior(variation: Variation, conditions: Floats) -> Floats:
        return np.diag(variation.spreads_if(variation.ramps.familiar(conditions)) ** 2)

    def _placed(
        self, variation: Variation, conditions: Floats, offsets: Floats, covariance: Floats
    ) -> "Tuning":
        distances = variation.ramps.distances(conditions).tolist()
        is_familiar = all(each <= 1 for each in distances)
        limits = variation.limits * variation.spreads_if(is_familiar)
        pinned, offsets = np.abs(offsets) >= limits, np.minimum(np.maximum(offsets, -limits), limits)
        found = max(covariance.diagonal() * variation.bandwidths**2) < FOUND**2
        # Under conditions unknown or never seen, only a loss that they could not explain is judged.
        is_near = not any(EXTRAPOLATION * each >= variation.limits[0] for each in distances)
        is_open = is_familiar or (pinned[0] and offsets[0] < 0 and is_near)
        return replace(
            self,
            coordinates=variation.coordinates(conditions, offsets),
            offsets=offsets,
            covariance=covariance,
            pinned=pinned,
            trusted=bool((found or self.age >= variation.patience_samples) and is_open),
        )

    def refitted(
        self, variation: Variation, conditions: Floats, information: Floats, gradient: Floats
    ) -> "Tuning":
        """From all the samples since the search began."""
        covariance, step = self._prior(variation, conditions), np.empty(len(gradient))
        pull = gradient - self.offsets / covariance.diagonal()
        _learn(covariance, information, pull, variation.bandwidths, step)
        return self._placed(variation, conditions, self.offsets + step, covariance + np.diag(step**2) / 16)

    def gather(
        self, variation: Variation, errors: Floats, whitening: Floats, slopes: Singles
    ) -> tuple["Tuning", int]:
        """Also gives how many of these samples, from the first, can be judged."""
        sums, sizes = self.sums.copy(), variation.bandwidths
        first, power = _gather(
            errors, whitening, slopes, sizes, self.pinned, variation.inflation, sums, self.power
        )
        steady = first if self.trusted and self.calm >= CALM_SAMPLES else len(errors)
        after = replace(
            self,
            sums=sums,
            power=power,
            gathered=self.gathered + len(errors),
            jumped=self.jumped or steady < len(errors),
        )
        return after, steady if self.trusted and not self.jumped else 0

    def updated(self, variation: Variation, conditions: Floats) -> tuple["Tuning", Floats]:
        """At the end of an interval. Also gives the correction, which holds for the recent past too."""
        count, sizes = len(self.offsets), variation.bandwidths
        covariance, step = self.covariance.copy(), np.empty(count)
        _learn(covariance, self.sums[:count], self.sums[count], sizes, step)
        # It forgets just enough to stay as unsure as is harmless, and mistrusts a long step.
        covariance += np.diag(np.maximum((STEADY / sizes) ** 2 - covariance.diagonal(), step**2 / 4))
        interval = self.interval // 2 if max(np.abs(step * sizes)) > JUMP / 2 else self.interval * 2
        after = replace(
            self,
            sums=np.zeros(self.sums.shape),
            gathered=0,
            interval=min(max(interval, HURRIED_INTERVAL), LONGEST_INTERVAL),
            age=self.age + self.gathered,
            calm=min(self.calm + self.gathered, CALM_SAMPLES),
        )._placed(variation, conditions, self.offsets + step, covariance)
        return after, after.offsets - self.offsets
