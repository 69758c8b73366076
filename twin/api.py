"""The commands as functions, on files, recordings, data frames and arrays alike."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from twin import prediction
from twin.fleet.reading import read_for
from twin.models import Model
from twin.readers import from_columns, read, read_alike
from twin.replaying import Outcome
from twin.replaying import replay as replay_recordings
from twin.signals import Floats, Recording


def _recording(data: Any, rate_hz: float | None) -> Recording:
    if isinstance(data, Recording):
        return data
    return read(data, rate_hz) if isinstance(data, str | PathLike) else from_columns(data, rate_hz)


def _recordings(data: Any, rate_hz: float | None) -> list[Recording]:
    if all(isinstance(each, str | PathLike) for each in _several(data)):
        return read_alike(_several(data), rate_hz)
    return [_recording(each, rate_hz) for each in _several(data)]


def _several(data: Any) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def fit(
    healthy: Any,
    *,
    inputs: str | Sequence[str] = (),
    outputs: str | Sequence[str] = (),
    structure: str | Path | None = None,
    rate_hz: float | None = None,
    false_alarm_hours: float = 720.0,
    progress: Callable[[str], None] | None = None,
) -> Model:
    """Learn and calibrate a twin from one healthy recording, or from a list of them."""
    from twin import fitting

    inputs, outputs = ([names] if isinstance(names, str) else names for names in (inputs, outputs))
    return fitting.fit(
        _recordings(healthy, rate_hz), inputs, outputs, structure, rate_hz, false_alarm_hours, progress
    )


def predict(model: Model, data: Any, *, free_run: bool = False) -> dict[str, Floats]:
    """The columns that `twin predict` writes."""
    return prediction.predict(model, read_for(model, data), free_run=free_run)


def replay(model: Model, data: Any) -> Outcome:
    """Monitor one recording, or a list of them joined end to end."""
    return replay_recordings(model, [read_for(model, each) for each in _several(data)])
