from pathlib import Path
from typing import Annotated

import typer

from twin.cli._shared import FalseAlarmHours, ModelOut, ReportOption, check_targets, showing_progress


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Recordings of the healthy structure.")
    ],
    out: ModelOut,
    inputs: Annotated[str, typer.Option(metavar="A,B", help="The measured loads.")] = "",
    outputs: Annotated[
        str, typer.Option(metavar="C,D", help="The responses; by default all other channels.")
    ] = "",
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="For files with no time column.")] = None,
    structure: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Matrices, loads, sensors and regions.")
    ] = None,
    false_alarm_hours: FalseAlarmHours = 720,
    report: ReportOption = None,
) -> None:
    """Learn and calibrate a twin from healthy recordings."""
    check_targets([out, report], [*files, structure])
    with showing_progress(log=True) as tell:
        tell("Reading the recordings")
        from twin.fitting import fit
        from twin.readers import read_alike

        recordings = read_alike(files, rate)
        model = fit(recordings, _names(inputs), _names(outputs), structure, rate, false_alarm_hours, tell)
        model.save(out)
        if report:
            tell("Writing the report")
            from twin.replaying import replay
            from twin.web.report import HtmlReport

            page = HtmlReport(model, title=out.name)
            for recording in recordings:
                replay(model, [recording], page.follow(recording.source, recording.start_s))
            page.write(report)
    print(*model.summary.lines(), f"Wrote {out}", sep="\n")
