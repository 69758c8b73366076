"""`twin flights` from end to end: files into the ledger, and the ledger to verdicts."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from twin.errors import DataWarning, InputError
from twin.flights.intake import Intake
from twin.flights.ledger import Ledger
from twin.flights.roster import Roster
from twin.flights.sources import find_files
from twin.flights.verdicts import Json, Judge
from twin.flights.wear import WearModel


def review(
    given: Sequence[Path],
    store: Path | None = None,
    mapping: Path | None = None,
    models: Mapping[str, Path] | None = None,
    rate_hz: float | None = None,
    outputs: Sequence[Path] = (),
    tell: Callable[[str], None] = lambda _: None,
) -> Json:
    """Judges the given flights, or with none given all of the store's. Without a store nothing is kept."""
    if not given and not (store and (store / Ledger.file_name).is_file()):
        raise InputError("give flight logs or folders of them, or --store with a ledger in it")
    if not (files := find_files(given, outputs)) and given:
        raise InputError(f"found no flight logs or recordings in {', '.join(map(str, given))}")
    roster = Roster.find(mapping, [*given, *filter(None, [store])])
    paths = {each.name: each.model for each in roster.airframes if each.model} | dict(models or {})
    loaded = {path: WearModel.load(path) for path in set(paths.values())}
    with TemporaryDirectory() as scratch, closing(Ledger(store or Path(scratch))) as ledger:
        intake = Intake(ledger, rate_hz, tell)
        intake.take(files, roster)
        if given and not intake.logs:
            raise InputError("; ".join(f"{path}: {why}" for path, why in list(intake.unread.items())[:5]))
        named = {name: loaded[path] for name, path in paths.items()}
        intake.wear(named)
        with ledger.transaction():
            entries, owners = ledger.entries(), ledger.owners()
    judge = Judge(roster, named, intake, entries, owners)
    if strangers := sorted((models or {}).keys() - judge.identities.keys()):
        raise InputError(
            f"--model names {strangers[0]!r}, but the airframes are {', '.join(judge.identities)}"
        )
    for each in roster.airframes:
        if not (each.serials or each.files or each.name in judge.identities):
            message = f"the mapping file names {each.name!r}, but no folder or board has that name"
            warnings.warn(message, DataWarning, stacklevel=2)
    return judge.result(store)
