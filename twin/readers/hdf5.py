"""HDF5, which MAT 7.3 is too."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import h5py
import numpy as np

from twin.errors import InputError
from twin.readers.stored import stored_tables
from twin.readers.table import MAX_CHANNELS, Request, Table, refusing, warn_left_out
from twin.readers.variables import FEWEST_SAMPLES, Place, Variables

MATLAB_NUMBERS = ("double", "single", "int", "uint", "logical")
DEEPEST_GROUP = 8


def read_tables(request: Request, format_name: str = "HDF5", mark: str = "/") -> list[Iterable[Table]]:
    variables = Variables()
    with refusing(format_name):
        root = request.open_files.enter_context(h5py.File(request.path, "r", locking=False))
        _visit(root, (), variables, {root.id})
        return stored_tables(variables.stored(mark, request.conditions), request, format_name)


def _attributes(item: Any) -> dict[str, Any]:
    found = {}
    for name in item.attrs:
        with suppress(OSError, TypeError):  # a type that NumPy lacks
            found[name] = item.attrs[name]
    return found


def _visit(group: Any, place: Place, variables: Variables, seen: set[Any]) -> None:
    if "pandas_type" in group.attrs:
        raise InputError("it is a pandas HDFStore, whose column names are pickled; save it with to_parquet")
    variables.describe(place, _attributes(group))
    for name in group:
        # Links and external storage would read other files than the one asked for.
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue
        item = group[name]
        if item.id in seen:
            continue
        seen.add(item.id)
        if len(seen) > 10 * MAX_CHANNELS:
            raise InputError(f"it has more than {10 * MAX_CHANNELS:,} groups and arrays, which is the limit")
        matlab_class = _class_of(item)
        if isinstance(item, h5py.Group):
            if matlab_class in ("", "struct") and len(place) < DEEPEST_GROUP:
                _visit(item, (*place, name), variables, seen)
        elif not isinstance(item, h5py.Dataset) or not item.size or "MATLAB_empty" in item.attrs:
            continue
        elif item.external or item.is_virtual:
            warn_left_out([name], "stored in another file")
        elif matlab_class == "char":
            variables.describe(place, {name: _matlab_texts(item)})
        elif h5py.check_ref_dtype(item.dtype) and item.size <= MAX_CHANNELS:
            _add_cells(
                [item.file[link] for link in item[...].ravel() if link],
                (*place, name),
                matlab_class,
                variables,
            )
        elif not matlab_class or (matlab_class.startswith(MATLAB_NUMBERS) and not item.dtype.names):
            variables.describe((*place, name), _attributes(item))
            variables.add((*place, name), item)


def _add_cells(cells: list[Any], place: Place, matlab_class: str, variables: Variables) -> None:
    """A MATLAB cell array, or with no class, one field of an array of structs."""
    if matlab_class == "cell":
        variables.describe(place[:-1], {place[-1]: [text for cell in cells for text in _matlab_texts(cell)]})
    for number, cell in enumerate(cells, 1):
        if (
            not isinstance(cell, h5py.Dataset)
            or cell.external
            or cell.is_virtual
            or "MATLAB_empty" in cell.attrs
        ):
            continue
        own = (*place[:-1], f"{place[-1]}_{number}")
        if matlab_class != "cell" and len(place) > 1:
            own = (*place[:-2], f"{place[-2]}_{number}", place[-1])
        if _class_of(cell).startswith(MATLAB_NUMBERS) and not cell.dtype.names:
            if not 1 < cell.size < FEWEST_SAMPLES:
                variables.add(own, cell)
        elif texts := _matlab_texts(cell):
            variables.describe(own[:-1], {own[-1]: texts})


def _class_of(item: Any) -> str:
    return np.bytes_(item.attrs.get("MATLAB_class", b"")).decode()


def _matlab_texts(item: Any) -> list[str]:
    if _class_of(item) != "char" or item.external or item.is_virtual or item.size > MAX_CHANNELS:
        return []
    if "MATLAB_empty" in item.attrs:
        return [""]
    return ["".join(map(chr, row)) for row in np.atleast_2d(item[...].T)]
