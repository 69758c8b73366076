import json
from typing import Annotated

import typer

from twin.cli._shared import Channels, From, ModelArgument, ReportOption, To, check_targets, showing_progress
from twin.cli.replay import (
    Bucket,
    FailOnAlarm,
    Files,
    InfluxUrl,
    Join,
    Limits,
    Trends,
    limited,
    page_for,
    replayed,
    trends_in,
)


def command(
    model_file: ModelArgument,
    files: Files,
    join: Join = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON line.")] = False,
    fail_on_alarm: FailOnAlarm = False,
    report: ReportOption = None,
    influxdb: InfluxUrl = None,
    bucket: Bucket = "twin",
    channels: Channels = None,
    start: From = None,
    end: To = None,
    trends: Trends = None,
    limit: Limits = None,
) -> None:
    """What the monitor would have said of a history, and how soon it would have seen a change."""
    from twin.backtesting.history import History
    from twin.models import load
    from twin.sources.source import sources_of

    sources = sources_of(files, start, end)
    check_targets([report, trends], [model_file, channels, *(source.path for source in sources)])
    history = History(model := load(model_file))
    limits, monitor = limited(model, limit or [])
    page = page_for(model, f"Back-test of {model_file.name}", limits) if report else None
    with trends_in(trends, model) as follow:
        outcomes = list(
            replayed(
                model,
                sources,
                lambda: history.monitor(monitor()),
                join=join,
                channels=channels,
                page=page,
                influxdb=influxdb,
                bucket=bucket,
                trends=follow,
            )
        )
    with showing_progress() as tell:
        tell("Adding synthetic changes")
        result = history.conclude(outcomes)
    print(json.dumps(result.line()) if as_json else "\n".join(result.lines()), flush=True)
    if page and report:
        page.write(report, result.line())
    raise typer.Exit(fail_on_alarm and bool(result.alarms))
