"""The multiscale finite element method: Galerkin's method on four adapted bases per cell."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse.linalg import spsolve

from twin.errors import InputError
from twin.mechanics.diffusion.cells import Edges, coarse_matrices, edge_data, solve_cells
from twin.mechanics.diffusion.fields import CELL
from twin.mechanics.diffusion.problem import UNIT_SQUARE, Problem, checked
from twin.mechanics.diffusion.stiffness import CORNERS, assemble
from twin.signals import Floats, Integers, Mask

Bases: TypeAlias = Callable[[Floats, Floats], Floats]
"""From cells and their `edge_data` to their bases, as `solve_cells` does."""
BATCH_ELEMENTS = 1 << 20
LARGEST_CELL = 256
MOST_CELLS = 512**2


def solve_msfem(
    conductivity: Floats,
    problem: Problem = UNIT_SQUARE,
    *,
    cell: int = CELL,
    edges: Edges = "oscillatory",
    bases: Bases = solve_cells,
) -> Floats:
    """The solution at the fine nodes. Where `cell` does not divide the grid, the last cells are smaller."""
    conductivity = checked(conductivity)
    _check_cell(conductivity.shape, cell)
    shape, padded = conductivity.shape, np.pad(conductivity, 1, mode="edge")
    lines = [np.append(np.arange(0, size, cell), size) for size in shape]
    shares = np.outer(*(np.where(np.isin(np.arange(at[-1] + 1), at[1:-1]), 0.5, 1) for at in lines))
    load, leak = problem.load(shape) * shares, problem.leak(shape) * shares
    loads = np.zeros((len(lines[0]), len(lines[1])))
    matrices = np.zeros((len(lines[0]) - 1, len(lines[1]) - 1, 4, 4))
    found = []
    for (m, k), i, j in _batches(lines):
        origins = i * cell, j * cell
        around = sliding_window_view(padded, (m + 2, k + 2))[origins]
        cells = np.ascontiguousarray(around[:, 1:-1, 1:-1])
        functions = edge_data(cells, edges, around)
        functions[..., 1:-1, 1:-1] = bases(cells, functions)[..., 1:-1, 1:-1]
        flat = functions.reshape(len(cells), 4, -1)
        matrices[i, j] = coarse_matrices(cells, functions)
        if leak.any():
            leaks = sliding_window_view(leak, (m + 1, k + 1))[origins].reshape(len(cells), 1, -1)
            matrices[i, j] += (flat * leaks) @ flat.swapaxes(1, 2)
        inflows = flat @ sliding_window_view(load, (m + 1, k + 1))[origins].reshape(len(cells), -1, 1)
        for number, corner in enumerate(CORNERS):
            loads[corner][i, j] += inflows[:, number, 0]
        found.append((i, j, functions))
    fixed, values = problem.fixed(shape)
    coarse = _solve(matrices, loads, fixed[np.ix_(*lines)], values[np.ix_(*lines)])
    solution = np.empty_like(values)
    for i, j, functions in found:
        weights = np.stack([coarse[corner][i, j] for corner in CORNERS], axis=1)
        windows = sliding_window_view(solution, functions.shape[2:], writeable=True)
        windows[i * cell, j * cell] = np.einsum("nc,ncxy->nxy", weights, functions)
    return np.where(fixed, values, solution)


def _check_cell(shape: tuple[int, ...], cell: int) -> None:
    if not 1 <= cell <= LARGEST_CELL:
        raise InputError(f"a cell has from 1 to {LARGEST_CELL} elements a side, not {cell}")
    if shape[0] * shape[1] > MOST_CELLS * cell**2:
        raise InputError(f"cells of {cell} elements would be more than the limit of {MOST_CELLS:,} cells")


def _batches(lines: list[Integers]) -> Iterator[tuple[tuple[int, int], Integers, Integers]]:
    """Cells of one shape: that shape, and their numbers along each axis."""
    along_x, along_y = (np.diff(at) for at in lines)
    for m, k in product(np.unique(along_x).tolist(), np.unique(along_y).tolist()):
        i, j = np.nonzero(np.outer(along_x == m, along_y == k))
        step = max(1, BATCH_ELEMENTS // (m * k))
        for start in range(0, len(i), step):
            yield (m, k), i[start : start + step], j[start : start + step]


def _solve(matrices: Floats, loads: Floats, fixed: Mask, values: Floats) -> Floats:
    matrix, free, solution = assemble(matrices), ~fixed.ravel(), values.flatten()
    if free.any():
        right = (loads.ravel() - matrix @ solution)[free]
        solution[free] = spsolve(matrix[free][:, free].tocsc(), right, permc_spec="MMD_AT_PLUS_A")
    return solution.reshape(values.shape)
