import json
from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[Path, typer.Argument(help="A recording: delimited text, Parquet or MAT.")],
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="For a file with no time column.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what is read from a recording: rate, samples, channels and units."""
    from twin.readers import read
    from twin.readers.summary import summarise

    recording = read(file, rate)
    summary = summarise(recording)
    if as_json:
        print(json.dumps(summary))
        return

    from rich.console import Console
    from rich.table import Column, Table

    from twin.alarms.wording import printable

    if recording.rate_hz is None:
        print(f"{summary['samples']:,} samples, at a rate that the file does not state (give --rate)")
    else:
        seconds = len(recording) / recording.rate_hz
        print(f"{summary['samples']:,} samples at {recording.rate_hz:g} Hz, {seconds:g} s")
    figures = (Column(name, justify="right", no_wrap=True) for name in ("first", "mean", "rms", "missing"))
    table = Table(Column("channel", overflow="fold"), Column("unit", overflow="fold"), *figures, box=None)
    for name, channel in summary["channels"].items():
        values = (channel["first"], channel["mean"], channel["rms"])
        shown = ("-" if value is None else f"{value:.6g}" for value in values)
        table.add_row(printable(name), printable(channel["unit"] or ""), *shown, f"{channel['missing']:,}")
    Console(markup=False, emoji=False, highlight=False).print(table)
