"""The NumPy files of the fleet twin: data sets, conditions, and sampled fields."""

import warnings
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from shutil import disk_usage
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twin.errors import DataWarning, InputError
from twin.files import replacing
from twin.models.fleet.generator import Generator
from twin.models.fleet.generator.checks import conditions
from twin.signals import Floats


@dataclass(frozen=True)
class DataSet:
    x: NDArray[Any]
    y: NDArray[Any]
    names: tuple[str, ...] | None


def _load(path: Path, wanted: tuple[str, ...]) -> tuple[dict[str, NDArray[Any]], list[str] | None]:
    """The wanted arrays of an .npz file and the names of all; or the array of an .npy file as x, and None."""
    with path.open("rb") as file:
        if not file.read(6).startswith((b"PK", np.lib.format.MAGIC_PREFIX)):
            raise InputError(f"{path} is not a NumPy file; write it with numpy.save or numpy.savez")
        file.seek(0)
        try:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {"x": loaded}, None
            return {name: np.asarray(loaded[name]) for name in wanted if name in loaded}, loaded.files
        except MemoryError:
            raise InputError(f"{path} holds more than fits in memory") from None
        except (ValueError, EOFError, BadZipFile, zlib.error, TokenError, NotImplementedError) as error:
            if "allow_pickle" in str(error):
                raise InputError(
                    f"{path} holds Python objects, which are never loaded; save plain numbers, "
                    "and names as numpy.array(names, dtype=str)"
                ) from None
            raise InputError(f"{path} is damaged or cut short ({error})") from None


def _require(path: Path, needed: tuple[str, ...], found: list[str]) -> None:
    if missing := [name for name in needed if name not in found]:
        raise InputError(f"{path} has no array {' or '.join(missing)}; it holds {', '.join(found) or 'none'}")


def _names(path: Path, arrays: dict[str, NDArray[Any]]) -> tuple[str, ...] | None:
    if "names" not in arrays:
        return None
    if arrays["names"].dtype.kind not in "US":
        raise InputError(f"the names in {path} must be text, one for each column of x")
    labels = arrays["names"].ravel().tolist()
    return tuple(label.decode(errors="replace") if isinstance(label, bytes) else label for label in labels)


def read_data_set(path: Path) -> DataSet:
    path = Path(path)
    arrays, found = _load(path, ("x", "y", "names"))
    if found is None:
        raise InputError(f"{path} holds one array; a data set needs two: numpy.savez(path, x=x, y=y)")
    _require(path, ("x", "y"), found)
    return DataSet(arrays["x"], arrays["y"], _names(path, arrays))


def conditions_for(generator: Generator, x: ArrayLike, names: Sequence[str] | None) -> Floats:
    """`x` with its columns in the generator's order, and a warning if it leaves the trained envelope."""
    nameless = generator.names == tuple(f"x{place + 1}" for place in range(len(generator.names)))
    table = conditions(x, generator.names)
    if names is not None and sorted(names) == sorted(generator.names):
        table = table[:, [names.index(name) for name in generator.names]]
    elif names is not None and not nameless:
        raise InputError(
            f"the conditions are {', '.join(names)}, and the model's are {', '.join(generator.names)}"
        )
    if not len(table):
        raise InputError("x has no rows")
    outside = generator.outside(table)
    if outside.any():
        each = zip(generator.names, outside.mean(axis=0), generator.low, generator.high, strict=True)
        which = [
            f"{name} {100 * share:.3g} % (trained {a:.4g} to {b:.4g})" for name, share, a, b in each if share
        ]
        warnings.warn(
            f"{100 * outside.any(axis=1).mean():.3g} % of the rows lie outside the trained envelope, "
            f"where the fields are extrapolated: {', '.join(which)}",
            DataWarning,
            stacklevel=2,
        )
    return table


def read_conditions(path: Path, generator: Generator) -> Floats:
    """An .npy file, or the x of a data set."""
    arrays, found = _load(path, ("x", "names"))
    _require(path, ("x",), ["x"] if found is None else found)
    return conditions_for(generator, arrays["x"], _names(path, arrays))


def read_array(path: Path) -> NDArray[Any]:
    arrays, found = _load(path, ())
    if found is not None:
        raise InputError(f"{path} is an archive of arrays; write the one array with numpy.save")
    return arrays["x"]


def write_array(path: Path, shape: tuple[int, ...], dtype: np.dtype[Any], blocks: Iterable[Floats]) -> None:
    """Write an .npy file from its values in order, never holding more than a block."""
    needed = prod(shape) * dtype.itemsize
    free = disk_usage(next(folder for folder in path.resolve().parents if folder.exists())).free
    if needed > free and (path.is_file() or not path.exists()):
        raise InputError(
            f"fields of shape {shape} need {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free"
        )
    with replacing(path) as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": dtype.str, "fortran_order": False, "shape": shape}
        )
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).data)
