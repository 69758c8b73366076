"""The solver on the fine grid: conjugate gradients with a multigrid preconditioner, and a proof of its error.

No entry of the matrix A is positive off the diagonal, so none of its inverse is negative. The error that
goes with a residual r is therefore at most max|r| A^-1 1 at every node, whatever the contrast.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from twin.errors import InputError
from twin.mechanics.diffusion import arrays
from twin.mechanics.diffusion.multigrid import plan
from twin.mechanics.diffusion.problem import UNIT_SQUARE, Problem, Values, checked
from twin.mechanics.diffusion.program import zeros
from twin.mechanics.diffusion.stiffness import algebraic_multigrid, apply_stiffness
from twin.signals import Floats

TIGHTEST_TOLERANCE = 1e-12
SWEEPS = (1, 3, 5)
"""Coarse levels are cheap, and layers and contrast make them anisotropic: smooth them more."""
MOST_CYCLES = 300
"""These cost about as much as the whole solve by algebraic multigrid, which then takes over."""
NUMBA_START_NODE_CYCLES = 40_000_000
"""Nodes times cycles that NumPy gets through while Numba would load."""


class FineSolver:
    """Sets up once, for any number of sources. `tolerance` bounds the relative error in L2, over the nodes.

    With `one_off`, NumPy does the work unless that would take longer than to start Numba.
    """

    def __init__(
        self, conductivity: Floats, problem: Problem = UNIT_SQUARE, *, one_off: bool = False
    ) -> None:
        self._conductivity, self._problem = checked(conductivity), problem
        ni, nj = self._shape = self._conductivity.shape
        self._plan = plan(ni + 1, nj + 1, sweeps=SWEEPS)
        self._pitch, self._size = nj + 2, (ni + 1) * (nj + 2)
        self._unit = math.sqrt(self._conductivity.min()) * math.sqrt(self._conductivity.max())
        self._numpy_cycles = NUMBA_START_NODE_CYCLES // max(self._size, 20_000) if one_off else 0
        self.cycles = 0
        """Of the preconditioner, in all solves so far."""
        self.error_bound = 0.0
        """On the last solution's relative error."""
        self._algebraic: Any = None

        self._sixths = np.zeros(self._size + 2 * self._pitch + 2)
        elements = self._nodes(self._inside(self._sixths))[:-1, :-1]
        np.multiply(self._conductivity, 1 / (6 * self._unit), out=elements, dtype=float)
        self._leak, self._free = np.zeros(self._size), np.zeros(self._size, bool)
        if problem.leaks:
            self._nodes(self._leak)[:] = problem.leak(self._shape) / self._unit
        self._nodes(self._free)[:] = True
        for side in problem.fixed_sides:
            self._nodes(self._free)[side] = False
        self._memory = zeros(self._plan.memory_size)
        self._set_up()

    def solve(self, source: Values | None = None, tolerance: float = 1e-8) -> Floats:
        """u at the nodes. A `source` takes the place of the problem's."""
        problem = self._problem if source is None else replace(self._problem, source=source)
        level, load, values = problem.levelled(self._shape)
        if not (level or any(values[side].any() for side in problem.fixed_sides)):
            return self.solve_load(load, tolerance)
        rise = self._solve(load - apply_stiffness(self._conductivity, values), tolerance, values, level)
        return np.where(self._nodes(self._free), rise + level, problem.fixed(self._shape)[1])

    def solve_load(self, load: Floats, tolerance: float = 1e-8) -> Floats:
        """u for what flows into each node, with zero for all boundary values."""
        return self._solve(load, tolerance, 0.0, 0.0)

    def _set_up(self) -> None:
        network, memory, sixths = self._plan.network, self._memory, self._sixths.astype(np.float32)
        above, left, here = (sixths[start:][: self._size] for start in (1, self._pitch, self._pitch + 1))
        banks = {(0, 1): (above, here), (1, 0): (left, here), (1, -1): (left, left), (1, 1): (here, here)}
        for direction, elements in banks.items():
            np.add(*elements, out=network.links[direction].flat(memory))
        network.leak.flat(memory)[:] = self._leak
        network.ground(memory, self._problem.fixed_sides)
        self._engine().run(self._plan.setup, memory)

    def _solve(self, load: Floats, tolerance: float, values: Values, level: float) -> Floats:
        """The free nodes' rise above `level`. The tolerance holds for the rise, and for u."""
        check_tolerance(tolerance)
        residual, solution = np.zeros(self._size), np.zeros(self._size)
        self._nodes(residual)[:] = load
        residual *= self._free
        largest_load = max(float(residual.max()), -float(residual.min()))
        self.error_bound, unit = 0.0, largest_load / self._unit
        if not largest_load:
            return np.zeros(load.shape)
        residual /= largest_load
        least_load = float(np.min(residual, where=self._free, initial=1.0))
        even = least_load > 0.1 and level >= 0  # then A^-1 1 is at most u / least_load
        reach = 0.0 if even else self._reach

        def bound(largest: float) -> float:
            if even:
                return largest / least_load
            rise = self._nodes(solution) + values / unit
            norm = min(np.linalg.norm(rise), np.linalg.norm(rise + level / unit) if level else math.inf)
            return largest * reach / float(norm - largest * reach) if norm > largest * reach else math.inf

        self._iterate(solution, residual, bound, tolerance)
        return np.asarray(self._nodes(solution) * unit)

    @cached_property
    def _reach(self) -> float:
        """At least the norm of A^-1 1."""
        solution = np.zeros(self._size)
        self._iterate(solution, self._free.astype(float), float, 0.5)
        return math.sqrt(solution @ solution) / (1 - self.error_bound)

    def _iterate(
        self, solution: Floats, residual: Floats, bound: Callable[[float], float], tolerance: float
    ) -> None:
        load = residual.copy()
        while True:
            for largest in self._steps(solution, residual):
                self.error_bound = bound(largest)
                if self.error_bound <= tolerance:
                    return
            if self._algebraic:
                contrast = float(self._conductivity.max()) / float(self._conductivity.min())
                raise InputError(
                    f"double precision cannot reach a tolerance of {tolerance:g} on this field, whose "
                    f"contrast is {contrast:.3g}; raise its lowest values or loosen the tolerance"
                )
            scaled = self._conductivity.astype(float) / self._unit
            self._algebraic = algebraic_multigrid(scaled, self._nodes(self._leak), self._nodes(self._free))
            solution[:], residual[:] = 0, load

    def _steps(self, solution: Floats, residual: Floats) -> Iterator[float]:
        """Conjugate gradients in place: the largest residual after each step, until they fail."""
        network, memory = self._plan.network, self._memory
        load, guess = network.load.flat(memory), network.solution.flat(memory)
        padded, product = np.zeros(len(self._sixths)), np.empty(self._size)
        direction, previous, largest = self._inside(padded), math.inf, 1.0
        load[:] = residual
        for _ in range(MOST_CYCLES):
            engine = self._engine()
            self.cycles += 1
            if self._algebraic:
                engine, guess = arrays, np.zeros(self._size)
                guess[self._free] = self._algebraic @ residual[self._free]
            else:
                engine.run(self._plan.cycle, memory)
            energy = engine.dot(residual, guess)
            if not 0 < energy < math.inf:
                return
            engine.turn(direction, guess, energy / previous)
            engine.multiply(self._sixths, self._leak, self._free, padded, product, self._pitch)
            step, previous = energy / engine.dot(product, direction), energy
            largest = engine.advance(solution, residual, direction, product, step, load, 1 / largest)
            yield largest

    def _engine(self) -> Any:
        if self.cycles < self._numpy_cycles and self._numpy_cycles > 4:  # few solves take fewer
            return arrays
        from twin.mechanics.diffusion import kernels

        return kernels

    def _inside(self, padded: Floats) -> Floats:
        return padded[self._pitch + 1 :][: self._size]

    def _nodes(self, vector: Any) -> Any:
        return vector.reshape(-1, self._pitch)[:, :-1]


def check_tolerance(tolerance: float) -> None:
    if not TIGHTEST_TOLERANCE <= tolerance < 1:
        raise InputError(
            f"the tolerance must be from {TIGHTEST_TOLERANCE:g} to below 1 (0.01 is 1 %), not {tolerance:g}"
        )


def solve_fine(conductivity: Floats, problem: Problem = UNIT_SQUARE, tolerance: float = 1e-8) -> Floats:
    return FineSolver(conductivity, problem).solve(tolerance=tolerance)
