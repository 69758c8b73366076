"""The conditional mean: a polynomial, and networks where those help."""

from dataclasses import dataclass

from twin.models.arrays import Array
from twin.models.fleet.generator.arrays import perceptron
from twin.models.fleet.generator.legendre import Polynomial


@dataclass(frozen=True)
class Mean:
    polynomial: Polynomial
    networks: tuple[Array, ...]  # the layers of several networks, whose outputs add up; or none

    def __call__(self, x: Array) -> Array:
        mean = self.polynomial(x)
        return mean + perceptron(self.networks, x).sum(0) if self.networks else mean
