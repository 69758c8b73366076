"""Our matrices are small: on them a linear-algebra library's threads cost far more than they gain."""

from contextlib import AbstractContextManager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController


class _SingleThreaded:
    """The setting belongs to the whole process, so the first to enter makes it and the last restores it."""

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock, self._entered, self._usual = Lock(), 0, list[int]()

    def __enter__(self) -> None:
        with self._lock:
            if not self._entered:
                self._usual = [library.num_threads for library in self._libraries]
                for library in self._libraries:
                    library.set_num_threads(1)
            self._entered += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entered -= 1
            if not self._entered:
                for library, threads in zip(self._libraries, self._usual, strict=True):
                    library.set_num_threads(threads)


@cache
def single_threaded() -> AbstractContextManager[None]:
    return _SingleThreaded()
