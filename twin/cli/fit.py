import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import (
    SOURCES_HELP,
    Channels,
    FalseAlarmHours,
    From,
    ModelOut,
    ReportOption,
    To,
    check_targets,
    showing_progress,
)
from twin.compute.devices import using

MOST_REPORTED = 64


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help=f"Healthy recordings: {SOURCES_HELP}")
    ],
    out: ModelOut,
    inputs: Annotated[str, typer.Option(metavar="A,B", help="The measured loads.")] = "",
    outputs: Annotated[
        str, typer.Option(metavar="C,D", help="The responses; by default all other channels.")
    ] = "",
    conditions: Annotated[
        str, typer.Option(metavar="E,F", help="Slow channels that act on the structure, such as temperature.")
    ] = "",
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="For files with no time column.")] = None,
    structure: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Matrices, loads, sensors and regions.")
    ] = None,
    false_alarm_hours: FalseAlarmHours = 720,
    report: ReportOption = None,
    channels: Channels = None,
    start: From = None,
    end: To = None,
    device: DeviceOption = "auto",
) -> None:
    """Learn and calibrate a twin from healthy recordings."""
    from twin.baselines.learning import learn
    from twin.baselines.sample import Material
    from twin.channel_table import read_channel_table
    from twin.fitting.roles import Roles

    material, asked = Material(files, rate, start, end), Roles.listed(inputs, outputs, conditions)
    check_targets([out, report], [*material.paths, structure, channels])
    with using(device), showing_progress(log=True) as tell:
        table = read_channel_table(channels)
        model, recordings = learn(material, asked, structure, table, false_alarm_hours, tell)
        model.save(out)
        if report:
            tell("Writing the report")
            from twin.replaying import replay
            from twin.web.report import HtmlReport

            shown, model = (
                recordings[:: math.ceil(len(recordings) / MOST_REPORTED)],
                replace(model, table=None),
            )
            part = f", on {len(shown)} of its {len(recordings):,} recordings" * (len(shown) < len(recordings))
            page = HtmlReport(model, title=out.name + part)
            for recording in shown:
                replay(model, [recording], page.follow(recording.source, recording.start_s))
            page.write(report)
    print(*model.summary.lines(), f"Wrote {out}", sep="\n")
