import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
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
    from twin.alarms.limits import Limit
    from twin.findings import Report
    from twin.models import Model
    from twin.monitor import Monitor
    from twin.outputs.trend_table import Follow
    from twin.replaying import Outcome
    from twin.sources.source import Source
    from twin.web.report import HtmlReport

Files = Annotated[list[str], typer.Argument(metavar="FILE...", help=f"Recordings: {SOURCES_HELP}")]
Join = Annotated[bool, typer.Option("--join", help="Treat the files as one recording, end to end.")]
FailOnAlarm = Annotated[bool, typer.Option("--fail-on-alarm", help="Exit with status 1 after any alarm.")]
InfluxUrl = Annotated[str | None, typer.Option(metavar="URL", help="Also write the results to InfluxDB.")]
Bucket = Annotated[str, typer.Option(help="The InfluxDB bucket or database.")]
Trends = Annotated[
    Path | None,
    typer.Option(metavar="CSV", help="Write the natural frequencies, damping and conditions over time."),
]
Limits = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE,...", help="Such as mode=1,fall_percent=2; repeat it for more."),
]


def _progress(tell: Callable[[str], None], rate_hz: float) -> Callable[["Report"], None]:
    return lambda report: tell(f"Replaying: {report.ends.max(initial=0) / rate_hz:.0f} s")


def replayed(
    model: "Model",
    sources: list["Source"],
    monitor: Callable[[], "Monitor"],
    *,
    join: bool,
    channels: Path | None,
    page: "HtmlReport | None",
    influxdb: str | None,
    bucket: str,
    trends: "Follow | None" = None,
) -> Iterator["Outcome"]:
    """An outcome for each recording, or one for them all; each from a new `monitor`."""
    from twin.channel_table import read_channel_table
    from twin.replaying import replay
    from twin.sources.source import nothing_within

    table, outcome = read_channel_table(channels), None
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
            if trends:
                listeners.append(trends(first.source, first.start_s))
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
            whole = chain([chain([first], rest)], recordings)
            outcome = replay(model, whole, *listeners, monitor=monitor())
        if page:
            page.conclude(outcome)
        yield outcome
    if outcome is None:
        raise nothing_within(sources)


def page_for(model: "Model", title: str, limits: Sequence["Limit"] = ()) -> "HtmlReport":
    from twin.web.report import HtmlReport

    return HtmlReport(model, title, limits)


def limited(model: "Model", texts: list[str]) -> tuple[list["Limit"], Callable[[], "Monitor"]]:
    from twin.monitor import Monitor

    if not texts:
        return [], lambda: Monitor(model)
    from twin.alarms.crossings import LimitedMonitor
    from twin.alarms.limits import Limit, check_limits

    check_limits(limits := [Limit.parse(text) for text in texts], model)
    return limits, lambda: LimitedMonitor(model, limits)


def trends_in(path: Path | None, model: "Model") -> AbstractContextManager["Follow | None"]:
    if not path:
        return nullcontext()
    from twin.outputs.trend_table import trends_writer

    return trends_writer(path, model)


def command(
    model_file: ModelArgument,
    files: Files,
    join: Join = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each recording.")] = False,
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
    """Run the monitor over recordings."""
    from twin.models import load
    from twin.sources.source import sources_of

    sources = sources_of(files, start, end)
    check_targets([report, trends], [model_file, channels, *(source.path for source in sources)])
    model, alarmed = load(model_file), False
    limits, monitor = limited(model, limit or [])
    page = page_for(model, model_file.name, limits) if report else None
    with trends_in(trends, model) as follow:
        for outcome in replayed(
            model,
            sources,
            monitor,
            join=join,
            channels=channels,
            page=page,
            influxdb=influxdb,
            bucket=bucket,
            trends=follow,
        ):
            alarmed |= bool(outcome.alarms)
            print(json.dumps(outcome.line()) if as_json else "\n".join(outcome.lines()), flush=True)
    if page and report:
        page.write(report)
    raise typer.Exit(fail_on_alarm and alarmed)
