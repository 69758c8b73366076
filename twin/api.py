"""The commands as functions, on files, folders, recordings, data frames and arrays alike."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twin.bulk.replays import Replays, quiet
from twin.channel_table import read_channel_table
from twin.compute.devices import Device, choose, using
from twin.compute.pool import Pool
from twin.fitting.roles import Roles
from twin.models import Model
from twin.prediction import predicted_rows
from twin.replaying import Outcome
from twin.signals import Floats
from twin.sources.source import InMemory, Source, sources_of

if TYPE_CHECKING:
    from twin.backtesting.result import Backtest


def fit(
    healthy: Any,
    *,
    inputs: str | Sequence[str] = (),
    outputs: str | Sequence[str] = (),
    conditions: str | Sequence[str] = (),
    structure: str | Path | None = None,
    channels: str | Path | None = None,
    rate_hz: float | None = None,
    false_alarm_hours: float = 720.0,
    start: str | float | None = None,
    end: str | float | None = None,
    progress: Callable[[str], None] | None = None,
    device: Device = "auto",
) -> Model:
    """Learn and calibrate a twin from one healthy recording, or from a list or a folder of them."""
    from twin.baselines.learning import learn
    from twin.baselines.sample import Material

    asked = Roles(
        *((each,) if isinstance(each, str) else tuple(each) for each in (inputs, outputs, conditions))
    )
    material, table = Material(healthy, rate_hz, start, end), read_channel_table(channels)
    with using(device):
        return learn(material, asked, structure, table, false_alarm_hours, progress or quiet)[0]


def extend(
    model: Model,
    approved: Any,
    *,
    structure: str | Path | None = None,
    channels: str | Path | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
    progress: Callable[[str], None] | None = None,
    device: Device = "auto",
) -> Model:
    """A new model whose baseline has this period too. Warns first if the period looks like damage."""
    from twin.baselines.extending import Extension
    from twin.baselines.sample import Material

    material, table = Material(approved, model.rate_hz, start, end), read_channel_table(channels)
    with using(device):
        return Extension.of(model, material, table, structure, progress or quiet).fitted(progress or quiet)


def predict(
    model: Model, data: Any, *, free_run: bool = False, channels: str | Path | None = None
) -> dict[str, Floats]:
    """The columns that `twin predict` writes."""
    source = Source(fspath(data)) if isinstance(data, str | PathLike) else InMemory(data)
    recording = source.for_model(model, read_channel_table(channels))
    pieces = list(predicted_rows(model, recording, free_run=free_run))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def replay(
    model: Model, data: Any, *, channels: str | Path | None = None, device: Device = "auto"
) -> Outcome:
    """Monitor one recording, or a list or a folder of them joined end to end."""
    (outcome,) = Replays(model, [_sources(data)], read_channel_table(channels), choose(device)).outcomes(
        Pool(1)
    )
    return outcome


def replay_each(
    model: Model,
    data: Any,
    *,
    channels: str | Path | None = None,
    device: Device = "auto",
    workers: int | None = None,
    ray: str | None = None,
) -> Iterator[Outcome]:
    """Monitor each recording of a list or a folder on its own, on this machine's cores or a Ray cluster."""
    groups = [[source] for source in _sources(data)]
    return Replays(model, groups, read_channel_table(channels), choose(device)).outcomes(Pool(workers, ray))


def backtest(
    model: Model, data: Any, *, channels: str | Path | None = None, device: Device = "auto"
) -> "Backtest":
    """Replay a history, then see how soon the monitor finds synthetic changes that are added to it."""
    return Replays(model, [_sources(data)], read_channel_table(channels), choose(device)).backtest()


def _sources(data: Any) -> list[Source | InMemory]:
    sources = list[Source | InMemory]()
    for each in data if isinstance(data, list | tuple) else [data]:
        sources += sources_of([each]) if isinstance(each, str | PathLike) else [InMemory(each)]
    return sources
