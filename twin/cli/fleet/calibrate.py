from typing import Annotated

import typer

from twin.cli._shared import (
    Channels,
    FalseAlarmHours,
    FleetModelArgument,
    ModelOut,
    check_targets,
    showing_progress,
)


def command(
    model_file: FleetModelArgument,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Healthy flights of one airframe, with its gauges, or their folder."
        ),
    ],
    out: ModelOut,
    false_alarm_hours: FalseAlarmHours = 720,
    channels: Channels = None,
) -> None:
    """Learn one airframe's gauges from its healthy flights, so that its model can raise alarms."""
    from twin.channel_table import read_channel_table
    from twin.fleet.fitting import calibrate
    from twin.models import load
    from twin.sources.source import sources_of

    sources = sources_of(files)
    check_targets([out], [model_file, channels, *(source.path for source in sources)])
    fleet, table = load(model_file), read_channel_table(channels)
    with showing_progress() as tell:
        tell("Learning the airframe")
        flights = [flight for source in sources for flight in source.for_model(fleet, table)]
        model = calibrate(fleet, flights, false_alarm_hours=false_alarm_hours)
        model.save(out)
    print(*model.summary.lines(), f"Wrote {out}", sep="\n")
