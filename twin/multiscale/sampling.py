"""The two models of a Monte Carlo study, their costs, and how a budget is best split between them."""

import math
from typing import Any, Literal, TypeAlias

import numpy as np

from twin.errors import InputError
from twin.mechanics.diffusion.fields import RandomField
from twin.mechanics.diffusion.fine import FineSolver
from twin.mechanics.diffusion.problem import Problem
from twin.mechanics.diffusion.upscaled import Upscaled
from twin.signals import Floats, Singles

Quantity: TypeAlias = Literal["peak", "mean"] | tuple[float, float]
"""The largest u, its mean over the area, or its value at a point (x, y)."""
FEWEST_EXACT = 48
MOST_CHEAP = 50_000_000
SOLVER_ERROR = 5e-5
"""Of an exact sample, relative to how much u varies over the grid."""


def split_budget(cost: float, unexplained: float, budget: float) -> tuple[int, int, float]:
    """Exact and cheap samples for a budget in exact ones, and the variance relative to plain sampling.

    A cheap sample has this `cost` in exact ones, and leaves this share of the variance `unexplained`.
    """
    explained = 1 - unexplained
    if explained <= 0:
        return int(budget), 0, 1.0
    weights = math.sqrt(unexplained * (1 + cost)), math.sqrt(explained * cost)
    exact = max(FEWEST_EXACT, int(budget * weights[0] / sum(weights) / (1 + cost)))
    cheap = min(MOST_CHEAP, int((budget - exact * (1 + cost)) / cost))
    relative = budget * (unexplained / exact + explained / cheap) if cheap > exact else 1.0
    return (exact, cheap, relative) if relative < 1 else (int(budget), 0, 1.0)


class Sampler:
    def __init__(
        self, field: RandomField, shape: tuple[int, int], problem: Problem, quantity: Quantity
    ) -> None:
        self._field, self._shape, self._problem, self._quantity = field, shape, problem, quantity
        self._ranks = [factor.shape[1] for factor in field.factors(shape)]
        self.extent = [problem.length * size / max(shape) for size in shape]
        if not isinstance(quantity, str):
            if not all(0 <= place <= end for place, end in zip(quantity, self.extent, strict=True)):
                raise InputError(
                    f"the point {quantity} is outside the {self.extent[0]:g} by {self.extent[1]:g} grid"
                )
        elif quantity not in ("peak", "mean"):
            raise InputError(f"the quantity is peak, mean or a point, not {quantity!r}")
        self.name = (
            f"{quantity} of u" if isinstance(quantity, str) else f"u at ({quantity[0]:g}, {quantity[1]:g})"
        )
        self._tolerance = 0.0
        self._cycles = 0.0

    def noise(self, count: int, rng: np.random.Generator) -> Singles:
        """By Box and Muller's transform, which vectorises: three times as fast as NumPy's own normals."""
        size = math.prod(self._ranks) * count
        normals = rng.random((2, (size + 1) // 2), np.float32)
        radius, angle = np.sqrt(-2 * np.log(1 - normals[0])), normals[1] * np.float32(2 * np.pi)
        np.cos(angle, out=normals[0])
        np.sin(angle, out=normals[1])
        normals *= radius
        return normals.ravel()[:size].reshape(*self._ranks, count)

    def exact(self, noise: Singles, kept: list[list[Any]]) -> list[Floats]:
        """The fine solver's outputs for each set of lines `kept`: the quantity, then u where they cross."""
        samples, cycles = [], 0
        for one in np.moveaxis(noise, 2, 0).copy():
            conductivity = self._field.from_noise(self._shape, one)
            self._tolerance = self._tolerance or _loosest_tolerance(FineSolver(conductivity, self._problem))
            solver = FineSolver(conductivity, self._problem)
            solution = solver.solve(tolerance=self._tolerance)
            quantity = self._measure(solution[..., None])
            samples.append([np.append(quantity, solution[np.ix_(*lines)]) for lines in kept])
            cycles += solver.cycles
        self._cycles = cycles / len(samples)
        return [np.transpose(outputs) for outputs in zip(*samples, strict=True)]

    def cheap(self, noise: Singles, model: Upscaled) -> Floats:
        """The same outputs from the coarse mesh."""
        count, outputs = noise.shape[2], []
        if count % model.batch:
            noise = np.pad(noise, ((0, 0), (0, 0), (0, -count % model.batch)))
        for start in range(0, count, model.batch):
            solutions = model.solve(noise[..., start : start + model.batch])
            outputs.append(np.vstack([self._measure(solutions), solutions.reshape(-1, model.batch)]))
        return outputs[0][:, :count] if len(outputs) == 1 else np.hstack(outputs)[:, :count]

    def cost(self, model: Upscaled) -> float:
        """Of a cheap sample, in exact ones, from the nanoseconds that each takes on a typical core.

        It is counted and not timed, so that a seed always gives the same result.
        """
        noise, nodes = 3 * math.prod(self._ranks), math.prod(size + 1 for size in self._shape)
        coarse_nodes, per_point = math.prod(size + 1 for size in model.shape), 2 + min(self._ranks) / 30
        exact = 250_000 + 10_000 * self._cycles + nodes * (per_point + 7 + 3.8 * self._cycles)
        cheap = model.points * per_point + coarse_nodes * (10 + 5 * model.steps)
        return float(noise + 5 * coarse_nodes + (0 if model.device else cheap)) / float(noise + exact)

    def _measure(self, solutions: Floats) -> Floats:
        """(nodes along x, nodes along y, samples) to (samples,)"""
        if self._quantity == "peak":
            return np.asarray(solutions.max((0, 1)))
        weights = []
        for axis, nodes in enumerate(solutions.shape[:2]):
            if isinstance(self._quantity, str):
                weights.append(np.convolve(np.ones(nodes - 1), [0.5, 0.5]) / (nodes - 1))
            else:
                place = self._quantity[axis] / self.extent[axis] * (nodes - 1)
                weights.append(np.maximum(0, 1 - np.abs(np.arange(nodes) - place)))
        along_x, along_y = (weight.astype(solutions.dtype) for weight in weights)
        return np.asarray(along_y @ np.tensordot(along_x, solutions, 1))


def _loosest_tolerance(solver: FineSolver) -> float:
    """The proven bound is often a thousand times the true error, so try what is enough on one sample."""
    exact = solver.solve(tolerance=SOLVER_ERROR / 100)
    for tolerance in 0.1, 0.01, 0.001:
        if np.abs(solver.solve(tolerance=tolerance) - exact).mean() < SOLVER_ERROR * np.std(exact):
            return tolerance
    return SOLVER_ERROR
