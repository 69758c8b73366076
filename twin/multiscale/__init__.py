"""The `twin multiscale` commands as functions. The names load on first use, to keep the commands quick."""

from typing import TYPE_CHECKING

from twin.lazy import on_first_use

if TYPE_CHECKING:
    from twin.mechanics.diffusion.fields import LogGaussian, TwoPhase, layered
    from twin.mechanics.diffusion.fine import FineSolver
    from twin.mechanics.diffusion.problem import Cooled, Fixed, Flux, Problem
    from twin.mechanics.panel_file import read_panel
    from twin.multiscale.panel import fit_panel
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
    "fit_panel",
    "layered",
    "propagate",
    "read_panel",
    "solve",
]

__getattr__ = on_first_use(
    "twin",
    {
        "mechanics.diffusion.fields": ("LogGaussian", "TwoPhase", "layered"),
        "mechanics.diffusion.fine": ("FineSolver",),
        "mechanics.diffusion.problem": ("Cooled", "Fixed", "Flux", "Problem"),
        "mechanics.panel_file": ("read_panel",),
        "multiscale.panel": ("fit_panel",),
        "multiscale.propagation": ("propagate",),
        "multiscale.solving": ("solve",),
    },
)
