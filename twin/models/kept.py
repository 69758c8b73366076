"""What a model file keeps of its baseline, so that it can be extended once the recordings have gone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twin.compute.scientific import sparse
from twin.mechanics.layout import Layout, Mesh
from twin.mechanics.structure import Matrices, Port, Region, Structure
from twin.signals import Floats, Integers

MISSING, LARGEST_COUNT = -32768, 32767


@dataclass(frozen=True)
class KeptPiece:
    """Unbroken samples of the model's channels: value = middle + step * count."""

    counts: Integers
    """(samples, channels), in 16 bits."""
    middle: Floats
    step: Floats
    period: int
    """0 for the first fit, and one more with each extension."""

    @classmethod
    def of(cls, table: Floats, period: int) -> KeptPiece:
        low, high = np.nan_to_num(np.fmin.reduce(table)), np.nan_to_num(np.fmax.reduce(table))
        middle, step = (low + high) / 2, np.where(high > low, (high - low) / 2 / LARGEST_COUNT, 1.0)
        counts = np.nan_to_num(np.rint((table - middle) / step), nan=MISSING)
        return cls(counts.astype(np.int16), middle, step, period)

    @property
    def table(self) -> Floats:
        return np.where(self.counts == MISSING, np.nan, self.middle + self.step * self.counts)


@dataclass(frozen=True)
class _Sparse:
    values: Floats
    rows: Integers
    starts: Integers

    def matrix(self) -> sparse.csc_array:
        return sparse.csc_array((self.values, self.rows, self.starts), shape=(len(self.starts) - 1,) * 2)


@dataclass(frozen=True)
class _Port:
    dofs: Integers
    weights: Floats
    unit: str
    order: int
    base: bool


@dataclass(frozen=True)
class _Region:
    name: str
    boundary: tuple[int, ...]
    interior: tuple[int, ...]


@dataclass(frozen=True)
class KeptStructure:
    """A Structure in a form that can be stored."""

    matrices: tuple[_Sparse, ...]
    damping_ratios: tuple[float, ...]
    numbers: Integers
    labels: Integers | None
    nodes: Integers | None
    points_m: Floats | None
    ports: tuple[dict[str, _Port], ...]
    """The loads, the sensors and the virtual sensors."""
    regions: tuple[_Region, ...]
    shapes: Floats | None

    @classmethod
    def of(cls, structure: Structure) -> KeptStructure:
        held, layout = structure.matrices, structure.layout
        matrices = map(sparse.csc_array, (held.mass, held.damping, held.stiffness))
        ports: Sequence[Mapping[str, Port]] = structure.loads, structure.sensors, structure.virtual
        return cls(
            tuple(_Sparse(each.data, each.indices, each.indptr) for each in matrices),
            tuple(held.damping_ratios),
            layout.numbers,
            layout.labels,
            np.array(list(layout.mesh.points), np.int64) if layout.mesh else None,
            np.array(list(layout.mesh.points.values()), float) if layout.mesh else None,
            tuple({name: _Port(*port) for name, port in each.items()} for each in ports),
            tuple(_Region(*region) for region in structure.regions),
            structure.shapes,
        )

    @property
    def size_bytes(self) -> int:
        matrices = sum(each.values.nbytes + each.rows.nbytes for each in self.matrices)
        return matrices + sum(each.nbytes for each in (self.shapes, self.points_m) if each is not None)

    def structure(self) -> Structure:
        mass, damping, stiffness = (each.matrix() for each in self.matrices)
        loads, sensors, virtual = ({n: Port(**vars(port)) for n, port in each.items()} for each in self.ports)
        mesh = None
        if self.nodes is not None and self.points_m is not None:
            mesh = Mesh(dict(zip(self.nodes.tolist(), map(tuple, self.points_m.tolist()), strict=True)), {})
        return Structure(
            Matrices(mass, damping, stiffness, self.damping_ratios),
            Layout(self.numbers, self.labels, mesh),
            loads,
            sensors,
            virtual,
            tuple(Region(**vars(region)) for region in self.regions),
            self.shapes,
        )


@dataclass(frozen=True)
class KeptBaseline:
    pieces: tuple[KeptPiece, ...]
    from_matrices: bool
    structure: KeptStructure | None
    """None, too, where the matrices are too large to keep."""


@dataclass(frozen=True)
class LeftInFile:
    """Stands for the kept baseline of a loaded model, which judging does not need."""

    path: str
