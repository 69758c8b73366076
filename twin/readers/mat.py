"""MATLAB files of every version."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.io import matlab

from twin.readers.stored import stored_tables
from twin.readers.table import Request, Table, check_size, refusing
from twin.readers.variables import FEWEST_SAMPLES, Place, Variables

DEEPEST_STRUCT = 8


def read_tables(request: Request) -> list[Iterable[Table]]:
    variables = Variables()
    with refusing("MAT"), request.path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            from twin.readers import hdf5

            return hdf5.read_tables(request, "MAT", ".")
        request.check_whole("MAT 5 to 7")
        check_size(sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file)))
        _visit(matlab.loadmat(file, simplify_cells=True), (), variables)
    return stored_tables(variables.stored(".", request.conditions), request, "MAT")


def _visit(struct: Mapping[str, Any], place: Place, variables: Variables) -> None:
    for name, value in struct.items():
        if name.startswith("__") or len(place) > DEEPEST_STRUCT:
            continue
        if isinstance(value, dict):
            _visit(value, (*place, name), variables)
        elif isinstance(value, list) or _is_cell_of_arrays(value):  # a list is an array of structs
            _visit({f"{name}_{number}": each for number, each in enumerate(value, 1)}, place, variables)
        elif type(value) is np.ndarray or isinstance(value, float | int | str):
            variables.add((*place, name), np.asarray(value))


def _is_cell_of_arrays(value: Any) -> bool:
    is_cell = type(value) is np.ndarray and value.dtype == object and value.ndim == 1
    return is_cell and any(np.size(item) >= FEWEST_SAMPLES for item in value[:10])
