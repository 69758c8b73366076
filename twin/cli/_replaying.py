"""The arguments and options that `replay` and `backtest` share."""

from collections.abc import Callable
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import Channels, Files, From, ModelArgument, ReportOption, To, check_targets

if TYPE_CHECKING:
    from twin.bulk.replays import Replays

FailOnAlarm = Annotated[bool, typer.Option("--fail-on-alarm", help="Exit with status 1 after any alarm.")]
Join = Annotated[bool, typer.Option("--join", help="Treat the files as one recording, end to end.")]
InfluxUrl = Annotated[str | None, typer.Option(metavar="URL", help="Also write the results to InfluxDB.")]
Trends = Annotated[
    Path | None,
    typer.Option(metavar="CSV", help="Write the natural frequencies, damping and conditions over time."),
]
Limits = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE,...", help="Such as mode=1,fall_percent=2; repeat it for more."),
]


def _replays(
    model_file: ModelArgument,
    files: Files,
    join: Join = False,
    report: ReportOption = None,
    influxdb: InfluxUrl = None,
    bucket: Annotated[str, typer.Option(help="The InfluxDB bucket or database.")] = "twin",
    channels: Channels = None,
    start: From = None,
    end: To = None,
    trends: Trends = None,
    limit: Limits = None,
    device: DeviceOption = "auto",
) -> "Replays":
    from twin.bulk.exports import Exports
    from twin.bulk.replays import Replays, limits_of
    from twin.channel_table import read_channel_table
    from twin.compute.devices import choose
    from twin.models import load
    from twin.sources.source import sources_of

    sources = sources_of(files, start, end)
    check_targets([report, trends], [model_file, channels, *(source.path for source in sources)])
    return Replays(
        model := load(model_file),
        [sources] if join else [[source] for source in sources],
        read_channel_table(channels),
        choose(device),
        limits_of(limit or [], model),
        Exports(report, trends, influxdb, bucket, model_file.name),
    )


def on_replays(command: Callable[..., None]) -> Callable[..., None]:
    """The command takes the arguments of `_replays` before its own, and gets the result as its first."""
    shared, (_, *own) = signature(_replays).parameters, signature(command).parameters.values()

    def run(**given: Any) -> None:
        command(_replays(**{name: given.pop(name) for name in shared}), **given)

    vars(run)["__signature__"], run.__doc__ = Signature([*shared.values(), *own]), command.__doc__
    return run
