"""A coarse panel without fine structure that responds as the real one does, and what a disbond does to it."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import linalg

from twin.mechanics.diffusion.stiffness import CORNERS, assemble
from twin.mechanics.panel import Grid
from twin.mechanics.panel_file import Panel
from twin.signals import Floats, Integers

ELEMENTS_PER_CELL = 4
_SLOPE, _MASS = np.array([[1, -1], [-1, 1]]), np.array([[2, 1], [1, 2]]) / 6
DIRECTED = np.array([np.kron(_SLOPE, _MASS), np.kron(_MASS, _SLOPE)])
"""An element's matrix for a unit conductance along x, and along y."""
ITERATIONS = 4
OVERALL_DEVIATION, CELL_DEVIATION, MISFIT_SHARE = 1.0, 0.2, 0.03


@dataclass(frozen=True)
class EffectivePanel:
    grid: Grid
    changes: Floats
    """Logarithms of factors on the description: conductance along x, along y, face loss, then each cell's."""

    @classmethod
    def fit(cls, panel: Panel, rises_k_w: Floats) -> "EffectivePanel":
        """Gauss-Newton steps towards these rises, (heaters, thermocouples)."""
        grid = Grid(panel, ELEMENTS_PER_CELL)
        variances = np.repeat([OVERALL_DEVIATION, CELL_DEVIATION], [3, math.prod(cell_counts(grid))]) ** 2
        errors = MISFIT_SHARE * (np.abs(rises_k_w) + np.abs(rises_k_w).mean()).ravel()
        model = cls(grid, np.zeros(len(variances)))
        for _ in range(ITERATIONS):
            slopes = model.slopes.reshape(len(variances), -1) / errors
            misfit = (rises_k_w - model.rises_k_w).ravel() / errors
            step = linalg.solve(
                slopes @ slopes.T + np.diag(1 / variances), slopes @ misfit - model.changes / variances
            )
            model = cls(grid, model.changes + step / max(1, np.abs(step).max()))
        return model

    @cached_property
    def _conductances_w_k(self) -> Floats:
        """(elements along x, along y, 2 directions)"""
        panel, cells = self.grid.panel, self.changes[3:].reshape(cell_counts(self.grid))
        local = cells[np.ix_(*(np.arange(size) // ELEMENTS_PER_CELL for size in self.grid.shape))]
        nominal = panel.material.conductivity_w_mk * panel.thickness_m
        return np.asarray(nominal * np.exp(local[..., None] + self.changes[:2]))

    @cached_property
    def _leak_w_k(self) -> Floats:
        return self.grid.problem(np.exp(self.changes[2])).leak(self.grid.shape).ravel()

    @cached_property
    def _factor(self) -> Floats:
        matrix, reach = assemble(np.tensordot(self._conductances_w_k, DIRECTED, 1)), self.grid.shape[1] + 2
        bands = np.zeros((reach + 1, matrix.shape[0]))
        for offset in {0, 1, reach - 2, reach - 1, reach}:
            bands[offset, : matrix.shape[0] - offset] = matrix.diagonal(-offset)
        # A very large leak holds a node at zero.
        held = self.grid.problem().fixed(self.grid.shape)[0].ravel()
        bands[0] += self._leak_w_k + 1e12 * bands[0] * held
        return np.asarray(linalg.cholesky_banded(bands, lower=True))

    def _solve(self, loads: Floats) -> Floats:
        return np.asarray(linalg.cho_solve_banded((self._factor, True), loads.T, check_finite=False))

    @cached_property
    def _fields(self) -> Floats:
        """(nodes, heaters)"""
        return self._solve(self.grid.loads[:-1].reshape(len(self.grid.loads) - 1, -1))

    @cached_property
    def _adjoints(self) -> Floats:
        """(nodes, thermocouples): what each would read of 1 W at each node."""
        return self._solve(self.grid.probes())

    @property
    def _numbers(self) -> Integers:
        return np.arange(len(self._leak_w_k)).reshape(self.grid.shape[0] + 1, -1)

    @property
    def rises_k_w(self) -> Floats:
        return np.asarray((self.grid.probes() @ self._fields).T)

    @cached_property
    def slopes(self) -> Floats:
        """(changes, heaters, thermocouples): the derivatives of the rises."""
        corners = np.stack([self._numbers[corner] for corner in CORNERS], axis=-1)
        fields, adjoints = self._fields[corners].swapaxes(2, 3), self._adjoints[corners]
        flows = [self._conductances_w_k[..., axis, None, None] * (fields @ DIRECTED[axis]) for axis in (0, 1)]
        overall = [np.tensordot(flow, adjoints, ([0, 1, 3], [0, 1, 2])) for flow in flows]
        loss = self._fields.T * self._leak_w_k @ self._adjoints
        cells = cell_sums((flows[0] + flows[1]) @ adjoints)
        return -np.vstack([[*overall, loss], cells.reshape(-1, *loss.shape)])

    @property
    def draughts_k_w(self) -> Floats:
        """The slopes of the rises with the face loss's logarithm."""
        return np.asarray(self.slopes[2])

    @cached_property
    def _green(self) -> Floats:
        return self._solve(np.eye(len(self._leak_w_k)))

    def disbonds(self, side: int, stride: int, severity: float) -> tuple[Floats, Integers]:
        """For square patches of `side` elements, `stride` apart: the exact changes of the rises, as (patches,
        heaters, thermocouples), and the node at each one's centre. A patch alters few rows of the stiffness,
        so Woodbury's identity gives its effect from the healthy panel's fields."""

        def windows(values: NDArray[Any], size: int) -> NDArray[Any]:
            found = sliding_window_view(values, (size, size), axis=(0, 1))[::stride, ::stride]
            return found.reshape(found.shape[0] * found.shape[1], -1)

        nodes = windows(self._numbers, side + 1)
        lost = np.tensordot(severity * windows(self._conductances_w_k, side), _templates(side), 1)
        feedback = np.eye(nodes.shape[1]) - lost @ self._green[nodes[:, :, None], nodes[:, None]]
        sources = np.linalg.solve(feedback, lost @ self._fields[nodes])
        return sources.swapaxes(1, 2) @ self._adjoints[nodes], nodes[:, nodes.shape[1] // 2]


@cache
def _templates(side: int) -> Floats:
    """A square patch's matrix for a unit conductance in each direction and element in turn."""
    units = np.eye(2 * side**2).reshape(-1, 2, side, side)
    return np.array([assemble(np.tensordot(unit, DIRECTED, (0, 0))).toarray() for unit in units])


def cell_counts(grid: Grid) -> tuple[int, int]:
    return -(-grid.shape[0] // ELEMENTS_PER_CELL), -(-grid.shape[1] // ELEMENTS_PER_CELL)


def cell_sums(values: Floats) -> Floats:
    """Over the elements of each cell, along the first two axes."""
    for axis in (0, 1):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], ELEMENTS_PER_CELL), axis)
    return values
