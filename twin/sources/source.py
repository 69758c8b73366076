"""A command's FILE arguments, as recordings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twin.channel_table import apply_table
from twin.errors import InputError
from twin.readers import read, read_pieces
from twin.readers.flight import log_format
from twin.readers.formats import is_read_in_pieces
from twin.signals import Recording
from twin.signals.wiring import Sensor, spellings
from twin.sources.folders import recordings_in
from twin.sources.span import Span

if TYPE_CHECKING:
    from twin.models import Model
    from twin.readers.summary import Summary


QUERY_BYTES = 100_000_000


@dataclass(frozen=True)
class Source:
    name: str
    span: Span = field(default_factory=Span)

    @property
    def path(self) -> Path | None:
        return None if "://" in self.name else Path(self.name)

    @property
    def is_log(self) -> bool:
        return bool(self.path and log_format(self.path))

    @property
    def size_bytes(self) -> int:
        return self.path.stat().st_size if self.path and self.path.is_file() else 0

    def held_bytes(self, model: "Model") -> int:
        """About how much of it is in memory at once, beyond a piece."""
        if not self.path:
            return QUERY_BYTES
        return 0 if not model.follows_flights and is_read_in_pieces(self.path) else self.size_bytes

    def pieces(
        self, rate_hz: float | None, *, whole: bool = False, conditions: Collection[str] = ()
    ) -> Iterator[Recording]:
        """Consecutive pieces, or at most one if `whole`; none if the span misses the recording."""
        if self.path and whole:
            return self.span.trim([read(self.path, rate_hz, conditions)])
        if self.path:
            return self.span.trim(read_pieces(self.path, rate_hz, conditions=conditions))
        from twin.sources.influx import read_influx

        return self.span.trim([read_influx(self.name, self.span, rate_hz, conditions)])

    def summary(self, rate_hz: float | None) -> "Summary":
        """As it was logged; a trimmed source, as it is after resampling."""
        from twin.readers.summary import summarise, summarise_file

        if self.path and self.span == Span():
            return summarise_file(self.path, rate_hz)
        return summarise(self.pieces(rate_hz))

    def for_model(self, model: "Model", table: tuple[Sensor, ...] = ()) -> Iterator[Recording]:
        """Nothing is read until the first piece is asked for."""
        from twin.readers.for_model import rate_for

        rate_hz, conditions = rate_for(model, self.path), spellings(model.condition_names, table)
        for piece in self.pieces(rate_hz, whole=model.follows_flights, conditions=conditions):
            yield apply_table(piece, table)


@dataclass(frozen=True)
class InMemory:
    """A recording, a data frame or an array, in the place of a Source."""

    data: Any
    name: str = "data"
    size_bytes: int = 0

    def held_bytes(self, _: "Model") -> int:
        return 0

    def for_model(self, model: "Model", table: tuple[Sensor, ...] = ()) -> Iterator[Recording]:
        from twin.readers.for_model import read_for

        yield apply_table(read_for(model, self.data, table), table)


@dataclass(frozen=True)
class Window:
    """A short part of a range in InfluxDB, in which some of the range's channels may have no point."""

    source: Source
    rate_hz: float
    channels: tuple[str, ...]

    def pieces(self, conditions: Collection[str]) -> Iterator[Recording]:
        for piece in self.source.pieces(self.rate_hz, conditions=conditions):
            absent = dict.fromkeys(self.channels, np.full(len(piece), np.nan))
            yield replace(piece, channels={**absent, **piece.channels})


def sources_of(
    arguments: Sequence[str | PathLike[str]], start: str | float | None = None, end: str | float | None = None
) -> list[Source]:
    """A folder stands for the recordings in it."""
    names, span = [], Span.of(start, end)
    for argument in [fspath(each) for each in arguments]:
        if "://" in argument:
            if argument.partition("://")[0].lower() not in ("influxdb", "influxdbs"):
                raise InputError("a URL must look like influxdb://host:8086/bucket/measurement")
            names.append(argument)
        elif not Path(argument).is_dir():
            names.append(str(Path(argument)))
        elif files := recordings_in(Path(argument)):
            names += map(str, files)
        else:
            raise InputError(
                f"{argument}: there are no recordings in this folder (subfolders are not searched)"
            )
    return [Source(name, span) for name in names]


def nothing_within(sources: Sequence[Source | InMemory]) -> InputError:
    if not sources:
        return InputError("no recording was given")
    others = f" and the {len(sources) - 1} others" if len(sources) > 1 else ""
    return InputError(f"{sources[0].name}{others}: there are no samples between --from and --to")


def read_all(sources: Sequence[Source], rate_hz: float | None) -> list[Recording]:
    """Those that reach into the span, whole, with every flight log at the first one's rate."""
    recordings, log_rate_hz = [], rate_hz
    for source in sources:
        for recording in source.pieces(log_rate_hz if source.is_log else rate_hz, whole=True):
            recordings.append(recording)
            log_rate_hz = recording.rate_hz if source.is_log else log_rate_hz
    if sources and not recordings:
        raise nothing_within(sources)
    return recordings
