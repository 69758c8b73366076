"""What every format is read into, and how readers speak to the user."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twin.errors import DataWarning, InputError
from twin.signals import Floats

MAX_CHANNELS = 10_000
MAX_VALUES = 1_000_000_000

_source: ContextVar[str] = ContextVar("source", default="data")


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


@dataclass(frozen=True)
class Table:
    """Equally long columns, time among them."""

    columns: list[Column]
    rate_hz: float | None = None
    """A rate stated beside the columns. A time column overrules it."""


def matrix_columns(name: str, matrix: NDArray[Any]) -> list[Column]:
    """The channels of a vector or matrix, whose longer axis is time."""
    matrix = np.atleast_2d(matrix)
    channels = matrix.T if len(matrix) >= matrix.shape[1] else matrix
    check_width(len(channels))
    if len(channels) == 1:
        return [Column(name, np.array(channels[0], float))]
    return [
        Column(name and f"{name}_{number}", np.array(values, float), anonymous=True)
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
def naming(source: str) -> Iterator[None]:
    """Start every error and warning from within with the name of what is being read."""
    token = _source.set(source)
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    finally:
        _source.reset(token)


def warn(message: str) -> None:
    warnings.warn(f"{_source.get()}: {message}", DataWarning, stacklevel=2)


def warn_left_out(names: list[str], reason: str) -> None:
    if names:
        warn(f"left out {', '.join(map(repr, names[:8]))}{' and more' * (len(names) > 8)}: {reason}")
