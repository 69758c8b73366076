"""Reads `structure.toml`, and places its loads, sensors and regions on the model that it names."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from twin.errors import InputError
from twin.mechanics.layout import DIRECTIONS
from twin.mechanics.model_files import Model, read_model
from twin.mechanics.regions import enclosed_dofs, internal_dofs
from twin.mechanics.structure import Port, Region, Structure
from twin.mechanics.structure_schema import Load, Place, RegionTable, Sensor, StructureFile
from twin.signals import Floats, Integers
from twin.toml_file import read_toml

_ORDERS = {"displacement": (0, ""), "velocity": (1, "/s"), "acceleration": (2, "/s2")}
_Entry = TypeVar("_Entry")
_Placed = TypeVar("_Placed")


def read_structure(path: Path) -> Structure:
    file = read_toml(path, StructureFile)
    try:
        model = read_model(file, path.parent)
        loads = _each(_load, model, {name: load for name, load in file.loads.items() if load.measured})
        sensors, virtual = (_each(_sensor, model, table) for table in (file.sensors, file.virtual))
        regions = _each(_region, model, {entry.name: entry for entry in file.regions})
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: {error}") from None
    return Structure(
        model.matrices, model.layout, loads, sensors, virtual, (*regions.values(),), model.shapes
    )


def _each(
    place: Callable[[Model, _Entry], _Placed], model: Model, table: Mapping[str, _Entry]
) -> dict[str, _Placed]:
    placed = {}
    for name, entry in table.items():
        try:
            placed[name.strip()] = place(model, entry)
        except InputError as error:
            raise InputError(f"{name!r}: {error}") from None
    return placed


def _numbered(model: Model, numbers: list[int]) -> Integers:
    """Those of the DOFs that can move."""
    if model.shapes is not None:
        raise InputError("mode shapes have no DOF numbers; name nodes")
    if absent := [number for number in numbers if not 1 <= number <= len(model.whole)]:
        raise InputError(f"there is no DOF {absent[0]}: the matrices have DOFs 1 to {len(model.whole)}")
    return np.flatnonzero(np.isin(model.layout.numbers, numbers))


def _of_nodes(model: Model, nodes: list[int]) -> Integers:
    """Their DOFs. A node may have none, for being held."""
    layout = model.layout
    placed = layout.mesh.points if layout.mesh else {}
    if absent := [node for node in np.setdiff1d(nodes, model.whole.nodes).tolist() if node not in placed]:
        raise InputError(f"the model has no node {absent[0]}, or a support holds it")
    return np.flatnonzero(np.isin(layout.nodes, nodes))


def _along(model: Model, node: int, vector: Floats) -> tuple[Integers, Floats]:
    """`vector` has a weight for each of the six directions."""
    dofs = _of_nodes(model, [node])
    dofs = dofs[np.isin(model.layout.directions[dofs], 1 + np.flatnonzero(vector))]
    return dofs, vector[model.layout.directions[dofs] - 1]


def _axis(direction: tuple[int, float] | None) -> Floats:
    if direction is None:
        raise InputError("it needs a `direction`")
    return np.asarray(direction[1] * np.eye(6)[direction[0] - 1])


def _at(model: Model, place: Place) -> tuple[Integers, Floats]:
    if place.node is None:
        dofs = _numbered(model, [place.dof or 0])
        if place.direction:
            raise InputError("a `direction` goes with a `node`, not with a `dof`")
        if not len(dofs):
            raise InputError(f"DOF {place.dof} cannot move")
        return dofs, np.ones(1)
    dofs, weights = _along(model, place.node, axis := _axis(place.direction))
    if not len(dofs):
        others = ", ".join(map(model.layout.name, _of_nodes(model, [place.node]))) or "none"
        letter = DIRECTIONS[np.flatnonzero(axis)[0]]
        raise InputError(f"node {place.node} does not move in {letter}; its free DOFs are {others}")
    return dofs, weights


def _load(model: Model, entry: Load) -> Port:
    layout = model.layout
    if entry.base is None:
        dofs, weights = _at(model, entry)
        return Port(dofs, weights, "N m" if layout.rotations[dofs].all() else "N")
    direction, sign = entry.base
    dofs = np.flatnonzero(layout.directions == direction if layout.labels is not None else layout.numbers)
    if direction > 3 or not len(dofs):
        raise InputError("a `base` moves along x, y or z, in a direction that the model has")
    return Port(dofs, np.full(len(dofs), sign), "m/s2", base=True)


def _across(model: Model, entry: Sensor, first: int, second: int) -> list[tuple[Integers, Floats]]:
    """The second node's motion less the first's; for a strain, over the distance between them."""
    strain = entry.quantity == "strain"
    if entry.direction and (entry.length_m or not strain):
        vector = _axis(entry.direction) / (entry.length_m or 1 if strain else 1)
    elif model.layout.mesh is None:
        raise InputError("without a `mesh`, it needs a `direction`" + " and `length_m`" * strain)
    else:
        span_m = np.pad(model.layout.point_m(second) - model.layout.point_m(first), (0, 3))
        if entry.direction:
            span_m *= np.abs(_axis(entry.direction))
        if not span_m.any():
            raise InputError(f"nodes {first} and {second} are no distance apart")
        vector = span_m / np.linalg.norm(span_m) ** (1 + strain)
    return [_along(model, first, -vector), _along(model, second, vector)]


def _sensor(model: Model, entry: Sensor) -> Port:
    if entry.between:
        parts = _across(model, entry, *entry.between)
    elif entry.weights:
        parts = []
        for term in entry.weights:
            place = {"dof": term[0]} if len(term) == 2 else {"node": term[0], "direction": term[1]}
            dofs, signs = _at(model, Place.model_construct(None, **place))
            parts.append((dofs, signs * term[-1]))
    else:
        parts = [_at(model, entry)]
    dofs, weights = map(np.concatenate, zip(*parts, strict=True))
    if not np.bincount(dofs, weights).any():
        raise InputError("no motion of the model shows in it")
    if entry.quantity == "strain":
        return Port(dofs, 1e6 * weights, "um/m")
    order, per_time = _ORDERS[entry.quantity]
    turning = not entry.weights and model.layout.rotations[dofs].all()
    return Port(dofs, weights, ("rad" if turning else "m") + per_time, order)


def _region(model: Model, entry: RegionTable) -> Region:
    nodes = entry.nodes or entry.boundary_nodes
    dofs = _of_nodes(model, model.layout.members(nodes)) if nodes else _numbered(model, entry.boundary or [])
    if not len(dofs):
        raise InputError("none of its DOFs can move")
    boundary = tuple(dofs.tolist())
    if entry.interior is not None:
        return Region(entry.name, boundary, tuple(_numbered(model, entry.interior).tolist()))
    if model.shapes is not None:
        return Region(entry.name, boundary, ())
    if entry.nodes:
        return Region(entry.name, boundary, internal_dofs(model.matrices, model.layout, dofs))
    return Region(entry.name, boundary, enclosed_dofs(model.matrices, entry.name, boundary))
