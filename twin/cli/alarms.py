import sys
from typing import Annotated

import typer

from twin.cli._operator import By, ConfigPath, Note


def command(
    config: ConfigPath,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each alarm.")] = False,
    open_only: Annotated[bool, typer.Option("--open", help="Leave out resolved alarms.")] = False,
    asset: Annotated[str | None, typer.Option(metavar="NAME", help="List only this asset's.")] = None,
    acknowledge: Annotated[
        str | None, typer.Option("--acknowledge", "--ack", metavar="ID", help="Stop an alarm's reminders.")
    ] = None,
    silence: Annotated[
        str | None, typer.Option(metavar="ASSET_OR_ID", help="Hold back an asset's or an alarm's notices.")
    ] = None,
    duration: Annotated[
        str, typer.Option("--for", metavar="DURATION", help="Of the silence: 30m, 2h, 7d; 0 ends it.")
    ] = "1h",
    by: By = "",
    note: Note = "",
) -> None:
    """List, acknowledge and silence alarms, whether or not the monitor is running."""
    import orjson

    from twin.service import operating
    from twin.service.config import load_config

    settings = load_config(config)
    if acknowledge is not None:
        operating.acknowledge(settings, acknowledge, by, note)
    if silence is not None:
        print(operating.silence(settings, silence, duration, by, note), file=sys.stderr)
    alarms = operating.list_alarms(settings, asset, open_only)
    if as_json:
        sys.stdout.buffer.writelines(orjson.dumps(alarm) + b"\n" for alarm in alarms)
    else:
        print(*operating.table_lines(settings, alarms), sep="\n")
