"""The `twin multiscale` commands as functions. The names load on first use, to keep the commands quick."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twin.mechanics.diffusion.fields import LogGaussian, TwoPhase, layered
    from twin.mechanics.diffusion.fine import FineSolver
    from twin.mechanics.diffusion.problem import Cooled, Fixed, Flux, Problem
    from twin.multiscale.propagation import propagate
    from twin.multiscale.solving import solve

__all__ = [
    "Cooled",
    "FineSolver",
    "Fixed",
    "Flux",
    "LogGaussian",
    "Problem",
    "TwoPhase",
    "layered",
    "propagate",
    "solve",
]

_HOMES = {
    "twin.mechanics.diffusion.fields": ("LogGaussian", "TwoPhase", "layered"),
    "twin.mechanics.diffusion.fine": ("FineSolver",),
    "twin.mechanics.diffusion.problem": ("Cooled", "Fixed", "Flux", "Problem"),
    "twin.multiscale.propagation": ("propagate",),
    "twin.multiscale.solving": ("solve",),
}


def __getattr__(name: str) -> Any:
    home = next((module for module, names in _HOMES.items() if name in names), None)
    if home is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(home), name)
