"""A linear structure  M x'' + C x' + K x = F,  with its loads, sensors and isolated regions.

Degrees of freedom (DOFs) count from 0 here. Units are SI.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.compute.scientific import sparse
from twin.mechanics.layout import Layout
from twin.signals import Floats, Integers


class Port(NamedTuple):
    """A channel, as weights on DOFs: a load's force per unit, or a sensor's reading per displacement."""

    dofs: Integers
    weights: Floats
    unit: str
    order: int = 0
    """How often a sensor differentiates: 0 for displacement or strain, 1 for velocity, 2 for acceleration."""
    base: bool = False
    """A load that is the supports' acceleration. The weights then move the structure along with them."""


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
    damping_ratios: tuple[float, ...] = ()
    """Of the elastic modes in turn, beside `damping`. The last holds for all higher ones."""

    @property
    def size(self) -> int:
        return int(self.mass.shape[0])

    @cached_property
    def couplings(self) -> sparse.csr_array:
        """Non-zero where two DOFs act on each other."""
        return sparse.csr_array((self.mass != 0) + (self.damping != 0) + (self.stiffness != 0))

    def block(self, rows: Integers, columns: Integers) -> Matrices:
        mass, damping, stiffness = (
            each[:, columns][rows] for each in (self.mass, self.damping, self.stiffness)
        )
        return Matrices(mass, damping, stiffness, self.damping_ratios)

    def unit_vectors(self, dofs: list[int] | Integers) -> Floats:
        """(DOFs, len(dofs)): a unit force on each."""
        return np.asarray(np.arange(self.size)[:, None] == np.asarray(dofs), float)


@dataclass(frozen=True)
class Structure:
    matrices: Matrices
    layout: Layout
    loads: Mapping[str, Port]
    """Those that are measured."""
    sensors: Mapping[str, Port]
    virtual: Mapping[str, Port]
    regions: tuple[Region, ...]
    shapes: Floats | None = None
    """(DOFs, modes), for a structure known only by its modes. The matrices are then the modes' own."""

    @property
    def units(self) -> dict[str, str]:
        return {name: port.unit for name, port in {**self.loads, **self.sensors, **self.virtual}.items()}

    def _spread(self, ports: Iterable[Port]) -> Floats:
        columns = [np.bincount(port.dofs, port.weights, len(self.layout)) for port in ports]
        return np.array(columns, float).reshape(len(columns), len(self.layout)).T

    def patterns(self, ports: Iterable[Port]) -> Floats:
        """(rows of the matrices, ports)"""
        return self._spread(ports) if self.shapes is None else self.shapes.T @ self._spread(ports)

    def load_patterns(self) -> Floats:
        """(rows of the matrices, loads). Under a moving base, x is the motion relative to it."""
        patterns = self.patterns(self.loads.values())
        for column, load in enumerate(self.loads.values()):
            if load.base:
                along = self._spread([load])[:, 0]
                along = along if self.shapes is None else np.linalg.lstsq(self.shapes, along, rcond=1e-2)[0]
                patterns[:, column] = -(self.matrices.mass @ along)
        return patterns

    def carried(self, probes: Iterable[Port]) -> Floats:
        """(probes, loads): what an accelerometer reads of the base's own acceleration."""
        probes, loads = list(probes), self.loads.values()
        felt = np.outer([probe.order == 2 for probe in probes], [load.base for load in loads])
        return np.asarray(self._spread(probes).T @ self._spread(loads) * felt)
