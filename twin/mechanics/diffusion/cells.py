"""The cell problems of MsFEM: -div(a grad u) = 0 in each of many small grids, with u given on its edge.

Cells are (count, m, k). A cell's four bases, (count, 4, m + 1, k + 1), follow the order of CORNERS.
"""

from typing import Literal, TypeAlias

import numpy as np
from scipy.linalg.lapack import dpbsv

from twin.mechanics.diffusion.stiffness import CORNERS, ROUNDING, apply_stiffness
from twin.signals import Floats

__all__ = ["Edges", "apply_stiffness", "coarse_matrices", "edge_data", "solve_cells"]

Edges: TypeAlias = Literal["linear", "oscillatory"]
BAND_ENTRIES = 1 << 18


def edge_data(cells: Floats, edges: Edges = "linear", around: Floats | None = None) -> Floats:
    """The bases' values on each cell's edge, and inside a blend of them.

    Oscillatory data solves the problem in one dimension along each side. Neighbours must agree on it, so
    it takes the mean conductivity of both banks, given `around`: the cells with one more ring of elements.
    """
    around = np.pad(cells, ((0, 0), (1, 1), (1, 1)), mode="edge") if around is None else around
    along_x = np.stack([around[:, 1:-1, :2].sum(2), around[:, 1:-1, -2:].sum(2)], axis=1)
    along_y = np.stack([around[:, :2, 1:-1].sum(1), around[:, -2:, 1:-1].sum(1)], axis=1)
    x, y = (_ramps(side if edges == "oscillatory" else np.ones_like(side)) for side in (along_x, along_y))
    # A basis is 0 on the two far sides, so the product of the ramps on its near sides fits all four.
    bases = [x[i][:, j, :, None] * y[j][:, i, None, :] for i in (0, 1) for j in (0, 1)]
    return np.stack(bases, axis=1)


def _ramps(conductivity: Floats) -> tuple[Floats, Floats]:
    """The falling and the rising solution along the last axis."""
    resistance = np.cumsum(1 / conductivity.astype(float), axis=-1)
    rising = np.pad(resistance / resistance[..., -1:], ((0, 0), (0, 0), (1, 0)))
    return 1 - rising, rising


def solve_cells(cells: Floats, boundary: Floats) -> Floats:
    """Exact solutions that equal `boundary`, (count, any number, m + 1, k + 1), on each cell's edge."""
    solutions = np.array(boundary, dtype=float)
    rows, width = cells.shape[1] - 1, cells.shape[2] - 1
    if min(rows, width) > 0:
        solutions[..., 1:-1, 1:-1] = 0
        step = max(1, BAND_ENTRIES // (rows * width * (width + 2)))
        for start in range(0, len(cells), step):
            _fill_in(cells[start : start + step].astype(float), solutions[start : start + step])
    return solutions


def _fill_in(cells: Floats, solutions: Floats) -> None:
    """Banded Cholesky, with the cells one after another in a single matrix."""
    before, left, right, after = (cells[corner] / 6 for corner in CORNERS)
    count, rows, width = after.shape
    band = np.zeros((count, rows, width, width + 2))
    band[..., 0] = 4 * (1 + ROUNDING) * (before + left + right + after)
    band[:, :, :-1, 1] -= (left + after)[:, :, :-1]
    band[:, :-1, 1:, width - 1] -= 2 * right[:, :-1, 1:]
    band[:, :-1, :, width] -= (right + after)[:, :-1]
    band[:, :-1, :-1, width + 1] -= 2 * after[:, :-1, :-1]
    loads = -apply_stiffness(cells, solutions)[..., 1:-1, 1:-1].swapaxes(0, 1).reshape(-1, after.size)
    inner = dpbsv(band.reshape(after.size, -1).T, loads.T, lower=1, overwrite_ab=1, overwrite_b=1)[1]
    solutions[..., 1:-1, 1:-1] = inner.T.reshape(-1, count, rows, width).swapaxes(0, 1)


def coarse_matrices(cells: Floats, bases: Floats) -> Floats:
    """The integrals of a grad(basis) . grad(basis) over each cell: (count, 4, 4)."""
    flat = bases.reshape(*bases.shape[:2], -1)
    return flat @ apply_stiffness(cells, bases).reshape(flat.shape).swapaxes(1, 2)
