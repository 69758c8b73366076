"""The stiffness of square bilinear elements, as conductances between neighbouring nodes.

An element of conductivity a joins its corners by a/6 along each side and a/3 across each diagonal,
whatever its size.
"""

from typing import Any

import numpy as np

from twin.signals import Floats, Mask

CORNERS = (np.s_[..., :-1, :-1], np.s_[..., :-1, 1:], np.s_[..., 1:, :-1], np.s_[..., 1:, 1:])
"""Of an array per node, each element's values at its corners (0, 0), (0, 1), (1, 0) and (1, 1)."""
ELEMENT_MATRIX = np.array([[4, -1, -1, -2], [-1, 4, -2, -1], [-1, -2, 4, -1], [-2, -1, -1, 4]]) / 6
ROUNDING = 4e-15
"""This share more on the diagonal keeps an assembled matrix positive definite at any contrast."""


def apply_stiffness(conductivity: Floats, values: Floats) -> Floats:
    """K u, for (..., ni, nj) and (..., ni + 1, nj + 1), or several u each: (..., count, ni + 1, nj + 1).

    It works on differences of u, which lose no digits inside a good conductor.
    """
    result = np.zeros(values.shape, np.result_type(conductivity, values))
    sixth = np.divide(conductivity, 6, dtype=result.dtype)
    sixth = sixth if sixth.ndim == values.ndim else sixth[..., None, :, :]
    for first, second in zip(*np.triu_indices(4, 1), strict=True):
        flow = sixth * (values[CORNERS[first]] - values[CORNERS[second]])
        if first + second == 3:
            flow *= 2
        result[CORNERS[first]] += flow
        result[CORNERS[second]] -= flow
    return result


def assemble(matrices: Floats, scales: Floats | float = 1.0) -> Any:
    """The sparse matrix of a grid of elements: (ni, nj, 4, 4), or one (4, 4) with (ni, nj) scales."""
    from scipy.sparse import dia_array

    ni, nj = np.broadcast_shapes(matrices.shape[:-2], np.shape(scales))
    numbers = np.array([0, 1, nj + 1, nj + 2])
    offsets, bands = np.unique(numbers - numbers[:, None], return_inverse=True)
    diagonals = np.zeros((len(offsets), ni + 1, nj + 1))
    for row, column in np.ndindex(4, 4):
        diagonals[bands[row, column]][CORNERS[column]] += matrices[..., row, column] * scales
    nodes = diagonals[0].size
    return dia_array((diagonals.reshape(-1, nodes), offsets), shape=(nodes, nodes)).tocsr()


def algebraic_multigrid(conductivity: Floats, leak: Floats, free: Mask) -> Any:
    """A preconditioner for the free nodes, whose coarse grids follow thin paths that a regular one cuts."""
    from pyamg import ruge_stuben_solver
    from scipy.sparse import diags_array

    matrix = assemble(ELEMENT_MATRIX, conductivity)
    rounding = ROUNDING * matrix.diagonal()
    matrix = (matrix + diags_array(leak.ravel() + rounding))[free.ravel()][:, free.ravel()]
    return ruge_stuben_solver(
        matrix, CF=("RS", {"second_pass": True}), coarse_solver="splu"
    ).aspreconditioner()
