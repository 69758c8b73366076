"""A cheap stand-in for the fine solver on a random field: a coarse mesh with upscaled conductivities.

It never forms the fine field. It takes a few points of it in each coarse element, and gives the element a
conductivity along each axis: the geometric mean of the two Cardwell-Parsons bounds. Many samples are then
solved side by side, in single precision and only as far as the mesh deserves.
"""

import importlib
import math
from typing import Any

import numpy as np

from twin.mechanics.diffusion import arrays, kernels
from twin.mechanics.diffusion.fields import RandomField
from twin.mechanics.diffusion.multigrid import plan
from twin.mechanics.diffusion.problem import Problem
from twin.mechanics.diffusion.program import Kind, Layout, Program, Term, zeros
from twin.signals import Floats, Integers, Singles

BATCH_NODES = {False: 1 << 16, True: 1 << 21}
"""Without a GPU and with one."""
MOST_STEPS = 20
SMALL_GAIN = 0.01
"""A sample is done after a step that adds less than this share to its energy."""


class Upscaled:
    """`mesh` coarse elements lie along the longer side, and the points are `spacing` lengthscales apart.

    A `device` is one of torch's.
    """

    def __init__(
        self,
        field: RandomField,
        shape: tuple[int, int],
        problem: Problem,
        mesh: int,
        device: str | None = None,
        spacing: float = 0.65,
    ) -> None:
        self._field, self._problem, self.device = field, problem, device
        self._library: Any = importlib.import_module("torch") if device else np
        self._run = arrays.run if device else kernels.run
        self.shape = tuple(min(size, max(2, round(size * mesh / max(shape)))) for size in shape)
        self.lines = [
            np.rint(np.linspace(0, n, c + 1)).astype(int) for n, c in zip(shape, self.shape, strict=True)
        ]
        """Along each axis, the fine nodes on which the coarse ones lie."""
        self._aspect = (shape[1] / self.shape[1]) / (shape[0] / self.shape[0])
        self._factors = [
            self._array(self._at_points(factor, axis, spacing * field.lengthscales[axis] * field.cell))
            for axis, factor in enumerate(field.factors(shape))
        ]
        self.points = len(self._factors[0]) * len(self._factors[1])
        """Of the field that a sample looks at."""
        self.steps = 0
        """Of conjugate gradients, in the last batch."""

        x, y = map(_hats, self.lines)
        fixed, (_, load, values) = problem.fixed(shape)[0], problem.levelled(shape)
        load, values = x @ load @ y.T / field.typical, values[np.ix_(*self.lines)]
        # Beside a side held above zero, the first step gains far more than the solution's own energy.
        self._small_gain = SMALL_GAIN / (10 * mesh if values.any() else 1)
        self._unit = float(max(np.abs(load).max(), np.abs(values).max())) or 1.0
        self._load, self._values, self._leak, self._free = (
            self._array(grid[..., None])
            for grid in (
                load / self._unit,
                values / self._unit,
                x @ problem.leak(shape) @ y.T / field.typical,
                ~fixed[np.ix_(*self.lines)],
            )
        )
        room = BATCH_NODES[bool(device)] // max(load.size, self.points // 8)
        self.batch = int(np.clip(room // 16 * 16, 16, 8192))
        self._build_programs()

    def solve(self, noise: Singles) -> Singles:
        """From noise, (rank along x, rank along y, batch), to u less a constant, (ci + 1, cj + 1, batch)."""
        network, memory, sides = self._plan.network, self._memory, self._problem.fixed_sides
        along_x, along_y = self.conductivities(self._array(noise))
        links_x, links_y = (network.existing(memory, direction) for direction in ((1, 0), (0, 1)))
        links_x[:, -1], links_y[-1] = 0, 0
        links_x[:, :-1] = half = along_x * (self._aspect / 2 / self._field.typical)
        links_x[:, 1:] += half
        links_y[:-1] = half = along_y * (1 / self._aspect / 2 / self._field.typical)
        links_y[1:] += half
        network.leak.grid(memory)[:] = self._leak
        load = self._load
        if self._values.any():
            self._direction.grid(memory)[:] = self._values
            self._run(self._diagonal, memory)
            self._run(self._multiply, memory)
            load = load + self._inflow.grid(memory)
        network.load.grid(memory)[:] = load * self._free
        network.ground(memory, sides)
        self._run(self._diagonal, memory)
        self._run(self._plan.setup, memory)
        with np.errstate(all="ignore"):
            solution = self._iterate().reshape(len(self._load), -1, self.batch)[:, :-1] + self._values
        solution *= self._unit
        result: Singles = solution.cpu().numpy() if self.device else solution
        return result if np.isfinite(result.sum()) else np.where(np.isfinite(result), result, 0)

    def conductivities(self, noise: Any) -> tuple[Any, Any]:
        """Along x and along y, each (ci, cj, batch)."""
        x, y = self._factors
        gaussian = y @ (x @ noise.reshape(len(noise), -1)).reshape(len(x), -1, self.batch)
        points = self._field.transform(gaussian, self._library)
        points = points.reshape(-1, self.shape[0], len(y) // self.shape[1], self.shape[1], self.batch)
        resistivity = 1 / points
        along = []
        for flow, across in (0, 2), (2, 0):
            lower = _mean(1 / _mean(resistivity, flow), across)
            upper_resistivity = _mean(1 / _mean(points, across), flow)
            along.append(self._library.sqrt(lower)[0, :, 0] / self._library.sqrt(upper_resistivity)[0, :, 0])
        return along[0], along[1]

    def _iterate(self) -> Any:
        """Conjugate gradients. Each sample stops by itself, so that none depends on the others."""
        network, memory, einsum = self._plan.network, self._memory, self._library.einsum
        residual, guess, direction, inflow = (
            plane.flat(memory).reshape(-1, self.batch)
            for plane in (network.load, network.solution, self._direction, self._inflow)
        )
        direction[:] = 0
        solution, total, previous, going = self._library.zeros_like(direction), 0, math.inf, True
        for self.steps in range(1, MOST_STEPS + 1):
            self._run(self._plan.cycle, memory)
            energy = einsum("nb,nb->b", residual, guess)
            going = going & (energy > 0)
            direction *= self._library.where(going, energy / previous, 0)
            direction += guess
            self._run(self._multiply, memory)
            step = self._library.where(going, -energy / einsum("nb,nb->b", direction, inflow), 0)
            solution += step * direction
            total, previous = total + step * energy, energy
            going = going & (step * energy > self._small_gain * total)
            if not going.any():
                break
            residual += step * inflow
        return solution

    def _build_programs(self) -> None:
        rows, columns = self._load.shape[:2]
        self._plan = plan(rows, columns, self.batch)
        network, layout = self._plan.network, Layout(self.batch, self._plan.memory_size)
        self._direction, self._inflow, minus_diagonal = (layout.plane(rows, columns) for _ in range(3))
        pulls: list[Term] = []
        for i, j in (0, 1), (1, 0):
            link = network.links[i, j]
            pulls += [
                (link, self._direction.shifted(i, j)),
                (link.shifted(-i, -j), self._direction.shifted(-i, -j)),
            ]
        self._diagonal, self._multiply = Program(), Program()
        self._diagonal.add(
            minus_diagonal, [(link, None) for link, _ in pulls] + [(network.leak, None)], Kind.NEGATED
        )
        self._multiply.add(self._inflow, [*pulls, (minus_diagonal, self._direction)])
        self._memory = self._array(zeros(layout.size))

    def _at_points(self, factor: Singles, axis: int, spacing: float) -> Singles:
        """A factor's means around evenly spaced points: the first of each coarse element, the second..."""
        count = self.shape[axis] * max(1, math.ceil(len(factor) / self.shape[axis] / max(1, spacing)))
        starts = np.arange(count + 1) * len(factor) // count
        means = np.add.reduceat(factor, starts[:-1]) / np.maximum(1, np.diff(starts))[:, None]
        return np.asarray(means[np.arange(count).reshape(self.shape[axis], -1).T.ravel()])

    def _array(self, values: Any) -> Any:
        singles = np.asarray(values, np.float32)
        return self._library.as_tensor(singles, device=self.device) if self.device else singles


def _mean(values: Any, axis: int) -> Any:
    return values.mean(axis, keepdims=True) if values.shape[axis] > 1 else values


def _hats(lines: Integers) -> Floats:
    """The coarse shape functions of one axis at its fine nodes."""
    return np.array([np.interp(np.arange(lines[-1] + 1), lines, peak) for peak in np.eye(len(lines))])
