"""Puts an extended model in the place of the old one, which is kept."""

import shutil
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path

from twin.alarms.book import AlarmBook, check_signature
from twin.alarms.journal import Journal
from twin.errors import InputError
from twin.files import replacing
from twin.models import Model, load
from twin.service.baselines import Baselines
from twin.service.config import load_config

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
    configured = load((asset := settings.asset(name)).model)
    with closing(Journal(settings.store.path)) as journal:
        baselines, old = Baselines(journal), configured
        current = baselines.current(asset.name)
        # As at a start: a changed file takes over, unless a damage alarm is open.
        is_alarmed = AlarmBook(journal).open_alarm(asset.name, "damage")
        if current and (current.configured == configured.fingerprint or is_alarmed):
            old = configured if current.fingerprint == configured.fingerprint else baselines.model(current)
        new, former = extend(old), baselines.path(old.fingerprint)
        old.save(former)
        with journal.transaction():
            latest = baselines.current(asset.name)
            if latest and latest != current and latest.fingerprint != old.fingerprint:
                raise InputError(f"{asset.name} got another baseline meanwhile, which stays; extend it again")
            resolved = baselines.set(asset.name, new, configured.fingerprint, by, note or "baseline extended")
    return new, former, resolved
