"""Which model judges each asset. The store keeps its own copy, and a record of who chose it."""

import logging
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from twin.alarms.book import AlarmBook, check_signature
from twin.alarms.journal import Journal
from twin.alarms.wording import format_time, printable
from twin.errors import InputError
from twin.findings import Kind
from twin.models import Model, load
from twin.service.settings import AssetSettings

_BY_CONFIGURATION = "the configuration"
_MODELS_OWN_KINDS: tuple[Kind, ...] = ("damage", "sensor-fault", "outside-calibration", "limit")

_log = logging.getLogger(__name__)


class Baseline(NamedTuple):
    id: int
    asset: str
    fingerprint: str
    configured: str
    """The fingerprint of the file that the configuration named at the time."""
    set_by: str
    set_at: float
    note: str


def loader() -> Callable[[Path], Model]:
    """Reads each file once, and keeps one model for all copies of a file."""
    known: dict[str, Model] = {}
    return cache(lambda path: known.setdefault((model := load(path)).fingerprint, model))


class Baselines:
    def __init__(self, journal: Journal, now: Callable[[], float] = time.time) -> None:
        self._journal, self._now = journal, now
        self._book = AlarmBook(journal, now)
        self._saved: set[Path] = set()
        self._load = loader()

    def current(self, asset: str) -> Baseline | None:
        rows = self._journal.run("SELECT * FROM baselines WHERE asset = ? ORDER BY id DESC LIMIT 1", asset)
        return Baseline(*rows[0]) if rows else None

    def since(self, baseline_id: int) -> list[Baseline]:
        rows = self._journal.run("SELECT * FROM baselines WHERE id > ? ORDER BY id", baseline_id)
        return [Baseline(*row) for row in rows]

    def model(self, baseline: Baseline) -> Model:
        try:
            return self._load(self.path(baseline.fingerprint))
        except InputError as error:
            raise InputError(f"{error}; give {baseline.asset} a new one with `twin baseline`") from None

    def set(self, asset: str, model: Model, configured: str, by: str, note: str = "") -> list[str]:
        """From now on `model` judges the asset, afresh. Returns the ids of the alarms that this resolves."""
        check_signature(by, note)
        if (path := self.path(model.fingerprint)) not in self._saved:
            path.parent.mkdir(exist_ok=True)
            model.save(path)
            self._saved.add(path)
        with self._journal.transaction():
            self._journal.run(
                "INSERT INTO baselines VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                *(asset, model.fingerprint, configured, by, self._now(), note),
            )
            self._journal.run("DELETE FROM checkpoints WHERE asset = ?", asset)
            self._journal.run("DELETE FROM limits WHERE asset = ?", asset)
            self._journal.run("DELETE FROM airframes WHERE asset = ?", asset)
            if model.wear_key is not None:
                self._journal.run("INSERT INTO airframes VALUES (?)", asset)
            time_s = self._journal.value("SELECT time_s FROM progress WHERE asset = ?", asset) or self._now()
            resolved = [self._book.resolve(asset, kind, time_s, by, note) for kind in _MODELS_OWN_KINDS]
        return [alarm.id for alarm in resolved if alarm]

    def replace_part(self, asset: str) -> None:
        """Fatigue counts from zero with the current baseline. The former part's flights stay in the store."""
        self._journal.run(
            "UPDATE flights SET replaced = (SELECT max(id) FROM baselines WHERE asset = ?1) "
            "WHERE asset = ?1 AND replaced IS NULL",
            asset,
        )

    def at_start(self, asset: AssetSettings, configured: Model) -> Model:
        """A changed model file is the new baseline, unless that would end a damage alarm unsigned."""
        current, fingerprint = self.current(asset.name), configured.fingerprint
        if current and fingerprint == current.fingerprint:
            self._journal.run("UPDATE baselines SET configured = ? WHERE id = ?", fingerprint, current.id)
            return configured
        if current and fingerprint == current.configured:
            who, when = printable(current.set_by), format_time(current.set_at)
            _log.info("%s: using the baseline that %s set at %s, not %s", asset.name, who, when, asset.model)
            return self.model(current)
        if current and (alarm := self._book.open_alarm(asset.name, "damage")):
            _log.warning(
                "%s: the model %s has changed while damage alarm %s is open, so the former model stays in "
                "use. To take the new one and resolve the alarm, run `twin baseline`",
                *(asset.name, asset.model, alarm.id),
            )
            return self.model(current)
        if current:
            _log.warning("%s: the model %s has changed; it is the new baseline", asset.name, asset.model)
        self.set(asset.name, configured, fingerprint, _BY_CONFIGURATION)
        return configured

    def path(self, fingerprint: str) -> Path:
        return self._journal.folder / "models" / f"{fingerprint}.twin"


def set_baseline(
    journal: Journal,
    asset: AssetSettings,
    model_path: Path | None,
    by: str,
    note: str = "",
    new_part: bool = False,
) -> list[str]:
    """The operator's command: `model_path`, or else the configured file, is the asset's baseline."""
    configured = load(asset.model)
    model = load(model_path) if model_path else configured
    if new_part and model.wear_key is None:
        raise InputError(
            f"--new-part restarts the count of fatigue, and the model of {asset.name} counts none"
        )
    baselines = Baselines(journal)
    with journal.transaction():
        resolved = baselines.set(asset.name, model, configured.fingerprint, by, note)
        if new_part:
            baselines.replace_part(asset.name)
    return resolved
