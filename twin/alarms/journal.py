"""The store's SQLite file. What one transaction writes is on disk when it ends, or not there at all."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any, Protocol, TypeVar

from twin.errors import InputError

FORMAT_VERSION = 5
FILE_NAME = "journal.sqlite"
BUSY_TIMEOUT_S = 30.0
_WAL_KEPT_BYTES = _CACHE_BYTES = 16 * 2**20
_WAL_PAGES = 3000
"""The same pages change again and again, so copying them out less often is less work."""


class StoreError(OSError):
    """The store cannot be read or written."""


class Companion(Protocol):
    """Something outside the journal that must be on disk before a transaction is."""

    def finish(self) -> None: ...


_Companion = TypeVar("_Companion", bound=Companion)


class Journal:
    """One connection, which threads may share. Other processes may have the same journal open."""

    file_name, format_version = FILE_NAME, FORMAT_VERSION
    scripts = __package__
    """The package whose format-N.sql takes a file from format N - 1 to N."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        self._deferred: dict[str, list[tuple[object, ...]]] = defaultdict(list)
        self._companions: dict[object, Any] = {}
        if folder.is_file():
            raise InputError(f"the store {folder} is a file; it must be a folder")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._connection = sqlite3.connect(
                folder / self.file_name, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from None
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        if (version := self.value("PRAGMA user_version")) > self.format_version:
            raise InputError(
                f"the store {self.folder} has format {version}, from a newer release of twin; "
                f"this one reads up to format {self.format_version}"
            )
        for setting in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "secure_delete = OFF",
            f"cache_size = -{_CACHE_BYTES // 1024}",
            f"wal_autocheckpoint = {_WAL_PAGES}",
            f"journal_size_limit = {_WAL_KEPT_BYTES}",
        ):
            self.run(f"PRAGMA {setting}")
        if version < self.format_version:
            with self.transaction():
                # Read again, since another process may have been quicker.
                for step in range(self.value("PRAGMA user_version") + 1, self.format_version + 1):
                    script = resources.files(self.scripts) / f"format-{step}.sql"
                    for statement in script.read_text().split(";\n"):
                        self.run(statement)
                    self.run(f"PRAGMA user_version = {step}")

    def run(self, statement: str, *values: object) -> list[Any]:
        """The statement's rows."""
        with self._lock:
            try:
                while self._deferred:
                    self._connection.executemany(*self._deferred.popitem())
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise self._explained(error) from None

    def defer(self, statement: str, *values: object) -> None:
        """Within a transaction: run it before the next `run`, together with all others of the same text."""
        self._deferred[statement].append(values)

    def until_commit(self, kind: Callable[["Journal"], _Companion]) -> _Companion:
        """The present transaction's only companion of that kind."""
        companion: _Companion = self._companions.get(kind) or self._companions.setdefault(kind, kind(self))
        return companion

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Within another transaction, this joins it."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE")
            try:
                yield
                for companion in self._companions.values():
                    companion.finish()
                self.run("COMMIT")
            except BaseException:
                self._deferred.clear()
                with suppress(sqlite3.Error):
                    self._connection.rollback()
                raise
            finally:
                self._companions.clear()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def unwritable(self, error: Exception) -> StoreError:
        return StoreError(
            f"cannot write to the store {self.folder}: its disk is full or failing ({error}). "
            "What it held is intact; free some space and start again"
        )

    def _explained(self, error: sqlite3.DatabaseError) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return self.unwritable(error)
        if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            return InputError(f"{self.folder / self.file_name} is damaged or is no journal: {error}")
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY):
            return StoreError(f"cannot use the store {self.folder}: {error}")
        return error
