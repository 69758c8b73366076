"""NumPy's .npy and .npz. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as header
from numpy.typing import NDArray

from twin.errors import InputError
from twin.readers.stored import stored_tables
from twin.readers.table import CUT_SHORT, Request, Table, check_size, refusing, warn, warn_left_out
from twin.readers.variables import Variables


@dataclass(frozen=True)
class _Array:
    """Read a stretch at a time. A memory map would keep every page that was touched."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    """With the axis that varies fastest last."""
    dtype: np.dtype[Any]

    def __getitem__(self, index: Any) -> NDArray[Any]:
        index = (slice(0, 1),) if index is ... else index
        start, stop = index[-1].start, index[-1].stop
        outer, inner = math.prod(self.shape[: len(index) - 1]), math.prod(self.shape[len(index) :])
        values = np.empty((outer, (stop - start) * inner), self.dtype)
        with self.path.open("rb") as file:
            for number, row in enumerate(values):
                file.seek(self.offset + (number * self.shape[len(index) - 1] + start) * inner * row.itemsize)
                if file.readinto(row.view(np.uint8).data) != row.nbytes:
                    raise InputError("it is not a whole NumPy file")
        return values.reshape(*self.shape[: len(index) - 1], stop - start, *self.shape[len(index) :])


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    is_first = header.read_magic(file) == (1, 0)
    return header.read_array_header_1_0(file) if is_first else header.read_array_header_2_0(file)


def read_tables(request: Request) -> list[Iterable[Table]]:
    variables = Variables()
    with refusing("NumPy"), request.path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
        file.seek(0)
        if is_archive:
            request.check_whole(".npz")
            _add_archive(file, variables)
        else:
            variables.add(("",), _lone_array(request.path, file))
    return stored_tables(variables.stored("/", request.conditions), request, "NumPy")


def _lone_array(path: Path, file: IO[bytes]) -> _Array:
    shape, is_fortran, dtype = _header(file)
    if dtype.hasobject:
        raise InputError("it holds pickled Python objects, which are never loaded; save plain arrays")
    shape = (shape[::-1] if is_fortran else shape) or (1,)
    if is_fortran and len(shape) == 2 and shape[0] == shape[1]:
        raise InputError("it is a square matrix, so nothing tells its samples from its channels")
    rows = (path.stat().st_size - file.tell()) // max(1, math.prod(shape[1:]) * dtype.itemsize)
    if rows < shape[0]:
        if rows <= max(shape[1:], default=0):
            raise InputError("it is not a whole NumPy file")
        warn(CUT_SHORT)
        shape = (rows, *shape[1:])
    return _Array(path, file.tell(), shape, dtype)


def _add_archive(file: IO[bytes], variables: Variables) -> None:
    values, pickled = 0, []
    with zipfile.ZipFile(file) as archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as content:
                shape, _, dtype = _header(content)
                check_size(values := values + math.prod(shape) * math.ceil(dtype.itemsize / 8))
                content.seek(0)
                if dtype.hasobject:
                    pickled.append(member[:-4])
                else:
                    variables.add(
                        tuple(member[:-4].split("/")), header.read_array(content, allow_pickle=False)
                    )
    warn_left_out(pickled, "pickled Python objects, which are never loaded")
