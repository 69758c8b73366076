"""The C heap, which NumPy's arrays live on."""

import ctypes
import platform

_IS_GLIBC = platform.libc_ver()[0] == "glibc"


def release_free_memory() -> None:
    """glibc keeps the most that a burst ever needed, wherever a lasting array lies above it."""
    if _IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
