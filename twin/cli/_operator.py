"""Arguments that the commands for a configured monitor share."""

import getpass
from pathlib import Path
from typing import Annotated

import typer


def _or_login_name(name: str) -> str:
    try:
        return name or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""


ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The monitor's TOML file.")]
By = Annotated[
    str,
    typer.Option(metavar="NAME", callback=_or_login_name, help="Who does this; your login name by default."),
]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Kept with the record.")]
