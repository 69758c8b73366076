"""MATLAB files of every version. The longest numeric variables are the channels."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.io import matlab

from twin.errors import InputError
from twin.readers.table import Table, check_size, matrix_columns, warn_left_out

Variables: TypeAlias = Iterator[tuple[tuple[str, ...], NDArray[Any]]]
"""Each array, with the names of the structs that lead to it and its own."""

RATE_NAMES = {"fs", "fsamp", "rate", "ratehz", "samplerate", "samplingrate", "samplingfrequency", "srate"}
STEP_NAMES = {"dt", "ts", "sampletime", "samplingtime", "samplingperiod"}
NUMERIC_CLASSES = (b"double", b"single", b"int", b"uint", b"logical")
DEEPEST_STRUCT = 8


def read_table(path: Path) -> Table:
    variables = {place: array for place, array in _load(path) if array.dtype.kind in "fiub" and array.size}
    uses = Counter(place[-1] for place in variables)
    arrays = {
        place[-1] if uses[place[-1]] == 1 else ".".join(place): np.squeeze(array)
        for place, array in variables.items()
    }
    series = {name: array for name, array in arrays.items() if array.ndim in (1, 2)}
    if not series:
        raise InputError(
            "it holds no vector or matrix of real numbers; tables and objects must be saved as arrays"
        )
    samples = max(max(array.shape) for array in series.values())
    channels = {name: array for name, array in series.items() if max(array.shape) == samples}
    others = [name for name, array in arrays.items() if array.ndim and name not in channels]
    warn_left_out(others, f"not {samples:,} samples long")
    columns = [column for name, array in channels.items() for column in matrix_columns(name, array)]
    return Table(columns, _stated_rate_hz(arrays))


def _stated_rate_hz(arrays: Mapping[str, NDArray[Any]]) -> float | None:
    scalars = {
        name.casefold().replace("_", ""): float(array)
        for name, array in arrays.items()
        if array.ndim == 0 and 0 < array < math.inf
    }
    rates = [value for name, value in scalars.items() if name in RATE_NAMES]
    rates += [1 / value for name, value in scalars.items() if name in STEP_NAMES]
    return rates[0] if rates else None


def _load(path: Path) -> list[tuple[tuple[str, ...], NDArray[Any]]]:
    try:
        with path.open("rb") as file:
            if matlab.matfile_version(file)[0] == 2:
                import h5py

                with h5py.File(file) as root:
                    return list(_hdf5_variables(root, ()))
            check_size(sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file)))
            return list(_struct_variables(matlab.loadmat(file, simplify_cells=True), ()))
    except InputError:
        raise
    except (
        matlab.MatReadError,
        OSError,
        ValueError,
        TypeError,
        LookupError,
        RuntimeError,
        zlib.error,
    ) as error:
        raise InputError(f"it is not a whole MAT file ({error})") from None


def _struct_variables(struct: Mapping[str, Any], place: tuple[str, ...]) -> Variables:
    for name, value in struct.items():
        if isinstance(value, dict) and len(place) < DEEPEST_STRUCT:
            yield from _struct_variables(value, (*place, name))
        elif isinstance(value, np.ndarray | float | int) and not name.startswith("__"):
            yield (*place, name), np.asarray(value)


def _hdf5_variables(group: Any, place: tuple[str, ...]) -> Variables:
    import h5py

    for name in group:
        # Links and external storage would read other files than the one asked for.
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue
        item = group[name]
        matlab_class = bytes(item.attrs.get("MATLAB_class", b""))
        if isinstance(item, h5py.Group):
            if matlab_class == b"struct" and len(place) < DEEPEST_STRUCT:
                yield from _hdf5_variables(item, (*place, name))
        elif matlab_class.startswith(NUMERIC_CLASSES) and "MATLAB_empty" not in item.attrs:
            check_size(item.size)
            if not (item.external or item.is_virtual):
                yield (*place, name), np.asarray(item).T
