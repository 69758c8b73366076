"""Numba's compiler, with our options and with types that mypy can follow."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


@cache
def _file_checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


@cache
def _ingredients(function: FunctionType) -> frozenset[str]:
    """All that its machine code is made from. Numba heeds only the function's own file."""
    found = {f"{function.__module__} {_file_checksum(function.__code__.co_filename)}"}
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, int | float):
            found.add(f"{name} {value}")
        elif (called := getattr(value, "__wrapped__", function)) is not function:
            found |= _ingredients(called)
    return frozenset(found)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own first loads all that a compilation needs, SciPy too: 0.5 s. Machine code needs none."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        self._cache_file._source_stamp = sorted(_ingredients(self._py_func))
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compiled(**options: object) -> Callable[[_Function], _Function]:
    """Cached on disk, and free to run beside other threads."""

    def decorate(function: _Function) -> _Function:
        dispatcher = njit(nogil=True, error_model="numpy", **options)(function)
        dispatcher._cache = _QuickCache(function)
        return cast(_Function, dispatcher)

    return decorate
