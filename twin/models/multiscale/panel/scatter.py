"""How panels of one description differ, by Monte Carlo over their fine structure and their rigging."""

from dataclasses import dataclass

import numpy as np

from twin.mechanics.diffusion.fine import FineSolver
from twin.mechanics.panel import Grid
from twin.mechanics.panel_file import Panel
from twin.signals import Floats
from twin.signals.normal import DEVIATIONS_95

DRAWS = 400
ELEMENTS_PER_CELL = 8
TOLERANCE = 1e-4
UNMODELLED_SHARE = 0.004
"""Of the responses' rms: what the grid, and so few draws, leave out."""


@dataclass(frozen=True)
class Scatter:
    draws: Floats
    """(draws, heaters + 1, thermocouples): the steady rise per W of each heater, then of even heating."""

    @classmethod
    def of(cls, panel: Panel, count: int = DRAWS) -> "Scatter":
        grid, rng, draws = Grid(panel, ELEMENTS_PER_CELL), np.random.default_rng(0), []
        for _ in range(count):
            specimen = grid.draw(rng)
            solver = FineSolver(specimen.conductance_w_k, specimen.problem)
            draws.append(
                [specimen.probes @ solver.solve_load(load, TOLERANCE).ravel() for load in grid.loads]
            )
        return cls(np.array(draws))

    @property
    def mean(self) -> Floats:
        return np.asarray(self.draws.mean(axis=0))

    @property
    def covariance(self) -> Floats:
        flat = self.draws.reshape(len(self.draws), -1)
        return np.asarray(np.cov(flat.T) + UNMODELLED_SHARE**2 * np.mean(flat**2) * np.eye(flat.shape[1]))

    def interval(self, powers_w: Floats) -> tuple[Floats, Floats]:
        """For (samples, heaters): the mean steady rises (K), and how far 95 % of panels are from them."""
        changes = (self.draws - self.mean)[:, :-1]
        covariances = np.einsum("dis,djs->sij", changes, changes) / (len(changes) - 1)
        variances = np.einsum("ski,ki->ks", powers_w @ covariances, powers_w)
        return powers_w @ self.mean[:-1], DEVIATIONS_95 * np.sqrt(variances)

    def share_further_out(self, responses: Floats, view: Floats) -> float:
        """The share of panels that are at least as far from the usual as this one, seen through `view`."""
        count = len(self.draws)
        seen = (np.vstack([self.draws, [responses]]) - self.mean).reshape(count + 1, -1) @ view
        precision = np.linalg.inv(view.T @ self.covariance @ view + np.eye(view.shape[1]))
        distances = np.einsum("di,di->d", seen @ precision, seen)
        # Each draw helped to shape the covariance, and this panel did not.
        left_out = distances[:-1] / np.maximum(1 - distances[:-1] / (count - 1), 1e-9)
        return float((1 + np.sum(left_out >= distances[-1])) / (count + 1))
