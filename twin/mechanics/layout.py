"""Which node and direction each degree of freedom (DOF) is, and where the nodes are."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.errors import InputError
from twin.signals import Floats, Integers, Mask

DIRECTIONS = ("x", "y", "z", "rx", "ry", "rz")
_SPELLINGS = {
    spelling: number
    for axis, letter in enumerate("xyz", 1)
    for number, prefixes in ((axis, ("", "u", "t")), (axis + 3, ("r", "ur", "rot")))
    for spelling in (str(number), *(prefix + end for prefix in prefixes for end in (letter, str(axis))))
}
_KEYS_PER_NODE = 64


def direction_of(spelling: str | int) -> tuple[int, float]:
    """The number from 1 to 6, and the sign, of a direction such as `-Z`, `x+`, `UR2` or 3."""
    text = str(spelling).replace(" ", "").replace("\N{MINUS SIGN}", "-").lower()
    if text.strip("+-") not in _SPELLINGS or len(text) > len(text.strip("+-")) + 1:
        raise InputError(f"{spelling!r} is no direction; write one of {', '.join(DIRECTIONS)}, or 1 to 6")
    return _SPELLINGS[text.strip("+-")], -1.0 if "-" in text else 1.0


def keys_of(labels: Integers) -> Integers:
    """One number for each (node, direction), in their order."""
    if ((labels[:, 1] < 0) | (labels[:, 1] >= _KEYS_PER_NODE)).any():
        raise InputError(f"a direction's number must be from 0 to {_KEYS_PER_NODE - 1}")
    return labels[:, 0] * _KEYS_PER_NODE + labels[:, 1]


def labels_of(keys: Integers) -> Integers:
    return np.column_stack(np.divmod(keys, _KEYS_PER_NODE))


class Mesh(NamedTuple):
    points: dict[int, tuple[float, float, float]]
    sets: dict[str, list[int]]
    """Nodes, by the set's name in lower case."""


@dataclass(frozen=True)
class Layout:
    numbers: Integers
    """Each DOF's row in the user's matrices, from 1. Those held by supports are absent."""
    labels: Integers | None = None
    """(DOFs, 2): node and direction."""
    mesh: Mesh | None = None
    """In m."""

    def __len__(self) -> int:
        return len(self.numbers)

    def only(self, kept: Mask) -> "Layout":
        return Layout(self.numbers[kept], None if self.labels is None else self.labels[kept], self.mesh)

    @property
    def nodes(self) -> Integers:
        if self.labels is None:
            raise InputError("these matrices do not say which node a row is; list the rows' nodes as `nodes`")
        return self.labels[:, 0]

    @cached_property
    def directions(self) -> Integers:
        """Without labels, all DOFs count as one translation."""
        return np.ones(len(self), int) if self.labels is None else self.labels[:, 1]

    @property
    def rotations(self) -> Mask:
        return np.asarray((self.directions > 3) & (self.directions < 7))

    def name(self, dof: int) -> str:
        if self.labels is None or not 1 <= self.directions[dof] <= 6:
            return str(self.numbers[dof])
        return f"{self.nodes[dof]}.{DIRECTIONS[self.directions[dof] - 1]}"

    def members(self, places: list[int | str]) -> list[int]:
        """The nodes, with those of each named set."""
        sets = self.mesh.sets if self.mesh else {}
        if unknown := [place for place in places if isinstance(place, str) and place.lower() not in sets]:
            raise InputError(f"the `mesh` has no node set {unknown[0]!r}; it has {', '.join(sets) or 'none'}")
        return [node for each in places for node in (sets[each.lower()] if isinstance(each, str) else [each])]

    def point_m(self, node: int) -> Floats:
        if self.mesh is None or node not in self.mesh.points:
            raise InputError(f"no `mesh` says where node {node} is")
        return np.array(self.mesh.points[node])

    def rigid_motions(self, dofs: Integers) -> Floats:
        """(dofs, 6): unit translations and rotations. An element's internal DOFs take no part in them."""
        assert self.mesh is not None
        points_m = np.array([self.mesh.points.get(node, (np.nan,) * 3) for node in self.nodes[dofs].tolist()])
        placed = ~np.isnan(points_m[:, 0])
        axes = np.asarray((self.directions[dofs, None] == np.arange(1, 7)) & placed[:, None], float)
        arms_m = np.nan_to_num(points_m - points_m[placed].sum(axis=0) / max(1, placed.sum()))
        return np.hstack([axes[:, :3], axes[:, 3:] + np.cross(arms_m, axes[:, :3])])
