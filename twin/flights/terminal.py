"""The review on a terminal."""

from rich.console import Console
from rich.table import Column, Table

from twin.alarms.wording import printable
from twin.flights import wording
from twin.flights.verdicts import Json

MOST_REMARKS = 20
STYLES = {"inspect": "bold red", "watch": "yellow"}


def show(result: Json) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 120
    console.print(printable(wording.headline(result)), style="bold")
    for airframe in (each for each in result["airframes"] if each["reasons"]):
        console.print(
            f"\n{airframe['status'].upper()} {printable(airframe['name'])}", style=STYLES[airframe["status"]]
        )
        for reason, where in wording.latest_reasons(airframe):
            line = f"{reason['kind']}: {reason['message']}" + f" ({where})" * bool(where)
            console.print(f"  {printable(line)}", soft_wrap=True)
    heads = [f"{name}\n{unit}".lower() for name, unit, _ in wording.FIGURES.values()]
    table = _table("airframe", "status", "flights\ngiven", *heads, "flights\nin all", "hours\nin all")
    for airframe in result["airframes"]:
        flights = wording.given_flights(airframe)
        table.add_row(
            *(printable(airframe["name"]), wording.STATUS_WORDS[airframe["status"]], str(len(flights))),
            *(wording.figure(flights, field) for field in wording.FIGURES),
            *(str(airframe["flight_count"]), f"{airframe['hours']:.2f}"),
        )
    console.print("", table, "")
    if worn := wording.ranked(result):
        table = _table(
            "airframe", "fatigue damage (95 %); 1 ends the life", "flights", "outside the envelope"
        )
        for airframe, fatigue in ((each, each["fatigue"]) for each in worn):
            shares = (str(fatigue["flights"]), f"{fatigue['outside_share']:.1%}")
            table.add_row(printable(airframe["name"]), wording.damage(fatigue), *shares)
        console.print(table, "")
    remarks = list(wording.remarks(result))
    shown = len(result["unread"]) + MOST_REMARKS
    for subject, remark in remarks[:shown]:
        console.print(printable(f"{subject}: {remark}"), style="dim", soft_wrap=True)
    if remarks[shown:]:
        console.print(f"--report and --json give {len(remarks) - shown} more remarks.", style="dim")
    if not result["store"]:
        console.print(
            "Nothing was kept. With --store DIR, later flights are compared with these.", style="dim"
        )


def _table(*heads: str) -> Table:
    figures = (Column(head, justify="right") for head in heads[2:])
    return Table(
        Column(heads[0], overflow="fold"), heads[1], *figures, box=None, pad_edge=False, padding=(0, 1, 0, 1)
    )
