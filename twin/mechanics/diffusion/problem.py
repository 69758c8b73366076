"""Everything about a problem but its conductivity: source, loss, boundaries and size."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from twin.errors import InputError
from twin.signals import Floats, Mask

LARGEST_SIDE = 4096
LARGEST_CONTRAST = 1e30
SIDE_NAMES = ("x-low", "x-high", "y-low", "y-high")
SIDE_NODES: tuple[Any, ...] = (np.s_[0, :], np.s_[-1, :], np.s_[:, 0], np.s_[:, -1])
Values: TypeAlias = float | Floats
Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Fixed:
    """u = value. Here and below a value is one number, or one for each node of the side."""

    value: Values = 0.0


@dataclass(frozen=True)
class Flux:
    """a du/dn = value: what flows in, per length."""

    value: Values = 0.0


@dataclass(frozen=True)
class Cooled:
    """a du/dn = coefficient (ambient - u)"""

    coefficient: Values
    ambient: Values = 0.0


Side: TypeAlias = Fixed | Flux | Cooled


@dataclass(frozen=True)
class Problem:
    """-div(a grad u) + loss u = source, on a rectangle whose longer side is `length`.

    Source and loss are one number, one per element or one per node. Loss and cooling are lumped at the
    nodes, which keeps the discrete maximum principle. The methods take the shape of the conductivity.
    """

    source: Values = 1.0
    sides: tuple[Side, Side, Side, Side] = (Fixed(), Fixed(), Fixed(), Fixed())
    """In the order of SIDE_NAMES."""
    loss: Values = 0.0
    length: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.length < np.inf:
            raise InputError(f"the length must be positive, not {self.length}")
        if any(np.any(np.less(values, 0)) for values in self._conductances):
            raise InputError("the loss and the cooling coefficients cannot be negative")
        if not (self.fixed_sides or self.leaks):
            raise InputError("flux on every side leaves the level of u open; fix or cool a side")

    def load(self, shape: Shape) -> Floats:
        """What flows into each node from the source and the sides."""
        load = self._over_area(self.source, shape, "source")
        for side, nodes in zip(self.sides, SIDE_NODES, strict=True):
            size = len(load[nodes])
            if isinstance(side, Flux):
                load[nodes] += _line_mass(_on_side(side.value, size)) * self._spacing(shape)
            elif isinstance(side, Cooled):
                load[nodes] += self._cooling(side, size, shape) * _on_side(side.ambient, size)
        return load

    def leak(self, shape: Shape) -> Floats:
        """Each node's conductance to the surroundings."""
        leak = self._over_area(self.loss, shape, "loss")
        for side, nodes in zip(self.sides, SIDE_NODES, strict=True):
            if isinstance(side, Cooled):
                leak[nodes] += self._cooling(side, len(leak[nodes]), shape)
        return leak

    def fixed(self, shape: Shape) -> tuple[Mask, Floats]:
        """The fixed nodes, and their values among zeros. Two fixed sides share their mean at a corner."""
        mask, values = np.zeros(_nodes(shape), bool), np.zeros(_nodes(shape))
        for side, nodes in zip(self.sides, SIDE_NODES, strict=True):
            if isinstance(side, Fixed):
                values[nodes] += _on_side(side.value, len(mask[nodes]))
                values[nodes] /= 1 + mask[nodes]
                mask[nodes] = True
        return mask, values

    def levelled(self, shape: Shape) -> tuple[float, Floats, Floats]:
        """A constant near u, then the load and the fixed values for u less that constant.

        A rise of 1 K above 300 K is then solved for as precisely as one above 0.
        """
        load, (fixed, values) = self.load(shape), self.fixed(shape)
        if self.fixed_sides and not any(values[side].any() for side in self.fixed_sides):
            return 0.0, load, values
        leak = self.leak(shape)
        level = float(values[fixed].min() if self.fixed_sides else load.sum() / leak.sum())
        return level, load - level * leak, values - level * fixed

    @property
    def fixed_sides(self) -> list[Any]:
        """The fixed sides, as indices into an array per node."""
        return [nodes for side, nodes in zip(self.sides, SIDE_NODES, strict=True) if isinstance(side, Fixed)]

    @property
    def leaks(self) -> bool:
        return any(map(np.any, self._conductances))

    @property
    def _conductances(self) -> list[Values]:
        return [self.loss, *(side.coefficient for side in self.sides if isinstance(side, Cooled))]

    def _spacing(self, shape: Shape) -> float:
        return self.length / max(shape)

    def _cooling(self, side: Cooled, size: int, shape: Shape) -> Floats:
        return _line_mass(_on_side(side.coefficient, size)) * self._spacing(shape)

    def _over_area(self, given: Values, shape: Shape, name: str) -> Floats:
        """The integral of `given` against each node's shape function."""
        values, area = _finite(given, name), self._spacing(shape) ** 2
        if values.ndim == 0:
            along_x, along_y = (_line_mass(np.ones(size)) for size in _nodes(shape))
            return np.outer(along_x * (values * area), along_y) if values else np.zeros(_nodes(shape))
        if values.shape == _nodes(shape):
            return np.ascontiguousarray(_line_mass(_line_mass(values.T).T)) * area
        if values.shape != tuple(shape):
            raise InputError(
                f"the {name} has shape {values.shape}; it needs {tuple(shape)}, a value per element, "
                f"or {_nodes(shape)}, a value per node"
            )
        padded = np.pad(values * (area / 4), 1)
        rows = padded[1:] + padded[:-1]
        return np.asarray(rows[:, 1:] + rows[:, :-1])


UNIT_SQUARE = Problem()
"""-div(a grad u) = 1, with u = 0 on the edge."""


def check_size(shape: Shape) -> None:
    if len(shape) != 2 or min(shape) < 1:
        raise InputError(f"a conductivity needs two axes with at least one element each, not shape {shape}")
    if max(shape) > LARGEST_SIDE:
        raise InputError(f"{shape[0]} x {shape[1]} elements are past the limit of {LARGEST_SIDE} a side")


def checked(conductivity: ArrayLike) -> Floats:
    """The conductivity as an array of floats, if it is one that can be solved for."""
    check_size(np.shape(conductivity))
    values = _real(conductivity, "conductivity")
    least, most = float(values.min()), float(values.max())
    if not (least > 0 and most < np.inf):
        _refuse(values, ~((values > 0) & (values < np.inf)), "conductivity", "positive and finite")
    if most / LARGEST_CONTRAST > least:
        raise InputError(
            f"the conductivity runs from {least:g} to {most:g}; the limit on contrast is {LARGEST_CONTRAST:g}"
        )
    return values


def _real(given: Any, name: str) -> Floats:
    values = np.asarray(given)
    if values.dtype.kind not in "fiub":
        raise InputError(f"the {name} must hold real numbers, not {values.dtype}")
    values = values if values.dtype in (np.float32, np.float64) else values.astype(float)
    masked = type(given) not in (np.ndarray, float) and np.ma.is_masked(given)  # np.ma is slow to import
    return np.where(given.mask, np.nan, values) if masked else values


def _finite(given: Values, name: str) -> Floats:
    values = _real(given, name).astype(float, copy=False)
    if not np.isfinite(values).all():
        _refuse(values, ~np.isfinite(values), name, "finite")
    return values


def _refuse(values: Floats, wrong: Mask, name: str, rule: str) -> None:
    place = tuple(map(int, np.unravel_index(np.argmax(wrong), wrong.shape)))
    value, others = values[place], np.count_nonzero(wrong) - 1
    what = "missing (NaN)" if np.isnan(value) else "zero" if value == 0 else f"{value:g}"
    what = f"negative ({what})" if value < 0 else what
    where = f" at {list(place)}" if place else ""
    if len(place) == 2:
        where += f" (row {place[0]}, column {place[1]}, counting from 0)"
    more = f", and wrong in {others:,} more {'places' if others > 1 else 'place'}" if others else ""
    raise InputError(f"the {name} is {what}{where}{more}; it must be {rule}")


def _nodes(shape: Shape) -> tuple[int, int]:
    return shape[0] + 1, shape[1] + 1


def _on_side(given: Values, size: int) -> Floats:
    values = _finite(given, "boundary value")
    if values.shape not in ((), (size,)):
        raise InputError(f"a side with {size} nodes cannot take values of shape {values.shape}")
    return np.full(size, values)


def _line_mass(values: Floats) -> Floats:
    """The mass matrix of linear elements of unit length, applied along the first axis."""
    result = np.zeros_like(values)
    result[:-1] += (2 * values[:-1] + values[1:]) / 6
    result[1:] += (values[:-1] + 2 * values[1:]) / 6
    return result
