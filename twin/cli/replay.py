import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twin.cli._shared import ModelArgument, ReportOption, check_targets, showing_progress

if TYPE_CHECKING:
    from twin.findings import Report


def _progress(tell: Callable[[str], None], rate_hz: float, seconds: float) -> Callable[["Report"], None]:
    return lambda report: tell(f"Replaying: {report.ends.max(initial=0) / rate_hz:.0f} of {seconds:.0f} s")


def command(
    model_file: ModelArgument,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings.")],
    join: Annotated[
        bool, typer.Option("--join", help="Treat the files as one recording, end to end.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each recording.")] = False,
    fail_on_alarm: Annotated[
        bool, typer.Option("--fail-on-alarm", help="Exit with status 1 after any alarm.")
    ] = False,
    report: ReportOption = None,
    influxdb: Annotated[
        str | None, typer.Option(metavar="URL", help="Also write the results to InfluxDB.")
    ] = None,
    bucket: Annotated[str, typer.Option(help="The InfluxDB bucket or database.")] = "twin",
) -> None:
    """Run the monitor over recordings."""
    check_targets([report], [model_file, *files])
    from twin.fleet.reading import read_for
    from twin.models import load
    from twin.replaying import replay

    model, page, alarmed = load(model_file), None, False
    if report:
        from twin.web.report import HtmlReport

        page = HtmlReport(model, title=model_file.name)
    for group in [files] if join else [[file] for file in files]:
        with showing_progress() as tell, ExitStack() as stack:
            tell(f"Reading {group[0]}")
            recordings = [read_for(model, file) for file in group]
            seconds = sum(map(len, recordings)) / model.rate_hz
            listeners = [_progress(tell, model.rate_hz, seconds)]
            if page:
                more = f" and {len(group) - 1} more, joined" if len(group) > 1 else ""
                listeners.append(page.follow(f"{group[0]}{more}", recordings[0].start_s))
            if influxdb:
                from twin.outputs.influx import replay_writer

                writer = replay_writer(
                    influxdb,
                    bucket,
                    asset=group[0].stem,
                    model=model,
                    start_s=recordings[0].start_s,
                    seconds=seconds,
                )
                listeners.append(stack.enter_context(writer))
            outcome = replay(model, recordings, *listeners)
        if page:
            page.conclude(outcome)
        print(json.dumps(outcome.line()) if as_json else "\n".join(outcome.lines()), flush=True)
        alarmed |= bool(outcome.alarms)
    if page and report:
        page.write(report)
    raise typer.Exit(fail_on_alarm and alarmed)
