"""Our matrices are small: on them a linear-algebra library's threads cost far more than they gain."""

import sys
from contextlib import AbstractContextManager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController


class _SingleThreaded:
    """The setting belongs to the whole process, so the first to enter makes it and the last restores it."""

    def __init__(self) -> None:
        self._lock, self._entered, self._usual = Lock(), 0, dict[str, tuple[Any, int]]()

    def __enter__(self) -> None:
        with self._lock:
            for library in _libraries(with_scipy="scipy.linalg" in sys.modules):
                if library.filepath not in self._usual:
                    self._usual[library.filepath] = library, library.num_threads
                    library.set_num_threads(1)
            self._entered += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entered -= 1
            while not self._entered and self._usual:
                library, threads = self._usual.popitem()[1]
                library.set_num_threads(threads)


@cache
def _libraries(*, with_scipy: bool) -> list[Any]:
    """SciPy brings one of its own, and is loaded only when it is needed."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def single_threaded() -> AbstractContextManager[None]:
    return _SingleThreaded()
