"""The solver on the fine grid."""

from dataclasses import replace

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import splu

from twin.mechanics.diffusion.problem import Problem, Values, checked
from twin.mechanics.diffusion.stiffness import ELEMENT_MATRIX, apply_stiffness, assemble
from twin.signals import Floats

UNIT_SQUARE = Problem()


class FineSolver:
    def __init__(self, conductivity: Floats, problem: Problem = UNIT_SQUARE) -> None:
        self._a, self._problem = checked(conductivity).astype(float), problem
        self._fixed, self._values = problem.fixed(self._a.shape)
        matrix = assemble(self._a[..., None, None] * ELEMENT_MATRIX)
        matrix = matrix + diags_array(problem.leak(self._a.shape).ravel())
        free = ~self._fixed.ravel()
        self._factors = splu(matrix[free][:, free].tocsc(), permc_spec="MMD_AT_PLUS_A")

    def solve(self, source: Values | None = None, tolerance: float = 1e-8) -> Floats:
        problem = self._problem if source is None else replace(self._problem, source=source)
        load = problem.load(self._a.shape) - apply_stiffness(self._a, self._values)
        return self._values + self.solve_load(load, tolerance)

    def solve_load(self, load: Floats, tolerance: float = 1e-8) -> Floats:
        result = np.zeros(load.shape)
        result[~self._fixed] = self._factors.solve(load[~self._fixed])
        return result


def solve_fine(conductivity: Floats, problem: Problem = UNIT_SQUARE, tolerance: float = 1e-8) -> Floats:
    return FineSolver(conductivity, problem).solve(tolerance=tolerance)
