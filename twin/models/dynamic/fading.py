"""Running mean squares that forget."""

from dataclasses import dataclass

import numpy as np

from twin.jit import compiled
from twin.signals import Floats


@compiled()
def _fade(values: Floats, memory_samples: int, power: Floats, weight: float) -> tuple[Floats, float]:
    result = np.empty(values.shape)
    for row in range(len(values)):
        known = not np.isnan(values[row, 0])
        weight += known * (1 - weight / memory_samples)
        share = 1 / weight
        for column in range(len(power)):
            result[row, column] = power[column]
            if known:
                power[column] += (values[row, column] ** 2 - power[column]) * share
    return result, weight


@dataclass(frozen=True)
class Fading:
    memory_samples: int
    power: Floats
    weight: float = 1.0
    """How many samples `power` stands for, so that the starting guess is soon forgotten."""

    def advance(self, values: Floats) -> tuple["Fading", Floats]:
        """Also gives each column's power in the rows before each one. Rows of NaN are passed over."""
        power = self.power.copy()
        powers, weight = _fade(
            np.ascontiguousarray(values, np.float32), self.memory_samples, power, self.weight
        )
        return Fading(self.memory_samples, power, weight), powers
