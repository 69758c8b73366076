"""A matrix on a grid as a network: links between neighbouring nodes, and a leak from each to the ground."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from twin.mechanics.diffusion.program import Layout, Plane

Pair: TypeAlias = tuple[int, int]
FORWARD: list[Pair] = [(0, 1), (1, -1), (1, 0), (1, 1)]
"""A link is kept at the node from which it points in one of these directions."""
_ENDS = {0: (np.s_[:], np.s_[:]), 1: (np.s_[:-1], np.s_[1:]), -1: (np.s_[1:], np.s_[:-1])}


@dataclass(frozen=True)
class Network:
    """One level's matrix, load and approximate solution."""

    links: dict[Pair, Plane]
    leak: Plane
    load: Plane
    solution: Plane

    @classmethod
    def placed(cls, layout: Layout, rows: int, columns: int) -> "Network":
        links = {direction: layout.plane(rows, columns) for direction in FORWARD}
        return cls(links, *(layout.plane(rows, columns) for _ in range(3)))

    def existing(self, memory: Any, direction: Pair) -> Any:
        """A view of the links in one direction that have both ends on the grid."""
        return self.links[direction].grid(memory)[_ENDS[direction[0]][0], _ENDS[direction[1]][0]]

    def ground(self, memory: Any, sides: list[Any]) -> None:
        """Hold these sides at zero: a link to one of their nodes becomes a leak."""
        leak = self.leak.grid(memory)
        for direction in FORWARD:
            links = self.existing(memory, direction)
            for side in sides:
                for rows, columns in zip(_ENDS[direction[0]], _ENDS[direction[1]], strict=True):
                    leak[rows, columns][side] += links[side]
                links[side] = 0
        for side in sides:
            leak[side] = 0
