"""One job over many items: in this process, on all of a machine's cores, or on a Ray cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from twin.compute.ray_link import connected
from twin.errors import InputError

WORKER_S = 0.5
"""The least work that is worth another process."""
RAY_ATTEMPTS = 5

Item = TypeVar("Item")
Result = TypeVar("Result")
_Answer = tuple[Any, Exception | None, list[Warning | str]]
_Submit = Callable[[Any], Future[_Answer]]

_job: Callable[[Any], Any]
"""In a worker on this machine."""


class WorkerError(OSError):
    """A worker ended before its job was done."""


def cores() -> int:
    """Those that this process may use, within its affinity and its control group's quota."""
    import loky

    return int(loky.cpu_count())


def in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """The results of futures that are made on demand, no more than `ahead` beyond the one awaited."""
    pending = deque[Future[Result]]()
    for future in futures:
        pending.append(future)
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@dataclass(frozen=True)
class Pool:
    workers: int | None = None
    """By default, as many of the cores as the job can keep busy."""
    ray: str | None = None
    """A cluster's address."""

    def __post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, Integral) and self.workers >= 1):
            raise InputError(f"workers must be a whole number from 1, or left out; not {self.workers!r}")

    @contextmanager
    def sized(self, items: int, cost_s: float) -> Iterator["Pool"]:
        """With its number of workers settled, for a job that takes one core about `cost_s`."""
        if self.ray:
            with connected(self.ray) as ray:
                workers = self.workers or int(ray.cluster_resources().get("CPU", 0))
                yield Pool(max(1, min(workers, items)), self.ray)
            return
        useful = min(items, self.workers or int(cost_s / WORKER_S))
        yield Pool(1 if useful < 2 else useful if self.workers else min(useful, cores()))

    def map(
        self, job: Callable[[Item], Result], items: Sequence[Item], cost_s: float = 0.0
    ) -> Generator[Result, None, None]:
        """In the items' order, with the job's warnings and errors as if it ran here. It may run twice."""
        with self.sized(len(items), cost_s) as pool:
            assert pool.workers
            if pool.workers == 1 and not pool.ray:
                yield from map(partial(_alone, job), items)
                return
            ahead = pool.workers - 1 if pool.ray and self.workers else 2 * pool.workers
            with _on_ray(job, pool.ray) if pool.ray else _on_cores(job, pool.workers) as submit:
                for result, error, messages in in_order(map(submit, items), ahead):
                    for message in messages:
                        warnings.warn(message, stacklevel=2)
                    if error:
                        raise error
                    yield result


def _alone(job: Callable[[Item], Result], item: Item) -> Result:
    """With one thread for linear algebra, whose rounding would depend on their number."""
    from twin.compute.threads import single_threaded

    with single_threaded():
        return job(item)


def _answer(job: Callable[[Any], Any], item: Any) -> _Answer:
    result, failure = None, None
    with warnings.catch_warnings(record=True) as caught:
        try:
            result = _alone(job, item)
        except (InputError, OSError) as error:
            failure = error
    return result, failure, [each.message for each in caught]


@contextmanager
def _on_cores(job: Callable[[Any], Any], workers: int) -> Iterator[_Submit]:
    import loky

    # A fork starts at once, with all that is imported; but it is unsafe beside other threads.
    may_fork = sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules
    context = multiprocessing.get_context("fork") if may_fork else None
    executor = loky.ProcessPoolExecutor(workers, context=context, initializer=_begin, initargs=(job,))
    try:
        yield partial(executor.submit, _work)
    except BrokenExecutor:
        raise WorkerError("a worker was killed, perhaps for lack of memory; try fewer --workers") from None
    finally:
        executor.shutdown(kill_workers=True)


def _begin(job: Callable[[Any], Any]) -> None:
    """Ctrl-C is the parent's business, and no worker outlives it."""
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        threading.Event().wait(0.5)
    os._exit(1)


def _work(item: Any) -> _Answer:
    return _answer(_job, item)


@contextmanager
def _on_ray(job: Callable[[Any], Any], address: str) -> Iterator[_Submit]:
    with connected(address) as ray:
        task = ray.remote(max_retries=RAY_ATTEMPTS - 1, scheduling_strategy="SPREAD")(_on_node)
        # As bytes, since Ray would hand arrays over read-only.
        shipped = ray.put(ray.cloudpickle.dumps(job))
        try:
            yield lambda item: task.remote(shipped, item, Path.cwd()).future()
        except ray.exceptions.RayError as error:
            raise WorkerError(f"the cluster could not finish the job: {error}") from None


def _on_node(job: bytes, item: Any, folder: Path) -> _Answer:
    from ray import cloudpickle

    with suppress(OSError):
        os.chdir(folder)
    return _answer(cloudpickle.loads(job), item)
