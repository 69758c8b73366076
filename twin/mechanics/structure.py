"""A linear structure  M x'' + C x' + K x = F,  with its loads, sensors and isolated regions.

Degrees of freedom (DOFs) count from 0 here. Units are SI.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from twin.errors import InputError
from twin.signals import Floats, Integers

QUANTITY_UNITS = {"displacement": "m", "velocity": "m/s", "acceleration": "m/s2"}
MOST_LINKS = 8
"""A region with more couplings than this is described by a chain of this many."""


class Probe(NamedTuple):
    dof: int
    order: int
    """0 for displacement, 1 for velocity, 2 for acceleration."""


class Region(NamedTuple):
    name: str
    boundary: tuple[int, ...]
    interior: tuple[int, ...]

    @property
    def dofs(self) -> Integers:
        return np.array(sorted({*self.boundary, *self.interior}))


@dataclass(frozen=True)
class Matrices:
    mass: sparse.csc_array
    damping: sparse.csc_array
    stiffness: sparse.csc_array

    @property
    def size(self) -> int:
        return int(self.mass.shape[0])

    @property
    def couplings(self) -> sparse.csr_array:
        """Non-zero where two DOFs act on each other."""
        return sparse.csr_array(abs(self.mass) + abs(self.damping) + abs(self.stiffness) > 0)

    def block(self, rows: Integers, columns: Integers) -> "Matrices":
        return Matrices(*(matrix[rows][:, columns] for matrix in (self.mass, self.damping, self.stiffness)))

    def unit_vectors(self, dofs: list[int] | Integers) -> Floats:
        """(DOFs, len(dofs)): a unit force on each."""
        return np.asarray(np.arange(self.size)[:, None] == np.asarray(dofs), float)


@dataclass(frozen=True)
class Structure:
    matrices: Matrices
    loads: Mapping[str, int]
    sensors: Mapping[str, Probe]
    virtual: Mapping[str, Probe]
    regions: tuple[Region, ...]

    @property
    def units(self) -> dict[str, str]:
        by_order = list(QUANTITY_UNITS.values())
        probes = {**self.sensors, **self.virtual}
        return dict.fromkeys(self.loads, "N") | {
            name: by_order[probe.order] for name, probe in probes.items()
        }

    def stretches(self, region: Region) -> Floats:
        """(DOFs, links): the relative displacement across each link of a region."""
        dofs = region.dofs
        if len(dofs) == 1:
            return self.matrices.unit_vectors(dofs)
        graph = self.matrices.block(dofs, dofs).couplings
        pairs = list(zip(*sparse.triu(graph, 1).nonzero(), strict=True))
        if not 0 < len(pairs) <= MOST_LINKS:
            pairs = _chains(graph, np.searchsorted(dofs, region.boundary))
        if not pairs:
            return self.matrices.unit_vectors(list(region.boundary))
        first, second = dofs[np.array(pairs)].T
        return self.matrices.unit_vectors(second) - self.matrices.unit_vectors(first)


def _chains(graph: sparse.csr_array, boundary: Integers) -> list[tuple[int, int]]:
    """Links along the shortest path from each boundary DOF to the next."""
    pairs: list[tuple[int, int]] = []
    for start, end in pairwise(boundary):
        previous = csgraph.breadth_first_order(graph, start)[1]
        path = [end]
        while path[-1] != start:
            path.append(previous[path[-1]] if previous[path[-1]] >= 0 else start)
        links = min(len(path) - 1, max(1, MOST_LINKS // (len(boundary) - 1)))
        pairs += pairwise(path[round(place)] for place in np.linspace(0, len(path) - 1, links + 1))
    return pairs


def enclosed_dofs(matrices: Matrices, name: str, boundary: tuple[int, ...]) -> tuple[int, ...]:
    """The DOFs that a boundary cuts off: the pieces that touch all of it, less the larger side of a ring."""
    couplings = matrices.couplings
    others = np.setdiff1d(np.arange(matrices.size), boundary)
    if len(boundary) < 2 or not len(others):
        return ()
    count, labels = csgraph.connected_components(couplings[others][:, others])
    pieces = [others[labels == label] for label in range(count)]
    enclosed = [piece for piece in pieces if couplings[list(boundary)][:, piece].sum(axis=1).all()]
    if len(enclosed) == count:
        enclosed = sorted(enclosed, key=len)[: max(1, count - 1)]
    touching = sparse.triu(couplings[list(boundary)][:, list(boundary)], 1).nnz
    if touching:
        # Neighbours enclose nothing but the long way round a ring.
        enclosed = [piece for piece in enclosed if 2 * len(piece) < matrices.size]
    elif not enclosed:
        raise InputError(f"the boundary of region {name!r} encloses nothing; list its DOFs as `interior`")
    return tuple(int(dof) for piece in enclosed for dof in piece)
