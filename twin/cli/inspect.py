import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twin.cli._shared import Files, From, To

if TYPE_CHECKING:
    from twin.readers.summary import Summary


def command(
    files: Files,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="For a file with no time column.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each.")] = False,
    start: From = None,
    end: To = None,
) -> None:
    """Show what is read from a recording: rate, samples, channels and units."""
    from twin.sources.source import nothing_within, sources_of

    sources, shown = sources_of(files, start, end), 0
    named = len(files) > 1 or Path(files[0]).is_dir()
    for source in sources:
        if not (summary := source.summary(rate))["channels"]:
            continue
        shown += 1
        if as_json:
            print(json.dumps({"file": source.name, **summary} if named else summary))
        else:
            _show(summary, f"{source.name}: " * named)
    if not shown:
        raise nothing_within(sources)


def _show(summary: "Summary", title: str) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from twin.alarms.wording import printable

    own = ["rate", "samples"] * any("rate" in channel for channel in summary["channels"].values())
    if summary["rate"] is None:
        print(
            f"{printable(title)}{summary['samples']:,} samples, "
            "at a rate that the file does not state (give --rate)"
        )
    else:
        seconds = summary["samples"] / summary["rate"]
        print(f"{printable(title)}{summary['samples']:,} samples at {summary['rate']:g} Hz, {seconds:g} s")
    figures = (
        Column(name, justify="right", no_wrap=True) for name in ("first", "mean", "rms", "missing", *own)
    )
    table = Table(Column("channel", overflow="fold"), Column("unit", overflow="fold"), *figures, box=None)
    for name, channel in summary["channels"].items():
        values = (channel["first"], channel["mean"], channel["rms"])
        shown = ["-" if value is None else f"{value:.{4 if own else 6}g}" for value in values]
        shown.append(f"{channel['missing']:,}")
        if own:
            shown += [f"{channel['rate']:.4g}" if channel["rate"] else "-", f"{channel['samples']:,}"]
        table.add_row(printable(name), printable(channel["unit"] or ""), *shown)
    Console(markup=False, emoji=False, highlight=False).print(table)
