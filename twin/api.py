"""The commands as functions, on files, folders, recordings, data frames and arrays alike."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from twin import prediction
from twin.backtesting.history import History
from twin.backtesting.result import Backtest
from twin.channel_table import apply_table, read_channel_table
from twin.fitting.roles import Roles
from twin.fleet.reading import read_for
from twin.models import Model
from twin.replaying import Outcome
from twin.replaying import replay as replay_recordings
from twin.signals import Floats, Recording
from twin.sources.source import sources_of


def _several(data: Any) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def _quiet(_: str) -> None:
    pass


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
) -> Model:
    """Learn and calibrate a twin from one healthy recording, or from a list or a folder of them."""
    from twin.baselines.learning import learn
    from twin.baselines.sample import Material

    asked = Roles(
        *((each,) if isinstance(each, str) else tuple(each) for each in (inputs, outputs, conditions))
    )
    material, table = Material(healthy, rate_hz, start, end), read_channel_table(channels)
    return learn(material, asked, structure, table, false_alarm_hours, progress or _quiet)[0]


def extend(
    model: Model,
    approved: Any,
    *,
    structure: str | Path | None = None,
    channels: str | Path | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Model:
    """A new model whose baseline has this period too. Warns first if the period looks like damage."""
    from twin.baselines.extending import Extension
    from twin.baselines.sample import Material

    material, table = Material(approved, model.rate_hz, start, end), read_channel_table(channels)
    return Extension.of(model, material, table, structure, progress or _quiet).fitted(progress or _quiet)


def predict(
    model: Model, data: Any, *, free_run: bool = False, channels: str | Path | None = None
) -> dict[str, Floats]:
    """The columns that `twin predict` writes."""
    table = read_channel_table(channels)
    recording = apply_table(read_for(model, data, table), table)
    return prediction.predict(model, recording, free_run=free_run)


def _streams(model: Model, data: Any, channels: str | Path | None) -> list[Iterable[Recording]]:
    table, recordings = read_channel_table(channels), list[Iterable[Recording]]()
    for each in _several(data):
        if isinstance(each, str | PathLike):
            recordings += [source.for_model(model, table) for source in sources_of([each])]
        else:
            recordings.append([apply_table(read_for(model, each, table), table)])
    return recordings


def replay(model: Model, data: Any, *, channels: str | Path | None = None) -> Outcome:
    """Monitor one recording, or a list or a folder of them joined end to end."""
    return replay_recordings(model, _streams(model, data, channels))


def backtest(model: Model, data: Any, *, channels: str | Path | None = None) -> Backtest:
    """Replay a history, then see how soon the monitor finds synthetic changes that are added to it."""
    history = History(model)
    outcome = replay_recordings(model, _streams(model, data, channels), monitor=history.monitor())
    return history.conclude([outcome])
