"""HDF5, which MAT 7.3 is too."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import h5py
import numpy as np

from twin.errors import InputError
from twin.readers.stored import stored_tables
from twin.readers.table import MAX_CHANNELS, Request, Table, refusing, warn_left_out
from twin.readers.variables import Place, Variables

MATLAB_NUMBERS = ("double", "single", "int", "uint", "logical")
DEEPEST_GROUP = 8


def read_tables(request: Request, format_name: str = "HDF5", mark: str = "/") -> list[Iterable[Table]]:
    variables = Variables()
    with refusing(format_name):
        root = request.open_files.enter_context(h5py.File(request.path, "r", locking=False))
        _visit(root, (), variables, {root.id})
        return stored_tables(variables.stored(mark), request, format_name)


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
        matlab_class = np.bytes_(item.attrs.get("MATLAB_class", b"")).decode()
        if isinstance(item, h5py.Group):
            if matlab_class in ("", "struct") and len(place) < DEEPEST_GROUP:
                _visit(item, (*place, name), variables, seen)
        elif not isinstance(item, h5py.Dataset) or not item.size or "MATLAB_empty" in item.attrs:
            continue
        elif item.external or item.is_virtual:
            warn_left_out([name], "stored in another file")
        elif matlab_class in ("char", "cell") and item.size <= MAX_CHANNELS:
            cells = [item] if matlab_class == "char" else [item.file[link] for link in item[...].ravel()]
            variables.describe(place, {name: [text for cell in cells for text in _matlab_texts(cell)]})
        elif not matlab_class or (matlab_class.startswith(MATLAB_NUMBERS) and not item.dtype.names):
            variables.describe((*place, name), _attributes(item))
            variables.add((*place, name), item)


def _matlab_texts(item: Any) -> list[str]:
    if item.attrs.get("MATLAB_class") != b"char" or item.size > MAX_CHANNELS:
        return []
    if "MATLAB_empty" in item.attrs:
        return [""]
    return ["".join(map(chr, row)) for row in np.atleast_2d(item[...].T)]
