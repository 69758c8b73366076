"""Reads a recording for a model."""

from os import PathLike
from pathlib import Path
from typing import Any

from twin.models import Model
from twin.models.fleet.twin import FleetTwin
from twin.readers import from_columns, read
from twin.readers.flight import log_format
from twin.signals import Recording


def read_for(model: Model, data: Any) -> Recording:
    """From a file, a data frame or an array. A fleet twin takes any rate, and other twins only their own."""
    if isinstance(data, Recording):
        return data
    rate_hz = None if isinstance(model.twin, FleetTwin) else model.rate_hz
    if not isinstance(data, str | PathLike):
        return from_columns(data, rate_hz)
    return read(data, model.rate_hz if log_format(Path(data)) else rate_hz)
