"""Where a store's journals lie, and the way to them for a command that runs beside the monitor.

SQLite lets only processes of one machine share a file. So a worker locks its folder and signs it, and whoever
finds it held from another machine has the work done there.
"""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import orjson
from filelock import FileLock, Timeout

from twin.alarms.journal import FILE_NAME, Journal, StoreError
from twin.errors import InputError
from twin.files import replacing

FORMAT_VERSION = 1
ALONE = 0
"""The number of workers of a monitor that judges in its own process, on the store's own journal."""
LEASE_S = 30.0
"""A worker that has not heard from the head for so long ends itself, which frees its folder."""

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Layout:
    workers: int = ALONE
    next: int | None = None
    """The number to which a move has begun."""
    subscribed: bool = False
    """The sessions of the next workers are collecting messages."""
    former: int | None = None
    """The number whose journals have been copied, and are yet to be cleared."""

    @classmethod
    def read(cls, store: Path) -> "Layout":
        path = store / "workers" / "layout.json"
        try:
            fields = orjson.loads(path.read_bytes())
            if (version := fields.pop("format")) <= FORMAT_VERSION:
                return cls(**fields)
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
        raise InputError(f"{path} has format {version}, from a newer release of twin")

    def write(self, store: Path) -> None:
        with replacing(store / "workers" / "layout.json") as file:
            file.write(orjson.dumps({"format": FORMAT_VERSION} | asdict(self)))


def folders(store: Path, workers: int) -> list[Path]:
    return [store / "workers" / f"{number + 1}-of-{workers}" for number in range(workers)] or [store]


@contextmanager
def locked(path: Path, patience_s: float, refusal: Exception) -> Iterator[None]:
    """The system frees it when the process ends, however that happens."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=patience_s)
    except Timeout:
        raise refusal from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def holding(folder: Path, cluster: str | None = None, node: str | None = None) -> Iterator[None]:
    """Be the only worker on a folder. One that was cut off is waited for."""
    with locked(folder / "worker.lock", 2 * LEASE_S, StoreError(f"another worker still holds {folder}")):
        with replacing(folder / "worker.json") as file:
            file.write(orjson.dumps({"host": socket.gethostname(), "cluster": cluster, "node": node}))
        yield


@contextmanager
def standing_still(store: Path) -> Iterator[None]:
    """Nobody may write to a journal while it is being copied."""
    refusal = StoreError(f"the store {store} is being shared out among other workers; try again later")
    with locked(store / "workers" / "layout.lock", LEASE_S, refusal):
        yield


def in_journals(store: Path, work: Callable[[Journal], _Result]) -> list[_Result]:
    """What `work` gives for each journal; nothing where there is no store. It may run on another machine."""
    with _settled(store) as places:
        return _visit([folder for folder in places if _has_journal(folder)], work)


def in_journal_of(store: Path, asset_or_alarm: str, work: Callable[[Journal], _Result]) -> _Result:
    """An asset that no journal knows yet goes to the first, and stays there."""
    with _settled(store) as places:
        knows = _visit(places, partial(_knows, asset_or_alarm)) if len(places) > 1 else [True]
        return _visit([places[knows.index(max(knows))]], work)[0]


def _knows(name: str, journal: Journal) -> bool:
    query = "SELECT 1 FROM baselines WHERE asset = ?1 UNION ALL SELECT 1 FROM alarms WHERE id = ?1"
    return bool(journal.run(query, name))


def _has_journal(folder: Path) -> bool:
    """One that may not be read is an error, not one without alarms."""
    try:
        return bool((folder / FILE_NAME).stat())
    except FileNotFoundError:
        return False


@contextmanager
def _settled(store: Path) -> Iterator[list[Path]]:
    with ExitStack() as stack:
        if Layout.read(store) != Layout():
            stack.enter_context(standing_still(store))
        yield folders(store, Layout.read(store).workers)


def _visit(places: Sequence[Path], work: Callable[[Journal], _Result]) -> list[_Result]:
    results, elsewhere = dict[Path, _Result](), dict[Path, str]()
    for folder in places:
        with ExitStack() as stack:
            if holder := _distant_holder(folder, stack):
                cluster, elsewhere[folder] = holder["cluster"], holder["node"]
            else:
                results[folder] = in_journal(folder, work)
    if elsewhere:
        from twin.service.sharding.nodes import run_on_nodes

        jobs = [(node, partial(in_journal, folder, work)) for folder, node in elsewhere.items()]
        results.update(zip(elsewhere, run_on_nodes(cluster, jobs), strict=True))
    return [results[folder] for folder in places]


def _distant_holder(folder: Path, stack: ExitStack) -> Any:
    """Its signature, if a worker on another machine holds the folder. A free one is kept free meanwhile."""
    if not (signature := folder / "worker.json").exists():
        return None
    try:
        stack.enter_context(locked(folder / "worker.lock", 0, BlockingIOError()))
    except BlockingIOError:
        holder = orjson.loads(signature.read_bytes())
        return holder if holder["node"] and holder["host"] != socket.gethostname() else None
    return None


def in_journal(folder: Path, work: Callable[[Journal], _Result]) -> _Result:
    with closing(Journal(folder)) as journal:
        return work(journal)
