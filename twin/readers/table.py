"""What every format is read into, and how readers speak to the user."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from twin.errors import DataWarning, InputError
from twin.readers.markers import is_unmarked
from twin.signals import Floats

MAX_CHANNELS = 10_000
MAX_VALUES = 1_000_000_000
LARGEST_WHOLE_FILE_BYTES = 2_000_000_000
FORMATS = "delimited text, Parquet, MAT, HDF5, NumPy, TDMS, UFF 58, WAV, Excel or LVM"
CUT_SHORT = "it is cut short (truncated); only the samples that were written are read"

Item = TypeVar("Item")
_source: ContextVar[tuple[str, set[str]]] = ContextVar("source")
_withheld: ContextVar[list[str]] = ContextVar("withheld")


@dataclass(frozen=True)
class Column:
    name: str
    """As the file spells it, perhaps with a unit; empty where the file gives none."""
    values: Floats
    unit: str = ""
    dated: bool = False
    """The values were dates or times of day, and are now seconds: Unix time, or since midnight."""
    anonymous: bool = False
    """The name only tells its place in a matrix."""
    rate_hz: float | None = None
    """Stated for this column alone."""
    unmarked: bool = False
    """It is known to hold no infinity, and no number that stands for a missing value."""
    is_condition: bool = False
    """It is no clock however it rises, and has no clock of its own however seldom it is filled."""


@dataclass(frozen=True)
class Table:
    """Equally long columns, time among them."""

    columns: list[Column]
    rate_hz: float | None = None
    """A rate stated beside the columns. A time column overrules it."""
    start_s: float = 0.0
    """When the samples began, or the time column's zero: Unix time where the file has a date."""
    scope: str = ""
    """The sheet or group, which tells its channels from others of the same name."""
    cut: bool = False
    rate_is_default: bool = False
    """LabVIEW writes an interval of 1 s when it was told none, so a rate that is given overrules it."""


@dataclass(frozen=True)
class Request:
    """Given this, a format's `read_tables` returns consecutive Tables for each clock in the file."""

    path: Path
    piece_values: int | None = None
    """The size of those Tables, where the format can be read in pieces; None for the whole at once."""
    conditions: Collection[str] = ()
    """Names to look for among single values too."""
    open_files: ExitStack = field(default_factory=ExitStack)

    def piece_rows(self, rows: int, columns: int) -> int:
        check_width(columns)
        if self.piece_values is None:
            check_size(rows * columns)
        return max(1, rows if self.piece_values is None else self.piece_values // max(columns, 1))

    def check_whole(self, name: str, limit_bytes: int = LARGEST_WHOLE_FILE_BYTES) -> None:
        if self.path.stat().st_size > limit_bytes:
            raise InputError(f"the limit for {name} files is {limit_bytes / 1e6:,.0f} MB; split it")


def matrix_columns(name: str, matrix: NDArray[Any]) -> list[Column]:
    """The channels of a vector, or of a matrix with a row for each sample, as views where they can be."""
    unmarked = is_unmarked(matrix.ravel(order="K"))
    channels = np.atleast_2d(np.asarray(matrix, float).T)
    check_width(len(channels))
    if len(channels) == 1:
        return [Column(name, channels[0], unmarked=unmarked)]
    return [
        Column(name and f"{name}_{number}", values, anonymous=True, unmarked=unmarked)
        for number, values in enumerate(channels, 1)
    ]


def check_rate(rate_hz: float | None) -> None:
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise InputError(f"the sample rate must be a positive number, not {rate_hz:g}")


def check_width(channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise InputError(f"it has {channels:,} channels; the limit is {MAX_CHANNELS:,}")


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(f"it holds more than {MAX_VALUES:,} values, which is the limit; split it")


@contextmanager
def naming(source: str, said: set[str] | None = None) -> Iterator[None]:
    """Start every error and warning from within with the name of what is being read."""
    token = _source.set((source, set() if said is None else said))
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    finally:
        _source.reset(token)


def named(source: str, items: Iterable[Item]) -> Iterator[Item]:
    """`naming` for a stream, whose consumer runs between the items."""
    remaining, said = iter(items), set[str]()
    while True:
        with naming(source, said):
            item = next(remaining, None)
        if item is None:
            return
        yield item


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """Format libraries answer a damaged file with any class of exception."""
    try:
        yield
    except (InputError, DataWarning, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise InputError(f"it is not a whole {name} file ({str(error)[:200]})") from None


@contextmanager
def withheld() -> Iterator[list[str]]:
    """Collect the warnings from within, for what may turn out not to be read."""
    token = _withheld.set(messages := list[str]())
    try:
        yield messages
    finally:
        _withheld.reset(token)


def warn(message: str) -> None:
    source, said = _source.get(("data", set()))
    if (messages := _withheld.get(None)) is not None:
        messages.append(message)
    elif message not in said:
        said.add(message)
        warnings.warn(f"{source}: {message}", DataWarning, stacklevel=2)


def spectrum_error(what: str) -> InputError:
    return InputError(f"it holds a spectrum ({what}), not a time history; export the time signals")


def warn_left_out(names: list[str], reason: str) -> None:
    if names:
        warn(f"left out {', '.join(map(repr, names[:8]))}{' and more' * (len(names) > 8)}: {reason}")
