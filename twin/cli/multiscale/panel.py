from pathlib import Path
from typing import Annotated

import typer

from twin.cli._shared import (
    SOURCES_HELP,
    FalseAlarmHours,
    From,
    ModelOut,
    To,
    check_targets,
    showing_progress,
)


def command(
    description: Annotated[
        Path, typer.Argument(metavar="PANEL.toml", help="Its size, material, heaters and thermocouples.")
    ],
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help=f"Healthy recordings: {SOURCES_HELP}")
    ],
    out: ModelOut,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="For files with no time column.")] = None,
    false_alarm_hours: FalseAlarmHours = 720,
    start: From = None,
    end: To = None,
) -> None:
    """Learn a twin of a heated composite panel, which raises an alarm for a disbond and says where it is."""
    from twin.sources.source import read_all, sources_of

    sources = sources_of(files, start, end)
    check_targets([out], [description, *(source.path for source in sources)])
    with showing_progress(log=True) as tell:
        tell("Reading the recordings")
        from twin.mechanics.panel_file import read_panel
        from twin.multiscale.panel import fit_panel

        model = fit_panel(read_panel(description), read_all(sources, rate), rate, false_alarm_hours, tell)
        model.save(out)
    print(*model.summary.lines(), f"Wrote {out}", sep="\n")
