"""The engine that needs no compiler: for a single solve it is done before Numba has started.

The vectors of conjugate gradients are laid out like planes; see `kernels` for what each function does.
"""

from typing import Any

import numpy as np

from twin.mechanics.diffusion.program import Kind, Plane, Program, Term
from twin.signals import Floats, Mask


def run(program: Program, memory: Any) -> None:
    """`memory` is a NumPy array or a torch tensor."""
    for kind, target, terms, scale in program.steps:
        if kind in (Kind.SPLIT, Kind.MERGE):
            _move(kind, target, terms, memory)
            continue
        total: Any = 0
        for left, right in terms:
            total += left.flat(memory) * right.flat(memory) if right else left.flat(memory)
        if kind == Kind.NEGATED:
            total *= -1
        elif kind == Kind.POSITIVE_PART:
            total *= total > 0
        elif kind == Kind.RECIPROCAL:
            total = (total > 0) / (abs(total) + (total <= 0))
        if scale:
            total *= scale.flat(memory)
        target.flat(memory)[:] = total


def _move(kind: Kind, whole: Plane, colours: list[Term], memory: Any) -> None:
    for row, pair in enumerate(colours):
        for column, colour in enumerate(filter(None, pair)):
            spread = whole.grid(memory)[row::2, column::2]
            packed = colour.grid(memory)[: spread.shape[0], : spread.shape[1]]
            if kind == Kind.SPLIT:
                packed[:] = spread
            else:
                spread[:] = packed


def dot(left: Floats, right: Floats) -> float:
    return float(left @ right.astype(float, copy=False))


def turn(direction: Floats, guess: Floats, keep: float) -> None:
    direction *= keep
    direction += guess


def multiply(sixths: Floats, leak: Floats, free: Mask, values: Floats, product: Floats, pitch: int) -> None:
    first, size = pitch + 1, len(product)
    np.multiply(leak, values[first:-first], out=product)
    above, left, here = (sixths[start : start + size] for start in (1, pitch, first))
    for distance, one, other in (
        (1, above, here),
        (pitch, left, here),
        (pitch - 1, left, left),
        (first, here, here),
    ):
        flow = values[first:-first] - values[first + distance :][:size]
        flow *= one + other
        product += flow
        product[distance:] -= flow[:-distance]
    product *= free


def advance(
    solution: Floats,
    residual: Floats,
    direction: Floats,
    product: Floats,
    step: float,
    load: Floats,
    scale: float,
) -> float:
    solution += step * direction
    residual -= step * product
    np.multiply(residual, scale, out=load, casting="same_kind")
    return float(max(residual.max(), -residual.min()))
