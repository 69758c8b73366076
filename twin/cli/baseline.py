from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._operator import By, ConfigPath, Note


def command(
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
    from twin.alarms.journal import Journal
    from twin.service.baselines import set_baseline
    from twin.service.config import load_config

    settings = load_config(config)
    entry = settings.asset(asset)
    with closing(Journal(settings.store.path)) as journal:
        resolved = set_baseline(journal, entry, model, by, note, new_part)
    print(f"{asset}: the baseline is now {model or entry.model}")
    if new_part:
        print(f"{asset}: fatigue counts from zero")
    for alarm_id in resolved:
        print(f"{asset}: alarm {alarm_id} is resolved")
