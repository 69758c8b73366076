"""A region's links: the few ways in which it deforms, on each of which the twin learns a force.

In a lumped model they are its springs. A region of many DOFs has a stiffness of its own, R, and its links are
the patterns p for which  R = sum p p^T  holds best over the modes that move.
"""

import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from twin.compute.scientific import csgraph, linalg, sparse
from twin.errors import DataWarning, InputError
from twin.mechanics.regions import pieces_of
from twin.mechanics.structure import Region, Structure
from twin.signals import Floats, Integers

MOST_LINKS = 8
"""A lumped region with more couplings than this is described by a chain of this many."""
MOST_PRINCIPAL_LINKS, ENERGY_SHARE = 4, 0.99
MOST_MISFIT = 1e-3
"""Of the forces in a DOF's equation: what a rigid motion may leave unbalanced, if the mesh is the model's."""

_Forces = Callable[[Floats], Floats]
"""R times a motion of the region's DOFs."""


def stretches(structure: Structure, region: Region, motions: Floats) -> Floats:
    """(rows of the matrices, links): each link's stretch, given the motions that matter as columns."""
    dofs, matrices, layout = region.dofs, structure.matrices, structure.layout
    if structure.shapes is not None:
        local = structure.shapes[dofs]
        return local.T @ _principal(_departure(structure, dofs), local @ motions, region.name)
    if (pairs := _springs(structure, region)) is None:
        if not layout.mesh and len(structure.regions) > 1 and not layout.rotations[dofs].any():
            warnings.warn(
                f"without a `mesh`, region {region.name!r} is taken for a set of springs; "
                "if it is a solid or a beam, an alarm may name the wrong region",
                DataWarning,
                stacklevel=2,
            )
        links = _principal(_stiffness(structure, region), motions[dofs], region.name)
        patterns = np.zeros((matrices.size, links.shape[1]))
        patterns[dofs] = links
        return patterns
    if not pairs:
        return matrices.unit_vectors(list(region.boundary))
    first, second = dofs[np.array(pairs)].T
    return matrices.unit_vectors(second) - matrices.unit_vectors(first)


def link_stiffness_n_per_m(structure: Structure, region: Region, patterns: Floats, motions: Floats) -> Floats:
    """Of each link that `stretches` gave; 0 where the matrices do not tell it from what surrounds it."""
    if structure.shapes is not None:
        return np.zeros(patterns.shape[1])
    if (pairs := _springs(structure, region)) is None:
        local = motions[region.dofs]
        energy = np.sum(local * _stiffness(structure, region)(local))
        return np.full(patterns.shape[1], energy / np.sum((patterns.T @ motions) ** 2))
    couplings = [structure.matrices.stiffness[region.dofs[a], region.dofs[b]] for a, b in pairs]
    return np.abs(couplings) if pairs else np.zeros(patterns.shape[1])


def _stiffness(structure: Structure, region: Region) -> _Forces:
    if structure.layout.mesh:
        return _own_stiffness(structure, region)
    return _spring_stiffness(structure, region.dofs)


def _springs(structure: Structure, region: Region) -> list[tuple[int, int]] | None:
    """The pairs of a lumped region's DOFs that links join; None for any other region."""
    dofs = region.dofs
    graph, directions = structure.matrices.couplings[dofs][:, dofs], structure.layout.directions[dofs]
    first, second = sparse.triu(graph, 1).nonzero()
    if len(set(directions)) > 1 or (structure.layout.mesh and len(dofs) > 2):
        return None
    if len(dofs) == 1 or 0 < len(first) <= MOST_LINKS:
        return list(zip(first, second, strict=True))
    if len(region.boundary) > 2 and len(first):
        return None
    pairs: list[tuple[int, int]] = []
    for start, end in pairwise(np.searchsorted(dofs, region.boundary)):
        previous, path = csgraph.breadth_first_order(graph, start)[1], [end]
        while path[-1] != start:
            path.append(previous[path[-1]] if previous[path[-1]] >= 0 else start)
        places = np.linspace(0, len(path) - 1, min(len(path), MOST_LINKS + 1))
        pairs += pairwise(path[round(place)] for place in places)
    return pairs


def _principal(forces: _Forces, motions: Floats, name: str) -> Floats:
    pushes = forces(motions)
    energies, mixing = (
        part[..., ::-1] for part in np.linalg.eigh((motions.T @ pushes + pushes.T @ motions) / 2)
    )
    if not energies[0] > 0:
        raise InputError(f"no mode deforms region {name!r}; name the nodes on both sides of the joint")
    held = np.cumsum(np.maximum(energies, 0))
    count = min(MOST_PRINCIPAL_LINKS, 1 + int(np.searchsorted(held, ENERGY_SHARE * held[-1])))
    patterns = pushes @ mixing[:, :count] / np.sqrt(energies[:count])
    return np.asarray(patterns / np.abs(patterns).max())


def _own_stiffness(structure: Structure, region: Region) -> _Forces:
    """The region's block of K, less what the elements around it add to it.

    A rigid motion strains none of those elements, so their couplings to the next nodes give away their share.
    That is exact for beams, and for a solid whose cut faces stay plane.
    """
    matrices, layout, dofs = structure.matrices, structure.layout, region.dofs
    rows, couplings = matrices.stiffness[:, dofs].T.tocsr(), matrices.couplings
    ring = np.setdiff1d(couplings[dofs].indices, dofs)
    near = np.union1d(couplings[ring].indices, dofs)
    rigid, around = layout.rigid_motions(near), matrices.stiffness[:, ring][near].T
    sizes = abs(around) @ np.abs(rigid)
    misfit = (np.abs(around @ rigid) / (sizes + 1e-9 * sizes.max(initial=0) + 1e-300)).max(axis=1)
    if len(ring) and np.quantile(misfit, 0.4) > MOST_MISFIT:
        raise InputError(
            f"around region {region.name!r} the `mesh` does not fit the matrices; check its node numbers and "
            "`units`, or leave it out"
        )
    inside, shares = rigid[np.searchsorted(near, dofs)], []
    for face in _faces(structure, ring):
        pushes = -(rows[:, face] @ rigid[np.searchsorted(near, face)])
        work = inside.T @ pushes
        scale = np.outer(*[1 / np.sqrt(np.abs(np.diag(work)) + 1e-300)] * 2)
        shares.append((pushes, scale * linalg.pinvh(scale * (work + work.T) / 2, rtol=1e-9)))
    return lambda x: np.asarray(
        rows[:, dofs] @ x - sum(pushes @ (yields @ (pushes.T @ x)) for pushes, yields in shares)
    )


def _faces(structure: Structure, ring: Integers) -> list[Integers]:
    """The parts of the ring that do not touch each other. A node's DOFs stay together."""
    node = np.unique(structure.layout.nodes, return_inverse=True)[1]
    owners = sparse.csr_array((np.ones(len(ring)), (ring, node[ring])), (len(node), len(node)))
    faces = pieces_of(owners.T @ structure.matrices.couplings @ owners, np.unique(node[ring]))
    return [ring[np.isin(node[ring], face)] for face in np.split(faces.indices, faces.indptr[1:-1])]


def _spring_stiffness(structure: Structure, dofs: Integers) -> _Forces:
    """Each coupling between like directions as a spring.

    Such springs resist a rigid turn. So where there are rotations, those alone measure the bending.
    """
    block, layout = sparse.coo_array(structure.matrices.stiffness[:, dofs][dofs]), structure.layout
    directions, turning = layout.directions[dofs], layout.rotations[dofs]
    bending = ~turning & (abs(block) @ turning > 0)
    alike = (directions[block.row] == directions[block.col]) & (block.row != block.col) & ~bending[block.row]
    springs = sparse.csr_array((np.abs(block.data) * alike, block.coords), block.shape)
    # One node alone is held to the ground.
    own = csgraph.laplacian(springs) if alike.any() else sparse.diags_array(block.diagonal() * ~bending)
    return lambda x: np.asarray(own @ x)


def _departure(structure: Structure, dofs: Integers) -> _Forces:
    """With no stiffness to go by: how far the nodes are from moving as one body."""
    layout = structure.layout
    together = np.asarray(layout.directions[dofs, None] == np.arange(1, 7), float)
    for rigid in ([layout.rigid_motions(dofs)] if layout.mesh else []) + [together]:
        if (basis := linalg.orth(rigid, 1e-6)).shape[1] < len(dofs):
            return lambda x: x - basis @ (basis.T @ x)
    return lambda x: x
