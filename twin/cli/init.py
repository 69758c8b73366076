from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import positive
from twin.cli._shared import showing_progress
from twin.cli.simulate._output import CaFile
from twin.errors import InputError


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="URL|FILE|FOLDER",
            help="A broker, whose password comes from TWIN_MQTT_PASSWORD, or healthy recordings.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="TOML", help="The new configuration.")] = Path("twin.toml"),
    topic: Annotated[
        str | None, typer.Option(help="What to listen to, with + and # if you like.", show_default="all")
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="S", callback=positive, help="How long to listen.")] = 12,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", callback=positive, help="For data that gives none.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="With recordings: the asset's name.")] = None,
    inputs: Annotated[str, typer.Option(metavar="A,B", help="With recordings: the measured loads.")] = "",
    conditions: Annotated[
        str, typer.Option(metavar="E,F", help="With recordings: slow channels such as temperature.")
    ] = "",
    follow: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER|URL", help="With recordings: where live data will come.", show_default="incoming"
        ),
    ] = None,
    ca_file: CaFile = None,
) -> None:
    """Write a configuration from what a broker carries, or from healthy recordings, with their model."""
    from twin.start.config_text import require_new

    require_new(out)
    with showing_progress(log=True) as tell:
        if "://" not in source:
            from twin.fitting.roles import Roles
            from twin.start.from_files import init_from_files

            asked = Roles.listed(inputs, "", conditions)
            lines = init_from_files(source, out, name, rate, asked, follow, topic, ca_file, tell)
        elif name or inputs or conditions or follow:
            raise InputError(
                "--name, --inputs, --conditions and --follow go with recordings, not with a broker"
            )
        else:
            from twin.start.from_broker import init_from_broker

            lines = init_from_broker(source, out, topic or "#", seconds, rate, ca_file, tell)
    print(*lines, sep="\n")
