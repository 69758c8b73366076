"""Problems and random fields from the words of a command line."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from twin.errors import InputError
from twin.mechanics.diffusion.fields import LogGaussian, RandomField, TwoPhase, layered
from twin.mechanics.diffusion.problem import SIDE_NAMES, Cooled, Fixed, Flux, Problem, Side, check_size
from twin.multiscale.grids import read_grid

_CONDITIONS: dict[str, Any] = {"fixed": Fixed, "flux": Flux, "insulated": Flux, "cooled": Cooled}
_FIELD_OPTIONS = ("lengthscales", "deviation", "contrast", "fraction", "thickness")
_FIELDS: dict[str, tuple[Any, str, set[str]]] = {
    "log-gaussian": (LogGaussian, "median", {"lengthscales", "deviation"}),
    "two-phase": (TwoPhase, "low", {"lengthscales", "contrast", "fraction"}),
    "layered": (layered, "low", {"thickness", "contrast", "fraction"}),
}
"""For each kind: its maker, its name for the conductivity, and its options."""


def problem_from(source: str, sides: Sequence[str], loss: float, length: float) -> Problem:
    conditions: dict[str, Side] = dict.fromkeys(SIDE_NAMES, Fixed())
    for text in sides:
        name, condition = _side(text)
        conditions |= dict.fromkeys(SIDE_NAMES if name == "all" else [name], condition)
    x_low, x_high, y_low, y_high = conditions.values()
    try:
        values: Any = float(source)
    except ValueError:
        if not Path(source).exists():
            raise InputError(f"the source {source!r} is neither a number nor a file") from None
        values = read_grid(Path(source))
    return Problem(values, (x_low, x_high, y_low, y_high), loss, length)


def field_from(kind: str, conductivity: float, cell: int, *options: object) -> RandomField:
    """`options` are in the order of _FIELD_OPTIONS, and None where they were left out."""
    make, level, known = _FIELDS[kind]
    given = {name: value for name, value in zip(_FIELD_OPTIONS, options, strict=True) if value is not None}
    if stray := sorted(given.keys() - known):
        raise InputError(f"a {kind} field takes no --{stray[0]}, only --{', --'.join(sorted(known))}")
    field: RandomField = make(cell=cell, **{level: conductivity}, **given)
    return field


def shape_from(size: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,18})(?:\s*[xX]\s*(\d{1,18}))?", size.strip())):
        raise InputError(f"give the size in elements, as 256 or 256x128, not {size!r}")
    shape = int(match[1]), int(match[2] or match[1])
    check_size(shape)
    return shape


def _side(text: str) -> tuple[str, Side]:
    name, *words = re.split(r"\s*[=:]\s*", text.strip().lower())
    if name not in (*SIDE_NAMES, "all"):
        raise InputError(f"--side {text}: the sides are {', '.join(SIDE_NAMES)} and all")
    try:
        if words[0] == "insulated" and words[1:]:
            raise ValueError
        return name, _CONDITIONS[words[0]](*map(float, words[1:]))
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"--side {text}: a side is fixed:U, flux:INFLOW, insulated or cooled:COEFFICIENT:AMBIENT"
        ) from None
