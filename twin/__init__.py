"""A digital-twin streaming monitor. The names load on first use, so that `twin --help` stays quick."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twin.api import fit, predict, replay
    from twin.errors import DataWarning, InputError
    from twin.models import Model, load
    from twin.monitor import Monitor
    from twin.readers import read
    from twin.signals import Frame, Recording

__all__ = [
    "DataWarning",
    "Frame",
    "InputError",
    "Model",
    "Monitor",
    "Recording",
    "fit",
    "load",
    "predict",
    "read",
    "replay",
]

_HOMES = {
    "api": ("fit", "predict", "replay"),
    "errors": ("DataWarning", "InputError"),
    "models": ("Model", "load"),
    "monitor": ("Monitor",),
    "readers": ("read",),
    "signals": ("Frame", "Recording"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
