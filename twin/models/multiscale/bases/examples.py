"""Cells to train on."""

import math

import numpy as np

from twin.mechanics.diffusion.cells import edge_data, solve_cells
from twin.mechanics.diffusion.fields import CELL, LogGaussian, RandomField, TwoPhase
from twin.signals import Floats

PAPER = LogGaussian((0.1, 1.0))


def varied_cells(count: int, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Cells of many materials and their edge data: linear for the first half, oscillatory for the rest."""
    around = np.concatenate([_material(rng).sample((size + 2, size + 2), 1, rng) for _ in range(count)])
    cells, half = np.ascontiguousarray(around[:, 1:-1, 1:-1]), count // 2
    boundaries = edge_data(cells[:half], "linear"), edge_data(cells[half:], "oscillatory", around[half:])
    return cells, np.concatenate(boundaries)


def paper_cells(count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    cells = PAPER.sample((CELL, CELL), count, rng)
    return cells, np.broadcast_to(edge_data(cells[:1], "linear"), (count, 4, CELL + 1, CELL + 1))


def solved_paper_cells(count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Cells, and their exact bases less the bilinear ones."""
    cells, boundary = paper_cells(count, rng)
    return cells, (solve_cells(cells, boundary) - boundary).astype(np.float32)


def _material(rng: np.random.Generator) -> RandomField:
    first, second = np.exp(rng.uniform(math.log(0.03), math.log(2), 2)).tolist()
    kind = rng.random()
    if kind < 0.2:
        first, second = rng.permutation(PAPER.lengthscales).tolist()
    if kind < 0.6:
        return LogGaussian((first, second), rng.uniform(0.8, 1.4))
    if kind < 0.9:
        first = min(first, 0.4)  # else most cells would be of one phase
    else:
        first, second = rng.permutation([first / 4, math.inf]).tolist()
    return TwoPhase((first, second), rng.uniform(3, 14), rng.uniform(0.2, 0.8))
