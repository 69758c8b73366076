"""Which DOFs a region holds, given its boundary or its nodes."""

from __future__ import annotations

import numpy as np

from twin.compute.scientific import csgraph, sparse
from twin.errors import InputError
from twin.mechanics.layout import Layout
from twin.mechanics.structure import Matrices
from twin.signals import Integers


def pieces_of(couplings: sparse.csr_array, dofs: Integers) -> sparse.csc_array:
    """(all DOFs, pieces): the groups into which `dofs` fall when nothing else joins them."""
    count, piece = csgraph.connected_components(couplings[dofs][:, dofs], directed=False)
    return sparse.csc_array((np.ones(len(dofs)), (dofs, piece)), (couplings.shape[0], count))


def enclosed_dofs(matrices: Matrices, name: str, boundary: tuple[int, ...]) -> tuple[int, ...]:
    """The DOFs that a boundary cuts off: the pieces that touch all of it, less the larger side of a ring."""
    couplings, edge = matrices.couplings, np.array(boundary)
    others = np.setdiff1d(np.arange(matrices.size), edge)
    if len(edge) < 2 or not len(others):
        return ()
    pieces, faces = pieces_of(couplings, others), pieces_of(couplings, edge)
    sizes, touched = pieces.sum(axis=0), couplings[edge] @ pieces
    enclosed = np.flatnonzero((touched != 0).sum(axis=0) == len(edge))
    if len(enclosed) == len(sizes):
        enclosed = np.argsort(sizes, kind="stable")[: max(1, len(sizes) - 1)]
    touching = faces.shape[1] < len(edge)
    if touching:
        # Neighbours enclose nothing but the long way round a ring.
        enclosed = enclosed[2 * sizes[enclosed] < matrices.size]
    if len(edge) > 2 and not len(enclosed):
        # A beam's stretching, bending and twisting are separate pieces, and each touches its own DOFs only.
        family = csgraph.connected_components(couplings, directed=False)[1]
        family_sizes = np.bincount(family)[family[pieces.indices[pieces.indptr[:-1]]]]
        between = (faces[edge].T @ touched != 0).sum(axis=0) > 1
        enclosed = np.flatnonzero(between & (2 * sizes < family_sizes))
    if not touching and not len(enclosed):
        raise InputError(f"the boundary of region {name!r} encloses nothing; list its DOFs as `interior`")
    return tuple(np.sort(pieces[:, enclosed].indices).tolist())


def internal_dofs(matrices: Matrices, layout: Layout, dofs: Integers) -> tuple[int, ...]:
    """Those that a program adds inside the elements whose nodes are all among `dofs`."""
    internal = layout.nodes < 0 if layout.mesh is None else ~np.isin(layout.nodes, list(layout.mesh.points))
    beyond = ~internal
    beyond[dofs] = False
    couplings, elements = matrices.couplings, pieces_of(matrices.couplings, np.flatnonzero(internal))
    touches = (couplings[dofs].sum(axis=0) > 0) @ elements > 0
    return tuple(elements[:, np.flatnonzero(touches & (couplings @ beyond @ elements == 0))].indices.tolist())
