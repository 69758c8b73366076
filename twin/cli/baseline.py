import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from twin.cli._operator import By, ConfigPath, Note
from twin.cli._shared import SOURCES_HELP, Channels, From, To, check_targets, showing_progress
from twin.errors import InputError

if TYPE_CHECKING:
    from twin.models import Model


class _SetByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if is_named else ["set", *args])


command = typer.Typer(
    cls=_SetByDefault,
    help="Replace or extend a baseline. `twin baseline CONFIG ASSET [MODEL]` is short for `set`.",
    no_args_is_help=True,
)


@command.command("set")
def set_(
    config: ConfigPath,
    asset: Annotated[str, typer.Argument(help="The asset's name.")],
    model: Annotated[
        Path | None, typer.Argument(help="The new model; the configured file by default.")
    ] = None,
    new_part: Annotated[
        bool, typer.Option("--new-part", help="The tube was replaced: count its fatigue from zero.")
    ] = False,
    by: By = "",
    note: Note = "",
) -> None:
    """After a repair, give an asset a new baseline and resolve its damage alarm."""
    from twin.service.config import load_config
    from twin.service.sharding.layout import in_journal_of
    from twin.service.store.baselines import set_baseline

    settings = load_config(config)
    entry = settings.asset(asset)
    path = model and model.absolute()
    resolved = in_journal_of(
        settings.store.path, asset, lambda journal: set_baseline(journal, entry, path, by, note, new_part)
    )
    print(f"{asset}: the baseline is now {model or entry.model}")
    if new_part:
        print(f"{asset}: fatigue counts from zero")
    for alarm_id in resolved:
        print(f"{asset}: alarm {alarm_id} is resolved")


@command.command()
def extend(
    target: Annotated[
        Path, typer.Argument(metavar="MODEL|CONFIG", help="A model file, or the monitor's .toml file.")
    ],
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="[ASSET] FILE...",
            help=f"After CONFIG, the asset's name. The healthy period: {SOURCES_HELP}",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Write the new model here, and leave the old one.")
    ] = None,
    start: From = None,
    end: To = None,
    channels: Channels = None,
    structure: Annotated[
        Path | None,
        typer.Option(metavar="TOML", help="For matrices that were too large to keep in the model."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask if the period looks like damage.")] = False,
    by: By = "",
    note: Note = "",
) -> None:
    """Add a period that you know to be healthy to a baseline, and keep the old version."""
    from twin.baselines import extending, versions
    from twin.baselines.sample import Material
    from twin.channel_table import read_channel_table

    asset, *files = files if target.suffix.lower() == ".toml" else ["", *files]
    if not files or (asset and out):
        raise InputError(
            "give a model and recordings, or a configuration, an asset and recordings but no --out"
        )
    out = None if out and out.resolve() == target.resolve() else out

    def extended(old: "Model") -> "Model":
        material = Material(files, old.rate_hz, start, end)
        check_targets([out], [*material.paths, structure, channels])
        with showing_progress(log=True) as tell:
            extension = extending.Extension.of(old, material, read_channel_table(channels), structure, tell)
        if extension.doubts and not yes and sys.stdin.isatty():
            typer.confirm("Add it to the baseline all the same?", abort=True, err=True)
        with showing_progress(log=True) as tell:
            return extension.fitted(tell)

    if asset:
        model, former, resolved = versions.extend_asset(target, asset, by, note, extended)
        done = [
            f"{asset}: the baseline is extended",
            *(f"{asset}: alarm {each} is resolved" for each in resolved),
        ]
        way_back = f"run: {shlex.join(['twin', 'baseline', str(target), asset, str(former)])}"
    else:
        model, former = versions.extend_file(target, out, extended)
        done, way_back = [f"Wrote {out or target}"], "use that" if out else f"copy it over {target}"
    print(*model.summary.lines(), *done, f"The old version is {former}. To go back, {way_back}", sep="\n")
