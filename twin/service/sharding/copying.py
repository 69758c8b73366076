"""Takes assets, with all that is stored of them, from one journal to another."""

import shutil
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import orjson

from twin.alarms.journal import Journal
from twin.files import replacing
from twin.service.store.sample_log import copy_samples

_SAMPLE_TABLES = ("samples", "former_samples", "segments")
_NAMES = "(SELECT value FROM json_each(?1))"
_ALARMS = f"(SELECT id FROM source.alarms WHERE asset IN {_NAMES})"
_ROWS_WITHOUT_ASSET = {
    "told": f"alarm IN {_ALARMS}",
    "changes": f"json_extract(CAST(record AS TEXT), '$.asset') IN {_NAMES}",
    "outbox": f"alarm IN {_ALARMS} OR ?2 AND coalesce(alarm, '') NOT IN (SELECT id FROM source.alarms)",
    "silences": "true",
}


def copy_assets(source: Path, target: Path, names: Collection[str], with_the_rest: bool) -> None:
    """The rest is what waits in the outbox and speaks of no alarm. Every target gets all silences."""
    listed = orjson.dumps(list(names)).decode()
    with closing(Journal(source)) as old, closing(Journal(target)) as new:
        new.run("ATTACH ? AS source", str(source / old.file_name))
        for table, definition in _tables(new):
            described = new.run("SELECT name, type, pk FROM pragma_table_info(?)", table)
            # A row's number only gives its order, and the target has its own.
            columns = [name for name, kind, key in described if (name, kind, key) != ("id", "INTEGER", 1)]
            which = f"asset IN {_NAMES}" if "asset" in columns else _ROWS_WITHOUT_ASSET.get(table)
            if which and table not in _SAMPLE_TABLES:
                listing, order = ", ".join(columns), "" if "WITHOUT ROWID" in definition else "ORDER BY rowid"
                new.run(
                    f"INSERT OR REPLACE INTO main.{table} ({listing}) SELECT {listing} FROM source.{table} "
                    f"WHERE ?2 IS NOT NULL AND ({which}) {order}",
                    *(listed, with_the_rest),
                )
        files = new.run(
            f"SELECT 'telemetry/' || id || '.parquet' FROM source.alarms WHERE asset IN {_NAMES} UNION "
            f"SELECT 'models/' || fingerprint || '.twin' FROM source.baselines WHERE asset IN {_NAMES}",
            listed,
        )
        new.run("DETACH source")
        copy_samples(old, new, names)
    for (name,) in files:
        if (source / name).exists() and not (target / name).exists():
            with (source / name).open("rb") as file, replacing(target / name) as copy:
                shutil.copyfileobj(file, copy)


def clear(folder: Path, store: Path) -> None:
    """The store's own journal stays, for the client id in it, and so do the models that users were shown."""
    if folder != store:
        shutil.rmtree(folder, ignore_errors=True)
        return
    with closing(Journal(store)) as journal:
        with journal.transaction():
            for table, _ in _tables(journal):
                journal.run(f"DELETE FROM {table}")
        journal.run("VACUUM")
    for name in "samples", "telemetry":
        shutil.rmtree(store / name, ignore_errors=True)
    for name in "worker.json", "worker.lock":
        (store / name).unlink(missing_ok=True)


def _tables(journal: Journal) -> list[tuple[str, str]]:
    return journal.run(
        "SELECT name, sql FROM main.sqlite_master "
        "WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name != 'identity'"
    )
