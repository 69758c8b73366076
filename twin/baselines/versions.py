"""Puts an extended model in the place of the old one, which is kept."""

import shutil
from collections.abc import Callable
from itertools import count
from pathlib import Path

from twin.alarms.book import AlarmBook, check_signature
from twin.alarms.journal import Journal
from twin.errors import InputError
from twin.files import replacing
from twin.models import Model, load
from twin.service.config import load_config
from twin.service.sharding.layout import in_journal_of
from twin.service.store.baselines import Baseline, Baselines

Extend = Callable[[Model], Model]


def extend_file(path: Path, out: Path | None, extend: Extend) -> tuple[Model, Path]:
    """The new model, and where the old one is."""
    new = extend(old := load(path))
    if out:
        new.save(out)
        return new, path
    if load(path).fingerprint != old.fingerprint:
        raise InputError(f"{path} was replaced meanwhile, and is left as it is; extend it again")
    names = (path.with_name(f"{path.stem}.v{number}{path.suffix}") for number in count(1))
    former = next(name for name in names if not name.exists())
    with path.open("rb") as source, replacing(former) as copy:
        shutil.copyfileobj(source, copy)
    new.save(path)
    return new, former


def extend_asset(
    config: Path, name: str, by: str, note: str, extend: Extend
) -> tuple[Model, Path, list[str]]:
    """The new model, where the old one is, and the alarms that were resolved."""
    check_signature(by, note)
    settings = load_config(config)
    configured = load(settings.asset(name).model)

    def in_use(journal: Journal) -> tuple[Baseline | None, Model]:
        baselines = Baselines(journal)
        current = baselines.current(name)
        # As at a start: a changed file takes over, unless a damage alarm is open.
        is_alarmed = AlarmBook(journal).open_alarm(name, "damage")
        stays = current and (current.configured == configured.fingerprint or is_alarmed)
        if current and stays and current.fingerprint != configured.fingerprint:
            return current, baselines.model(current)
        return current, configured

    current, old = in_journal_of(settings.store.path, name, in_use)
    new = extend(old)

    def take_over(journal: Journal) -> tuple[Path, list[str]]:
        baselines = Baselines(journal)
        old.save(former := baselines.path(old.fingerprint))
        with journal.transaction():
            latest = baselines.current(name)
            if latest and latest != current and latest.fingerprint != old.fingerprint:
                raise InputError(f"{name} got another baseline meanwhile, which stays; extend it again")
            return former, baselines.set(name, new, configured.fingerprint, by, note or "baseline extended")

    return new, *in_journal_of(settings.store.path, name, take_over)
