import json
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import positive
from twin.cli._shared import check_targets, showing_progress
from twin.errors import InputError


def _assignments(texts: list[str]) -> dict[str, Path]:
    pairs = [text.partition("=") for text in texts]
    if not all(name and path for name, _, path in pairs):
        raise InputError("--model takes AIRFRAME=MODEL, since a model holds only for its own kind of wing")
    return {name.strip(): Path(path).expanduser() for name, _, path in pairs}


def command(
    given: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE_OR_FOLDER...", help="Flight logs or recordings. With none, the whole ledger."
        ),
    ] = None,
    store: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep a ledger here. Without it, nothing is kept.")
    ] = None,
    airframes: Annotated[
        Path | None,
        typer.Option(
            metavar="TOML",
            help="Names, limits and models of the airframes.",
            show_default="airframes.toml in a given folder or the store",
        ),
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="AIRFRAME=MODEL", help="Count this airframe's fatigue.")
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(metavar="HZ", callback=positive, help="For recordings with no time column."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[
        Path | None, typer.Option("--report", "--html", metavar="HTML", help="Also write one page.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option("--csv", metavar="CSV", help="Also write a row for each flight.")
    ] = None,
    fail_on_alarm: Annotated[
        bool, typer.Option("--fail-on-alarm", help="Exit with status 1 if an airframe needs inspecting.")
    ] = False,
) -> None:
    """Say which airframes to inspect and why, from their flight logs."""
    models = _assignments(model or [])
    check_targets([report, csv], [*(given or []), airframes, *models.values()])
    with showing_progress() as tell:
        from twin.flights import page, spreadsheet, terminal
        from twin.flights.review import review

        result = review(given or [], store, airframes, models, rate, list(filter(None, [report, csv])), tell)
        if report:
            page.write_page(report, result)
        if csv:
            spreadsheet.write_csv(csv, result)
    if as_json:
        for each in result["unread"]:
            typer.echo(f"warning: {each['file']}: {each['reason']}", err=True)
        print(json.dumps(result))
    else:
        terminal.show(result)
    raise typer.Exit(fail_on_alarm and bool(result["inspect"]))
