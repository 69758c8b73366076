"""Reads `structure.toml` and the matrices that it names."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field
from scipy import sparse
from scipy.io import mmread

from twin.errors import InputError
from twin.mechanics.structure import QUANTITY_UNITS, Matrices, Probe, Region, Structure, enclosed_dofs
from twin.toml_file import Table, read_toml

MOST_DOFS = 2_000_000
_Quantity = Annotated[
    Literal["displacement", "velocity", "acceleration"],
    BeforeValidator(lambda text: str(text).strip().lower()),
]


class _Load(Table):
    dof: int


class _Sensor(_Load):
    quantity: _Quantity


class _Region(Table):
    name: str
    boundary: list[int] = Field(min_length=1)
    interior: list[int] | None = None


class _File(Table):
    mass: str
    stiffness: str
    damping: str | None = None
    loads: dict[str, _Load] = Field(min_length=1)
    sensors: dict[str, _Sensor] = Field(min_length=1)
    virtual: dict[str, _Sensor] = Field(default={})
    regions: list[_Region] = Field(default=[])


def read_structure(path: Path) -> Structure:
    file = read_toml(path, _File)
    try:
        return _assemble(file, path.parent)
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: {error}") from None


def _assemble(file: _File, folder: Path) -> Structure:
    mass, stiffness = _read_matrix(folder / file.mass), _read_matrix(folder / file.stiffness)
    damping = _read_matrix(folder / file.damping) if file.damping else sparse.csc_array(mass.shape)
    if not mass.shape == damping.shape == stiffness.shape:
        sizes = f"mass {mass.shape[0]}, damping {damping.shape[0]}, stiffness {stiffness.shape[0]}"
        raise InputError(f"the matrices differ in size: {sizes}")
    for name, matrix in (("mass", mass), ("stiffness", stiffness)):
        if matrix.diagonal().min() < 0 or not matrix.diagonal().any():
            raise InputError(f"the {name} matrix needs a positive diagonal")
    matrices = Matrices(mass, damping, stiffness)

    def index(dof: int, owner: str) -> int:
        if not 1 <= dof <= matrices.size:
            raise InputError(f"{owner!r} names DOF {dof}, but the matrices have DOFs 1 to {matrices.size}")
        return dof - 1

    def probes(table: dict[str, _Sensor]) -> dict[str, Probe]:
        orders = list(QUANTITY_UNITS)
        return {
            name: Probe(index(entry.dof, name), orders.index(entry.quantity)) for name, entry in table.items()
        }

    def region(entry: _Region) -> Region:
        boundary = tuple(sorted({index(dof, entry.name) for dof in entry.boundary}))
        if entry.interior is None:
            return Region(entry.name, boundary, enclosed_dofs(matrices, entry.name, boundary))
        return Region(entry.name, boundary, tuple(index(dof, entry.name) for dof in entry.interior))

    for names in ([*file.loads, *file.sensors, *file.virtual], [entry.name for entry in file.regions]):
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise InputError(f"the name {repeated[0]!r} is used twice")
    loads = {name: index(entry.dof, name) for name, entry in file.loads.items()}
    return Structure(
        matrices, loads, probes(file.sensors), probes(file.virtual), tuple(map(region, file.regions))
    )


def _read_matrix(path: Path) -> sparse.csc_array:
    if not path.is_file():
        raise InputError(f"there is no matrix file {path}")
    try:
        entries = sparse.coo_array(mmread(path))
    except (ValueError, OverflowError, MemoryError) as error:
        raise InputError(f"{path.name} cannot be read as Matrix Market: {error}") from None
    rows, columns = entries.shape
    if rows != columns or not 0 < rows <= MOST_DOFS:
        raise InputError(
            f"{path.name} is {rows} x {columns}; it must be square, with 1 to {MOST_DOFS:,} DOFs"
        )
    if np.iscomplexobj(entries.data) or not np.isfinite(entries.data).all():
        raise InputError(f"{path.name} holds values that are not finite real numbers")
    matrix = sparse.csc_array(entries, dtype=float)
    if abs(matrix - matrix.T).max() > 1e-6 * abs(matrix).max():
        raise InputError(
            f"{path.name} is not symmetric; a file with one triangle must say `symmetric` in line 1"
        )
    return matrix
