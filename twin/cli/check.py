import json
from typing import Annotated

import typer

from twin.cli._operator import ConfigPath
from twin.cli._options import positive


def command(
    config: ConfigPath,
    seconds: Annotated[
        float, typer.Option(metavar="S", callback=positive, help="The longest wait for the assets' messages.")
    ] = 12,
    notify: Annotated[
        bool, typer.Option("--notify", help="Also send a test notice to each subscription.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each check.")] = False,
) -> None:
    """Test a configuration and each service in it, with a real write and read."""
    from twin.start.checks import CONFIGURATION, check

    status = 0
    for result in check(config, seconds, notify):
        print(json.dumps(vars(result)) if as_json else result.line(), flush=True)
        if result.status == "failed":
            status = 2 if result.check == CONFIGURATION else 1
    raise typer.Exit(status)
