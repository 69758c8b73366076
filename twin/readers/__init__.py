"""Files to Recordings. Each format's module gives Tables, which `streams` puts on a grid."""

import importlib
from collections.abc import Collection, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twin.lazy import on_first_use
from twin.readers.conditions import from_first_value
from twin.readers.flight import log_format, read_log
from twin.readers.formats import format_of
from twin.readers.streams import PIECE_VALUES, on_one_grid, streams_of, whole
from twin.readers.table import Request, check_rate, named, naming
from twin.signals import Recording
from twin.signals.resampling import resampled

if TYPE_CHECKING:
    from twin.readers.growing import can_follow, read_more

__all__ = ["can_follow", "from_columns", "read", "read_as_logged", "read_at", "read_more", "read_pieces"]
__getattr__ = on_first_use(__name__, {"growing": ("can_follow", "read_more")})


def read(
    path: str | PathLike[str], rate_hz: float | None = None, conditions: Collection[str] = ()
) -> Recording:
    """Read a recording in any of the formats, or a flight log.

    A flight log, or a file with mixed rates, is resampled to `rate_hz`, or else to its IMU's or fastest rate.
    For other files `rate_hz` serves where they state no rate, and one that states another is refused.
    Each value of the channels named as `conditions` stands until the next, and they are never filtered.
    """
    request = Request(Path(path), None, conditions)
    if log_format(request.path):
        return read_log(request.path).recording(rate_hz)
    with naming(str(request.path)), request.open_files:
        return whole(_streams(request, rate_hz), rate_hz)


def read_pieces(
    path: str | PathLike[str],
    rate_hz: float | None = None,
    piece_values: int = PIECE_VALUES,
    conditions: Collection[str] = (),
) -> Iterator[Recording]:
    """What `read` gives, as consecutive pieces of about `piece_values` where the format allows."""
    request = Request(Path(path), piece_values, conditions)

    def pieces() -> Iterator[Recording]:
        with request.open_files:
            yield from on_one_grid(_streams(request, rate_hz), rate_hz, piece_values)

    if log_format(request.path):
        return iter([read(path, rate_hz)])
    return named(str(request.path), pieces())


def read_as_logged(path: str | PathLike[str], rate_hz: float | None = None) -> Iterator[Recording]:
    """The pieces of each of a file's clocks in turn, before any resampling. Not for flight logs."""
    request = Request(Path(path), PIECE_VALUES)

    def pieces() -> Iterator[Recording]:
        with request.open_files:
            for stream in _streams(request, rate_hz):
                yield from stream

    return named(str(request.path), pieces())


def read_at(path: str | PathLike[str], rate_hz: float | None) -> Recording:
    """Like `read`, but any file that has another rate is resampled."""
    if rate_hz is None or log_format(Path(path)):
        return read(path, rate_hz)
    check_rate(rate_hz)
    return resampled(read(path), rate_hz)


def from_columns(
    data: Any, rate_hz: float | None = None, source: str = "data", conditions: Collection[str] = ()
) -> Recording:
    """A Recording of a data frame, a mapping of names to arrays, or an array, by the rules for files."""
    from twin.readers.memory import as_table

    with naming(source):
        check_rate(rate_hz)
        streams = streams_of(lambda: [[as_table(data)]], source, rate_hz, None, conditions)
        return whole([from_first_value(stream, conditions) for stream in streams], rate_hz)


def _streams(request: Request, rate_hz: float | None) -> list[Iterator[Recording]]:
    check_rate(rate_hz)
    module = importlib.import_module(f"{__name__}.{format_of(request.path)}")
    opener, conditions = partial(module.read_tables, request), request.conditions
    streams = streams_of(opener, str(request.path), rate_hz, request.piece_values, conditions)
    return [from_first_value(stream, conditions) for stream in streams] if conditions else streams
