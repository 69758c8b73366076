"""A tiny language in which multigrid is written once, for Numba, NumPy and torch alike.

All values live in one flat array, the memory. A plane is a grid in it, row after row, with a zero after
each row and zeros before and after the whole. A neighbour is then a fixed distance away, and each step is
one loop over consecutive values. With several lanes, each node holds one value for each of that many
independent problems.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from twin.signals import Integers

ABSENT = -1
_ALIGNMENT = 16


class Kind(IntEnum):
    SUM = 0
    NEGATED = 1
    POSITIVE_PART = 2
    RECIPROCAL = 3
    """Zero where the sum is not positive."""
    SPLIT = 4
    MERGE = 5


@dataclass(frozen=True)
class Plane:
    start: int
    rows: int
    columns: int
    lanes: int

    @property
    def pitch(self) -> int:
        return (self.columns + 1) * self.lanes

    @property
    def size(self) -> int:
        return self.rows * self.pitch

    def shifted(self, rows: int, columns: int) -> "Plane":
        return replace(self, start=self.start + rows * self.pitch + columns * self.lanes)

    def flat(self, memory: Any) -> Any:
        return memory[self.start : self.start + self.size]

    def grid(self, memory: Any) -> Any:
        """A view, (rows, columns, lanes)."""
        return self.flat(memory).reshape(self.rows, -1, self.lanes)[:, :-1]


def zeros(size: int, dtype: Any = np.float32) -> Any:
    """A memory that starts on a cache line."""
    spare = np.zeros(size + _ALIGNMENT, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]


Term = tuple[Plane, Plane | None]
"""A product, or one plane alone."""


class Step(NamedTuple):
    """target = kind(sum of the terms) * scale; or a move between the target and its four colours."""

    kind: Kind
    target: Plane
    terms: list[Term]
    scale: Plane | None = None


@dataclass
class Layout:
    """Hands out the planes of one memory."""

    lanes: int
    size: int = 0

    def plane(self, rows: int, columns: int) -> Plane:
        margin = (columns + 2) * self.lanes
        start = -(-(self.size + margin) // _ALIGNMENT) * _ALIGNMENT
        plane = Plane(start, rows, columns, self.lanes)
        self.size = start + plane.size + margin
        return plane


@dataclass
class Program:
    steps: list[Step] = field(default_factory=list)

    def add(
        self, target: Plane, terms: Sequence[Term], kind: Kind = Kind.SUM, scale: Plane | None = None
    ) -> Plane:
        self.steps.append(Step(kind, target, list(terms), scale))
        return target

    def move(self, kind: Kind, whole: Plane, colours: list[Plane]) -> None:
        """Split a plane by the parity of row and column, or merge it again."""
        self.steps.append(Step(kind, whole, [(colours[0], colours[1]), (colours[2], colours[3])]))

    @cached_property
    def tables(self) -> tuple[Integers, Integers]:
        """The steps and their terms as numbers, for the compiled interpreter."""
        steps, terms = [], list[tuple[int, int]]()
        for kind, target, given, scale in self.steps:
            products = [(left.start, right.start) for left, right in given if right]
            alone = [(left.start, 0) for left, right in given if not right]
            ends = len(terms), len(terms) + len(products), len(terms) + len(given)
            source = given[0][0]
            sizes = source.rows, source.pitch, target.pitch, target.lanes
            steps.append((kind, target.start, scale.start if scale else ABSENT, *ends, *sizes))
            terms += products + alone
        return np.array(steps, np.int64), np.array(terms, np.uint64)
