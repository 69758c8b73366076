"""A digital-twin streaming monitor. The names load on first use, so that `twin --help` stays quick."""

from typing import TYPE_CHECKING

from twin.lazy import on_first_use

if TYPE_CHECKING:
    from twin.api import backtest, extend, fit, predict, replay, replay_each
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
    "backtest",
    "extend",
    "fit",
    "load",
    "predict",
    "read",
    "replay",
    "replay_each",
]

_HOMES = {
    "api": ("backtest", "extend", "fit", "predict", "replay", "replay_each"),
    "errors": ("DataWarning", "InputError"),
    "models": ("Model", "load"),
    "monitor": ("Monitor",),
    "readers": ("read",),
    "signals": ("Frame", "Recording"),
}
__getattr__ = on_first_use(__name__, _HOMES)
