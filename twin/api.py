"""The commands as functions, on files, folders, recordings, data frames and arrays alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from twin import prediction
from twin.channel_table import apply_table, read_channel_table
from twin.fleet.reading import read_for
from twin.models import Model
from twin.readers import from_columns
from twin.replaying import Outcome
from twin.replaying import replay as replay_recordings
from twin.signals import Floats, Recording
from twin.signals.names import find
from twin.sources.source import read_all, sources_of


def _several(data: Any) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def _recordings(data: list[Any], rate_hz: float | None) -> Iterator[Recording]:
    if all(isinstance(each, str | PathLike) for each in data):
        yield from read_all(sources_of(data), rate_hz)
        return
    for each in data:
        if isinstance(each, str | PathLike):
            yield from _recordings([each], rate_hz)
        else:
            yield each if isinstance(each, Recording) else from_columns(each, rate_hz)


def fit(
    healthy: Any,
    *,
    inputs: str | Sequence[str] = (),
    outputs: str | Sequence[str] = (),
    structure: str | Path | None = None,
    channels: str | Path | None = None,
    rate_hz: float | None = None,
    false_alarm_hours: float = 720.0,
    progress: Callable[[str], None] | None = None,
) -> Model:
    """Learn and calibrate a twin from one healthy recording, or from a list of them."""
    from twin import fitting

    table = read_channel_table(channels)
    inputs, outputs = ([names] if isinstance(names, str) else names for names in (inputs, outputs))
    recordings = [apply_table(each, table) for each in _recordings(_several(healthy), rate_hz)]
    model = fitting.fit(recordings, inputs, outputs, structure, rate_hz, false_alarm_hours, progress)
    # The structure file may spell a name in its own way.
    used = {name: find(name, [sensor.name for sensor in table], {}) for name in model.channels}
    kept = tuple(replace(sensor, name=name) for sensor in table for name in used if used[name] == sensor.name)
    return replace(model, table=kept or None)


def predict(
    model: Model, data: Any, *, free_run: bool = False, channels: str | Path | None = None
) -> dict[str, Floats]:
    """The columns that `twin predict` writes."""
    recording = apply_table(read_for(model, data), read_channel_table(channels))
    return prediction.predict(model, recording, free_run=free_run)


def replay(model: Model, data: Any, *, channels: str | Path | None = None) -> Outcome:
    """Monitor one recording, or a list or a folder of them joined end to end."""
    table, recordings = read_channel_table(channels), list[Iterable[Recording]]()
    for each in _several(data):
        if isinstance(each, str | PathLike):
            recordings += [source.for_model(model, table) for source in sources_of([each])]
        else:
            recordings.append([apply_table(read_for(model, each), table)])
    return replay_recordings(model, recordings)
