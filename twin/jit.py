"""Numba's compiler, with our options and with types that mypy can follow."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(**options: object) -> Callable[[_Function], _Function]:
    """Cached on disk, and free to run beside other threads."""
    return cast(
        Callable[[_Function], _Function], njit(cache=True, nogil=True, error_model="numpy", **options)
    )
