import json
from typing import Annotated

import typer

from twin.cli._shared import Channels, From, ModelArgument, ReportOption, To, check_targets, showing_progress
from twin.cli.replay import Bucket, FailOnAlarm, Files, InfluxUrl, Join, page_for, replayed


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
) -> None:
    """What the monitor would have said of a history, and how soon it would have seen a change."""
    from twin.backtesting.history import History
    from twin.models import load
    from twin.sources.source import sources_of

    sources = sources_of(files, start, end)
    check_targets([report], [model_file, channels, *(source.path for source in sources)])
    history = History(model := load(model_file))
    page = page_for(model, f"Back-test of {model_file.name}") if report else None
    outcomes = list(
        replayed(
            model,
            sources,
            history.monitor,
            join=join,
            channels=channels,
            page=page,
            influxdb=influxdb,
            bucket=bucket,
        )
    )
    with showing_progress() as tell:
        tell("Adding synthetic changes")
        result = history.conclude(outcomes)
    print(json.dumps(result.line()) if as_json else "\n".join(result.lines()), flush=True)
    if page and report:
        page.write(report, result.line())
    raise typer.Exit(fail_on_alarm and bool(result.alarms))
