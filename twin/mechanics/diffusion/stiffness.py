"""The stiffness of square bilinear elements, as conductances between neighbouring nodes.

An element of conductivity a joins its corners by a/6 along each side and a/3 across each diagonal,
whatever its size.
"""

from typing import Any

import numpy as np

from twin.signals import Floats

CORNERS = (np.s_[..., :-1, :-1], np.s_[..., :-1, 1:], np.s_[..., 1:, :-1], np.s_[..., 1:, 1:])
"""Of an array per node, each element's values at its corners (0, 0), (0, 1), (1, 0) and (1, 1)."""
ELEMENT_MATRIX = np.array([[4, -1, -1, -2], [-1, 4, -2, -1], [-1, -2, 4, -1], [-2, -1, -1, 4]]) / 6


def apply_stiffness(conductivity: Floats, values: Floats) -> Floats:
    """K u, for (..., ni, nj) and (..., ni + 1, nj + 1), or several u each: (..., count, ni + 1, nj + 1).

    It works on differences of u, which lose no digits inside a good conductor.
    """
    sixth = (conductivity if conductivity.ndim == values.ndim else conductivity[..., None, :, :]) / 6
    result = np.zeros(values.shape, np.result_type(conductivity, values))
    for first, second in zip(*np.triu_indices(4, 1), strict=True):
        flow = sixth * (values[CORNERS[first]] - values[CORNERS[second]])
        if first + second == 3:
            flow *= 2
        result[CORNERS[first]] += flow
        result[CORNERS[second]] -= flow
    return result


def assemble(matrices: Floats) -> Any:
    """The sparse matrix of a grid of elements or cells with these matrices, (ni, nj, 4, 4)."""
    from scipy.sparse import coo_array

    nodes = (matrices.shape[0] + 1) * (matrices.shape[1] + 1)
    numbers = np.arange(nodes, dtype=np.int32).reshape(matrices.shape[0] + 1, -1)
    corners = np.stack([numbers[corner] for corner in CORNERS], axis=-1)
    rows, columns = np.broadcast_arrays(corners[..., :, None], corners[..., None, :])
    return coo_array((matrices.ravel(), (rows.ravel(), columns.ravel())), shape=(nodes, nodes)).tocsr()
