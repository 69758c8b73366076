from pathlib import Path
from typing import Annotated

import typer

from twin.cli._shared import FalseAlarmHours, FleetModelArgument, ModelOut, check_targets, showing_progress


def command(
    model_file: FleetModelArgument,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Healthy flights of one airframe, with its gauges."),
    ],
    out: ModelOut,
    false_alarm_hours: FalseAlarmHours = 720,
) -> None:
    """Learn one airframe's gauges from its healthy flights, so that its model can raise alarms."""
    check_targets([out], [model_file, *files])
    from twin.fleet.fitting import calibrate
    from twin.models import load

    with showing_progress() as tell:
        tell("Learning the airframe")
        model = calibrate(load(model_file), files, false_alarm_hours=false_alarm_hours)
        model.save(out)
    print(*model.summary.lines(), f"Wrote {out}", sep="\n")
