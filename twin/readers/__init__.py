"""Files to Recordings. Each format's module gives a Table; `assemble` makes the Recording of it."""

import importlib
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from twin.errors import InputError
from twin.readers.assemble import assemble
from twin.readers.flight import log_format, read_log
from twin.readers.table import Table, check_rate, naming
from twin.signals import Recording
from twin.signals.resampling import resampled

__all__ = ["from_columns", "read", "read_alike", "read_at"]

FORMAT_BY_SIGNATURE = {b"PAR1": "parquet", b"MATLAB 5.0 MAT": "mat", b"MATLAB 7.3 MAT": "mat"}
FORMAT_BY_SUFFIX = {".parquet": "parquet", ".pq": "parquet", ".mat": "mat"}
UNREAD_SUFFIXES = {".json", ".jsonl", ".lvm", ".mtx", ".uff", ".unv", ".xml"}
"""Text formats that are no plain table, and would be misread as one."""


def read(path: str | PathLike[str], rate_hz: float | None = None) -> Recording:
    """Read delimited text, Parquet, MAT or a flight log.

    A flight log is resampled to `rate_hz`, or else to its IMU's rate. For other files `rate_hz` serves
    where they state no rate, and one that states another is refused.
    """
    path = Path(path)
    if log_format(path):
        return read_log(path).recording(rate_hz)
    with naming(str(path)):
        module = importlib.import_module(f"{__name__}.{_format_of(path)}")
        read_table: Callable[[Path], Table] = module.read_table
        return assemble(read_table(path), str(path), rate_hz)


def read_at(path: str | PathLike[str], rate_hz: float | None) -> Recording:
    """Like `read`, but any file that has another rate is resampled."""
    if rate_hz is None or log_format(Path(path)):
        return read(path, rate_hz)
    check_rate(rate_hz)
    return resampled(read(path), rate_hz)


def read_alike(paths: Sequence[str | PathLike[str]], rate_hz: float | None = None) -> list[Recording]:
    """Like `read`, with every flight log at the first one's rate."""
    recordings, log_rate_hz = [], rate_hz
    for path in map(Path, paths):
        is_log = log_format(path) is not None
        recordings.append(read(path, log_rate_hz if is_log else rate_hz))
        if is_log:
            log_rate_hz = recordings[-1].rate_hz
    return recordings


def from_columns(data: Any, rate_hz: float | None = None, source: str = "data") -> Recording:
    """A Recording of a data frame, a mapping of names to arrays, or an array, by the rules for files."""
    from twin.readers.memory import as_table

    with naming(source):
        return assemble(as_table(data), source, rate_hz)


def _format_of(path: Path) -> str:
    if not path.is_file():
        raise InputError("it is a folder or a pipe, not a file" if path.exists() else "no such file")
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise InputError("the file is empty")
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise InputError(f"cannot read {path.suffix} files; export it as delimited text, Parquet or MAT")
    signed = (name for signature, name in FORMAT_BY_SIGNATURE.items() if start.startswith(signature))
    return next(signed, FORMAT_BY_SUFFIX.get(path.suffix.lower(), "delimited"))
