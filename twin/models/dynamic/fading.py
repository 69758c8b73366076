"""Running mean squares that forget."""

from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.signals import Floats, Singles


@compiled(fastmath={"contract"})
def _fade(values: Singles, kept: float, power: Floats, weight: float, powers: Singles) -> float:
    after, part = weight, len(powers) / len(power)
    for column in range(len(power)):
        found, level, after = powers[min(column, len(powers) - 1)], power[column], weight
        for k in range(len(values)):
            found[k] += part * level
            if not np.isnan(values[k, 0]):
                after = after * kept + 1
                share = 1 / after
                level = level * (1 - share) + values[k, column] ** 2 * share
        power[column] = level
    return after


@dataclass(frozen=True)
class Fading:
    memory_samples: int
    power: Floats
    weight: float = 1.0
    """How many samples `power` stands for, so that the starting guess is soon forgotten."""

    def advance(self, values: Singles, *, pooled: bool) -> tuple["Fading", Singles]:
        """Also gives the power before each sample, as (channels, samples), or in one row as their mean.

        `values` is (samples, channels). Samples of NaN are passed over.
        """
        power, powers = (
            self.power.copy(),
            np.zeros((1 if pooled else len(self.power), len(values)), np.float32),
        )
        weight = _fade(values, 1 - 1 / self.memory_samples, power, self.weight, powers)
        return Fading(self.memory_samples, power, weight), powers
