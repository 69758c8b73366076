"""One panel's temperatures in time: C T' + K T = B u, with the heat capacity C lumped at the nodes.

They are followed in the span of K^-1 B, K^-1 C K^-1 B and so on, which has the exact steady state and the
exact mean delay. Its modes are stepped exactly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from twin.mechanics.diffusion.fine import FineSolver
from twin.mechanics.diffusion.stiffness import apply_stiffness
from twin.mechanics.panel import Grid, centre_m
from twin.mechanics.panel_file import Panel
from twin.signals import Floats

ELEMENTS_PER_CELL = 16
MOMENTS = 3
SEVERITY = 0.9
NOISE_RANGE_K, OFFSET_K = (0.05, 0.1), 0.5


@dataclass(frozen=True)
class Disbond:
    """A square patch that has lost the share `severity` of its conductivity."""

    at_m: tuple[float, float]
    size_m: float
    severity: float = SEVERITY

    @classmethod
    def at(cls, panel: Panel, place: str, severity: float = SEVERITY) -> "Disbond":
        """As large as a cell. `place` is a cell's name, or the centre as X,Y in m."""
        return cls(centre_m(panel, place), panel.cell_m, severity)


@dataclass(frozen=True)
class Modes:
    """Each obeys z' = rate (drive u - z), with u the heaters' powers, then a power spread evenly (W)."""

    rates_hz: Floats
    shapes: Floats
    """(modes, nodes), orthonormal under the heat capacity."""
    drive: Floats
    """(inputs, modes)"""
    readings: Floats
    """(modes, thermocouples)"""


class Body:
    def __init__(self, panel: Panel, number: int = 1, elements_per_cell: int = ELEMENTS_PER_CELL) -> None:
        """The number fixes the panel's fine structure, and its thermocouples' errors."""
        rng = np.random.default_rng([number, *b"panel"])
        self.panel, self.grid = panel, Grid(panel, elements_per_cell)
        self.offsets_k = rng.normal(0, OFFSET_K, len(panel.thermocouples))
        self.noise_k = rng.uniform(*NOISE_RANGE_K, len(panel.thermocouples))
        self.specimen = self.grid.draw(rng)
        self.area_m2 = panel.size_m[0] * panel.size_m[1]
        self.capacity_j_k = panel.material.heat_capacity_j_m3k * panel.thickness_m * self.area_m2

    @cached_property
    def healthy(self) -> Modes:
        return self._modes(self.specimen.conductance_w_k)

    def with_disbond(self, disbond: Disbond) -> Modes:
        covered = self.grid.covered(disbond.at_m, [disbond.size_m] * 2)
        return self._modes(self.specimen.conductance_w_k * (1 - disbond.severity) ** covered)

    def carried_over(self, amplitudes: Floats, old: Modes, new: Modes) -> Floats:
        """The same temperatures in other modes."""
        return np.asarray(new.shapes @ (amplitudes @ old.shapes * self._capacities_j_k.ravel()))

    @property
    def _capacities_j_k(self) -> Floats:
        return np.asarray(self.capacity_j_k * self.grid.loads[-1])

    def _modes(self, conductance_w_k: Floats) -> Modes:
        problem, capacities = self.specimen.problem, self._capacities_j_k
        solver, loads, fields = FineSolver(conductance_w_k, problem), list(self.grid.loads), []
        for _ in range(MOMENTS):
            fields += [solver.solve_load(load) for load in loads]
            loads = [capacities * field / field.max() for field in fields[-len(loads) :]]
        span = np.reshape(fields, (len(fields), -1))
        span /= span.max(axis=1, keepdims=True)
        sizes, axes = linalg.eigh(span * capacities.ravel() @ span.T)
        kept = sizes > 1e-13 * sizes[-1]
        basis = (axes[:, kept] / np.sqrt(sizes[kept])).T @ span
        shaped = basis.reshape(-1, *capacities.shape)
        flows = apply_stiffness(conductance_w_k, shaped) + problem.leak(self.grid.shape) * shaped
        rates_hz, turn = linalg.eigh(
            flows.reshape(basis.shape) @ basis.T, basis * capacities.ravel() @ basis.T
        )
        shapes = turn.T @ basis
        drive = self.grid.loads.reshape(len(loads), -1) @ shapes.T / rates_hz
        return Modes(rates_hz, shapes, drive, shapes @ self.specimen.probes.T)
