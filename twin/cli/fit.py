from pathlib import Path
from typing import Annotated

import typer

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


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help=f"Healthy recordings: {SOURCES_HELP}")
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
    channels: Channels = None,
    start: From = None,
    end: To = None,
) -> None:
    """Learn and calibrate a twin from healthy recordings."""
    from twin.sources.source import read_all, sources_of

    sources = sources_of(files, start, end)
    check_targets([out, report], [*(source.path for source in sources), structure, channels])
    with showing_progress(log=True) as tell:
        tell("Reading the recordings")
        from twin.api import fit

        recordings = read_all(sources, rate)
        model = fit(
            recordings,
            inputs=_names(inputs),
            outputs=_names(outputs),
            structure=structure,
            channels=channels,
            rate_hz=rate,
            false_alarm_hours=false_alarm_hours,
            progress=tell,
        )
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
