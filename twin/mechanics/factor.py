"""Solves with a large, sparse, symmetric positive matrix."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from twin.compute.jit import compiled
from twin.compute.scientific import sparse
from twin.errors import InputError
from twin.signals import Floats, Integers

MOST_FACTOR_ENTRIES = 400_000_000
"""In one triangle; that takes about 10 GB."""


@compiled()
def _factor_entries(starts: Integers, rows: Integers, most: int) -> int:
    """Counts the Cholesky factor's entries, a row at a time along the elimination tree, up to `most`."""
    size = len(starts) - 1
    parent, visited, count = np.full(size, -1), np.full(size, -1), size
    for column in range(size):
        for row in rows[starts[column] : starts[column + 1]]:
            while row < column and visited[row] != column:
                visited[row] = column
                count += 1
                if parent[row] < 0:
                    parent[row] = column
                row = parent[row]
        if count > most:
            break
    return count


def _dissection_order(matrix: sparse.csc_array) -> Integers:
    """On a solid mesh it leaves several times less fill than SciPy's own orderings."""
    import pymetis

    upper = sparse.triu(matrix != 0, 1, format="csr")
    if not upper.nnz:
        return np.arange(matrix.shape[0])
    graph = upper + upper.T
    return np.asarray(pymetis.nested_dissection(pymetis.CSRAdjacency(graph.indptr, graph.indices))[0])


def factorised(matrix: sparse.csc_array) -> Callable[[Floats], Floats]:
    from scipy.sparse.linalg import splu

    order, size = _dissection_order(matrix), matrix.shape[0]
    matrix, back = matrix[:, order][order], np.argsort(order)
    most = MOST_FACTOR_ENTRIES
    if size**2 > 2 * most and _factor_entries(matrix.indptr, matrix.indices, most) > most:
        raise InputError(
            f"the stiffness of these {size:,} DOFs has a factor beyond the limit of {most:,} entries; "
            "use a coarser mesh, or give its mode shapes as `modes`"
        )
    try:
        factor = splu(matrix, "NATURAL", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
    except MemoryError:
        raise InputError(f"there is too little memory to factorise the stiffness of {size:,} DOFs") from None
    return lambda forces: factor.solve(forces[order])[back]
