"""Running mean squares that forget."""

from dataclasses import dataclass

import numpy as np

from twin.jit import compiled
from twin.signals import Floats, Singles


@compiled()
def _fade(values: Singles, kept: float, power: Floats, weight: float, powers: Singles) -> float:
    for row in range(len(values)):
        is_known = not np.isnan(values[row, 0])
        weight = weight * kept + 1 if is_known else weight
        share = 1 / weight
        for column in range(len(power)):
            powers[row, column] = power[column]
            if is_known:
                power[column] = power[column] * (1 - share) + values[row, column] ** 2 * share
    return weight


@dataclass(frozen=True)
class Fading:
    memory_samples: int
    power: Floats
    weight: float = 1.0
    """How many samples `power` stands for, so that the starting guess is soon forgotten."""

    def advance(self, values: Singles) -> tuple["Fading", Singles]:
        """Also gives each column's power in the rows before each one. Rows of NaN are passed over."""
        power, powers = self.power.copy(), np.empty(values.shape, np.float32)
        weight = _fade(values, 1 - 1 / self.memory_samples, power, self.weight, powers)
        return Fading(self.memory_samples, power, weight), powers
