"""One solve to a tolerance, with an account of its error."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from twin.compute import devices
from twin.compute.threads import single_threaded
from twin.errors import DataWarning, InputError
from twin.mechanics.diffusion.fields import CELL
from twin.mechanics.diffusion.fine import TIGHTEST_TOLERANCE, FineSolver, check_tolerance
from twin.mechanics.diffusion.problem import UNIT_SQUARE, Problem, checked
from twin.signals import Floats

Method: TypeAlias = Literal["auto", "fine", "msfem", "learned"]
TOLERANCE = 0.01
FINE_TOLERANCE = 1e-8
FEWEST_CELLS = 8
"""Along a side, by default: a coarse mesh of one cell has no unknowns."""


@dataclass(frozen=True)
class Solution:
    u: Floats
    """At the nodes."""
    method: str
    tolerance: float
    error: float
    """Relative, in L2, against the exact fine solution: a bound for `fine`, and otherwise measured."""
    details: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        route = f"fine (multigrid, {self.details['cycles']} cycles)" if self.method == "fine" else self.method
        kind = "proven to be under" if self.method == "fine" else "measured at"
        span = f"u from {self.u.min():.6g} to {self.u.max():.6g}"
        error = f"error {kind} {100 * self.error:.2g} % (tolerance {100 * self.tolerance:g} %)"
        text = f"{self.u.shape[0]} x {self.u.shape[1]} nodes by {route}; {span}; {error}"
        if "fallback_share" in self.details:
            text += f"; {100 * self.details['fallback_share']:.2g} % of the cells were solved exactly"
        return text

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "method": self.method,
            "tolerance": self.tolerance,
            "error": self.error,
            "error_kind": "bound" if self.method == "fine" else "measured",
            "met": self.error <= self.tolerance,
            "nodes": list(self.u.shape),
            "min": float(self.u.min()),
            "max": float(self.u.max()),
            **self.details,
        }


def solve(
    conductivity: ArrayLike,
    problem: Problem = UNIT_SQUARE,
    *,
    method: Method = "auto",
    tolerance: float | None = None,
    cell: int | None = None,
    edges: Literal["linear", "oscillatory"] = "oscillatory",
    one_off: bool = False,
    device: devices.Device = "auto",
    tell: Callable[[str], None] = lambda stage: None,
) -> Solution:
    """`auto` is multigrid, stopped once `tolerance` (1 % by default) is proven: no other route is faster.

    `fine` is the same with a default of 1e-8. `msfem` and `learned` are what they are; their error is
    measured, and a miss gives a warning. `one_off` avoids Numba's start-up where that pays. The
    `device` is that of the learned bases.
    """
    if method not in get_args(Method):
        raise InputError(f"the method is one of {', '.join(get_args(Method))}, not {method!r}")
    if tolerance is None:
        tolerance = FINE_TOLERANCE if method == "fine" else TOLERANCE
    check_tolerance(tolerance)
    devices.checked(device)
    conductivity, by_multigrid = checked(conductivity), method in ("auto", "fine")
    tell("Solving by multigrid")
    with single_threaded():
        solver = FineSolver(conductivity, problem, one_off=one_off)
        fine = solver.solve(tolerance=tolerance if by_multigrid else max(tolerance / 1e3, TIGHTEST_TOLERANCE))
    if by_multigrid:
        return Solution(fine, "fine", tolerance, solver.error_bound, {"cycles": solver.cycles})

    tell("Solving the cells")
    if cell is None:
        cell = min(CELL, max(1, min(conductivity.shape) // FEWEST_CELLS))
    if method == "learned":
        from twin.multiscale.learned import solve_learned

        u, details = solve_learned(conductivity, problem, cell=cell, edges=edges, device=device, tell=tell)
    else:
        from twin.mechanics.diffusion.msfem import solve_msfem

        with single_threaded():
            u, details = solve_msfem(conductivity, problem, cell=cell, edges=edges), {}
    unit = np.abs(fine).max()
    error = float(np.linalg.norm((u - fine) / unit) / np.linalg.norm(fine / unit)) if unit else 0.0
    if not error <= tolerance:
        message = (
            f"{method} is {100 * error:.3g} % from the fine solution, which misses the tolerance of "
            f"{100 * tolerance:g} %; the method auto meets it, and is faster"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return Solution(u, method, tolerance, error, details)
