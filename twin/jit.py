"""Numba's compiler, with our options and with types that mypy can follow."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own first loads all that a compilation needs, SciPy too: 0.5 s. Machine code needs none."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compiled(**options: object) -> Callable[[_Function], _Function]:
    """Cached on disk, and free to run beside other threads."""

    def decorate(function: _Function) -> _Function:
        dispatcher = njit(nogil=True, error_model="numpy", **options)(function)
        dispatcher._cache = _QuickCache(function)
        return cast(_Function, dispatcher)

    return decorate
