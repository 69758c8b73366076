import json
from collections.abc import Callable
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twin.cli._shared import (
    SOURCES_HELP,
    Channels,
    From,
    ModelArgument,
    ReportOption,
    To,
    check_targets,
    showing_progress,
)

if TYPE_CHECKING:
    from twin.findings import Report


def _progress(tell: Callable[[str], None], rate_hz: float) -> Callable[["Report"], None]:
    return lambda report: tell(f"Replaying: {report.ends.max(initial=0) / rate_hz:.0f} s")


def command(
    model_file: ModelArgument,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=f"Recordings: {SOURCES_HELP}")],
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
    channels: Channels = None,
    start: From = None,
    end: To = None,
) -> None:
    """Run the monitor over recordings."""
    from twin.channel_table import read_channel_table
    from twin.models import load
    from twin.replaying import replay
    from twin.sources.source import nothing_within, sources_of

    sources = sources_of(files, start, end)
    check_targets([report], [model_file, channels, *(source.path for source in sources)])
    model, table, page, outcomes = load(model_file), read_channel_table(channels), None, []
    if report:
        from twin.web.report import HtmlReport

        page = HtmlReport(model, title=model_file.name)
    for group in [sources] if join else [[source] for source in sources]:
        with showing_progress() as tell, ExitStack() as stack:
            tell(f"Reading {group[0].name}")
            recordings = (source.for_model(model, table) for source in group)
            if (begun := next(((piece, rest) for rest in recordings for piece in rest), None)) is None:
                continue
            first, rest = begun
            listeners = [_progress(tell, model.rate_hz)]
            if page:
                more = f" and {len(group) - 1} more, joined" if len(group) > 1 else ""
                listeners.append(page.follow(first.source + more, first.start_s))
            if influxdb:
                from twin.outputs.influx import replay_writer

                pieces = (piece for source in group for piece in source.for_model(model))
                writer = replay_writer(
                    influxdb,
                    bucket,
                    asset=Path(first.source).stem,
                    model=model,
                    start_s=first.start_s,
                    seconds=sum(len(piece) / (piece.rate_hz or model.rate_hz) for piece in pieces),
                )
                listeners.append(stack.enter_context(writer))
            outcomes.append(outcome := replay(model, chain([chain([first], rest)], recordings), *listeners))
        if page:
            page.conclude(outcome)
        print(json.dumps(outcome.line()) if as_json else "\n".join(outcome.lines()), flush=True)
    if not outcomes:
        raise nothing_within(sources)
    if page and report:
        page.write(report)
    raise typer.Exit(fail_on_alarm and any(outcome.alarms for outcome in outcomes))
