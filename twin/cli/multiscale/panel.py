from pathlib import Path
from typing import Annotated

import typer

from twin.cli._shared import FalseAlarmHours, ModelOut, check_targets, showing_progress


def command(
    description: Annotated[
        Path, typer.Argument(metavar="PANEL.toml", help="Its size, material, heaters and thermocouples.")
    ],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings of the healthy panel.")],
    out: ModelOut,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="For files with no time column.")] = None,
    false_alarm_hours: FalseAlarmHours = 720,
) -> None:
    """Learn a twin of a heated composite panel, which raises an alarm for a disbond and says where it is."""
    check_targets([out], [description, *files])
    with showing_progress(log=True) as tell:
        tell("Reading the recordings")
        from twin.mechanics.panel_file import read_panel
        from twin.multiscale.panel import fit_panel
        from twin.readers import read

        model = fit_panel(
            read_panel(description), [read(file, rate) for file in files], rate, false_alarm_hours, tell
        )
        model.save(out)
    print(*model.summary.lines(), f"Wrote {out}", sep="\n")
