"""Gathers the files that `structure.toml` names into one model in SI units, without its held DOFs."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from twin.errors import InputError
from twin.mechanics.layout import Layout, Mesh, keys_of, labels_of
from twin.mechanics.matrices.entries import Entries, require_size
from twin.mechanics.matrices.files import read_matrix, reading
from twin.mechanics.matrices.meshes import read_mesh
from twin.mechanics.matrices.node_lists import labels_for, read_labels
from twin.mechanics.matrices.universal import read_shapes, read_universal_mesh
from twin.mechanics.structure import Matrices
from twin.mechanics.structure_schema import UNIT_SYSTEMS, Source, StructureFile
from twin.signals import Floats, Integers, Mask

HELD_STIFFNESS = 1e35
"""Abaqus marks a boundary condition with 1e36 on the diagonal."""
_INITIALS = {"mass": "m", "damping": "b", "stiffness": "k"}


class Model(NamedTuple):
    matrices: Matrices
    layout: Layout
    whole: Layout
    """With the held DOFs too."""
    shapes: Floats | None = None


def _read(source: Source, folder: Path, role: str) -> Entries:
    path = folder / str(source.file)
    entries = read_matrix(path, source.name, _INITIALS[role])
    matrix = sparse.csr_array(entries.matrix)
    with reading(path):
        require_size(matrix.shape[0], matrix.shape[1], matrix.nnz)
    if not 0 < matrix.shape[0] == matrix.shape[1]:
        raise InputError(f"{path.name} is {matrix.shape[0]} x {matrix.shape[1]}; it must be square")
    if np.iscomplexobj(matrix.data) or not np.isfinite(matrix.data).all():
        raise InputError(f"{path.name} holds values that are not finite real numbers")
    if abs(matrix - matrix.T).max() > 1e-6 * np.abs(matrix.data[matrix.data < HELD_STIFFNESS]).max(initial=0):
        raise InputError(
            f"{path.name} is not symmetric; a file with one triangle must say `symmetric` in its header"
        )
    diagonal = matrix.diagonal()
    if role != "damping" and (diagonal.min() < -1e-12 * np.median(np.abs(diagonal)) or not diagonal.any()):
        raise InputError(f"the {role} matrix needs a positive diagonal")
    return entries


def _aligned(parts: dict[str, Entries]) -> tuple[dict[str, sparse.csc_array], Integers | None]:
    """Files that state no size leave out the DOFs in which they are zero."""
    sizes = {role: part.matrix.shape[0] for role, part in parts.items()}
    keys = {role: keys_of(part.labels) for role, part in parts.items() if part.labels is not None}
    if 0 < len(keys) < len(parts):
        raise InputError(
            f"the {next(iter(keys))} matrix names its nodes and another does not; export them alike"
        )
    known = np.unique(np.concatenate(list(keys.values()))) if keys else np.arange(max(sizes.values()))
    if any(part.sized and sizes[role] != len(known) for role, part in parts.items()) or (
        not keys and sizes["stiffness"] < len(known)
    ):
        listed = ", ".join(f"{role} {size}" for role, size in sizes.items())
        raise InputError(f"the matrices differ in size: {listed}")
    matrices = {"damping": sparse.csc_array((len(known),) * 2)}
    for role, (matrix, *_) in parts.items():
        places = (
            np.searchsorted(known, keys[role]).astype(np.int32)[np.array(matrix.coords)]
            if keys
            else matrix.coords
        )
        matrices[role] = sparse.csc_array((matrix.data, tuple(places)), (len(known),) * 2, dtype=float)
    return matrices, labels_of(known) if keys else None


def _listed_labels(file: StructureFile, folder: Path, mesh: Mesh | None, size: int) -> Integers | None:
    assert file.stiffness is not None
    stiffness = folder / str(file.stiffness.file)
    beside = stiffness.with_suffix(".DOF" if stiffness.suffix.isupper() else ".dof")
    if isinstance(file.nodes, list):
        labels = labels_for(file.nodes, file.directions, size)
    elif file.nodes or (stiffness.suffix.lower() == ".sti" and beside.is_file()):
        with reading(path := folder / file.nodes if file.nodes else beside):
            labels = read_labels(path, file.directions, size)
    elif mesh:
        labels = labels_for(sorted(mesh.points), file.directions, size)
    else:
        return None
    if len(labels) != size:
        raise InputError(f"the list of nodes gives {len(labels)} DOFs, but the matrices have {size}")
    return labels


def _held(file: StructureFile, layout: Layout) -> Mask:
    held = np.zeros(len(layout), bool)
    for support in file.supports:
        wanted = support.dofs if support.nodes is None else layout.members(support.nodes)
        known = layout.numbers if support.nodes is None else layout.nodes
        if len(absent := np.setdiff1d(wanted or [], known)):
            kind = "DOF" if support.nodes is None else "node"
            raise InputError(f"a support names {kind} {absent[0]}, which the matrices do not have")
        held |= np.isin(known, wanted or []) & np.isin(layout.directions, support.directions or range(1, 7))
    return held


def _damped(file: StructureFile, matrices: Matrices) -> Matrices:
    mass, damping, stiffness = matrices.mass, matrices.damping, matrices.stiffness
    if file.damping and file.damping.rayleigh:
        alpha_per_s, beta_s = file.damping.rayleigh
        damping = alpha_per_s * mass + beta_s * stiffness
    ratios = file.damping.ratio if file.damping else None
    return Matrices(mass, 0 * mass if ratios else damping, stiffness, tuple(ratios or ()))


def _in_metres(mesh: Mesh, length_m: float) -> Mesh:
    points = {node: (x * length_m, y * length_m, z * length_m) for node, (x, y, z) in mesh.points.items()}
    return Mesh(points, mesh.sets)


def _from_modes(file: StructureFile, path: Path, mesh: Mesh | None) -> Model:
    length_m, mass_kg, _ = UNIT_SYSTEMS[file.units]
    if file.damping and file.damping.file:
        raise InputError("with `modes`, the damping is a `ratio` or `rayleigh`, not a matrix")
    with reading(path):
        frequencies_hz, ratios, labels, shapes = read_shapes(path)
        mesh = mesh or _in_metres(read_universal_mesh(path), length_m)
    layout = Layout(1 + np.arange(len(labels)), labels, mesh if mesh.points else None)
    omega = 2 * np.pi * frequencies_hz
    modal = (sparse.diags_array(each, format="csc") for each in (omega**0, 2 * ratios * omega, omega**2))
    shapes = shapes / np.sqrt(mass_kg) / np.where(layout.rotations, length_m, 1)[:, None]
    return Model(_damped(file, Matrices(*modal)), layout, layout, shapes)


def read_model(file: StructureFile, folder: Path) -> Model:
    length_m, mass_kg, time_s = UNIT_SYSTEMS[file.units]
    mesh = _in_metres(read_mesh(folder / file.mesh), length_m) if file.mesh else None
    if file.modes:
        return _from_modes(file, folder / file.modes, mesh)
    sources = {role: source for role in _INITIALS if (source := getattr(file, role)) and source.file}
    parts, labels = _aligned({role: _read(source, folder, role) for role, source in sources.items()})
    size = parts["mass"].shape[0]
    labels = _listed_labels(file, folder, mesh, size) if labels is None else labels
    if labels is not None and len(np.unique(keys_of(labels))) < size:
        raise InputError("the list of nodes names a node's direction twice")
    layout = Layout(1 + np.arange(size), labels, mesh)
    stiffness = parts["stiffness"].diagonal()
    free = ~_held(file, layout) & (stiffness < HELD_STIFFNESS) & (stiffness + parts["mass"].diagonal() > 0)
    if not parts["mass"].diagonal()[free].any():
        raise InputError("the supports hold every DOF that has mass")
    to_si = sparse.diags_array(np.where(layout.rotations, length_m, 1.0), format="csc")[
        :, np.flatnonzero(free)
    ]
    mass, damping, stiffness = (
        sparse.csc_array(to_si.T @ parts.pop(role) @ to_si * (mass_kg / time_s**power))
        for power, role in enumerate(_INITIALS)
    )
    return Model(_damped(file, Matrices(mass, damping, stiffness)), layout.only(free), layout)
