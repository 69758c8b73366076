import json
from typing import TYPE_CHECKING, Annotated

import typer

from twin.cli._replaying import FailOnAlarm, on_replays
from twin.cli._shared import showing_progress

if TYPE_CHECKING:
    from twin.bulk.replays import Replays


@on_replays
def command(
    replays: "Replays",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON line.")] = False,
    fail_on_alarm: FailOnAlarm = False,
) -> None:
    """What the monitor would have said of a history, and how soon it would have seen a change."""
    with showing_progress() as tell:
        result = replays.backtest(tell)
    print(json.dumps(result.line()) if as_json else "\n".join(result.lines()), flush=True)
    replays.exports.write_page(result.line())
    raise typer.Exit(fail_on_alarm and bool(result.alarms))
