"""Reads a recording for a model."""

from os import PathLike
from pathlib import Path
from typing import Any

from twin.models import Model
from twin.readers import from_columns, read
from twin.readers.conditions import from_first_value
from twin.readers.flight import log_format
from twin.signals import Recording
from twin.signals.wiring import Sensor, spellings


def rate_for(model: Model, path: Path | None) -> float | None:
    """To read with. A flight log is resampled to it, and any other source must agree with it."""
    return model.rate_hz if not model.follows_flights or (path and log_format(path)) else None


def read_for(model: Model, data: Any, table: tuple[Sensor, ...] = ()) -> Recording:
    """From a file, a data frame or an array."""
    conditions = spellings(model.condition_names, table)
    if isinstance(data, Recording):
        return next(from_first_value([data], conditions))
    if isinstance(data, str | PathLike):
        return read(data, rate_for(model, Path(data)), conditions)
    return from_columns(data, rate_for(model, None), conditions=conditions)
