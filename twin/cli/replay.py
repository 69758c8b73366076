import json
from typing import TYPE_CHECKING, Annotated

import typer

from twin.cli._replaying import FailOnAlarm, on_replays
from twin.cli._shared import Ray, Workers, showing_progress

if TYPE_CHECKING:
    from twin.bulk.replays import Replays


@on_replays
def command(
    replays: "Replays",
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each recording.")] = False,
    fail_on_alarm: FailOnAlarm = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Run the monitor over recordings."""
    from twin.compute.pool import Pool

    alarmed = False
    with showing_progress() as tell:
        for outcome in replays.outcomes(Pool(workers, ray), tell):
            alarmed |= bool(outcome.alarms)
            tell("")
            print(json.dumps(outcome.line()) if as_json else "\n".join(outcome.lines()), flush=True)
    raise typer.Exit(fail_on_alarm and alarmed)
