"""The compiled engine. `arrays` does the same in NumPy, without Numba's start-up.

Indices are unsigned: the check for negative ones would keep the loops from being vectorised.
"""

from typing import Any

import numpy as np
from numpy import uint64

from twin.compute.jit import compiled
from twin.mechanics.diffusion.program import ABSENT, Kind, Program
from twin.signals import Floats, Integers, Mask

_CHUNK = 1024
"""A partial sum of this length stays in the first-level cache."""
_NEGATED, _POSITIVE_PART, _RECIPROCAL, _SPLIT = map(
    int, (Kind.NEGATED, Kind.POSITIVE_PART, Kind.RECIPROCAL, Kind.SPLIT)
)
_ONE, _TWO = uint64(1), uint64(2)
_fast = compiled(fastmath={"contract"}, _nrt=False)


def run(program: Program, memory: Floats) -> None:
    _run(*program.tables, memory, np.empty(_CHUNK, memory.dtype))


@_fast
def _run(steps: Integers, terms: Integers, memory: Floats, total: Floats) -> None:
    for number in range(len(steps)):
        kind, target, scale = steps[number, 0], uint64(steps[number, 1]), steps[number, 2]
        first, alone, end = steps[number, 3], steps[number, 4], steps[number, 5]
        rows, pitch = uint64(steps[number, 6]), uint64(steps[number, 7])
        if kind >= _SPLIT:
            whole_pitch, lanes = uint64(steps[number, 8]), uint64(steps[number, 9])
            for row in range(_TWO * rows):
                pair, place = first + np.int64(row % _TWO), row // _TWO * pitch
                even, odd, whole = terms[pair, 0] + place, terms[pair, 1] + place, target + row * whole_pitch
                _move_row(memory, kind == _SPLIT, whole, even, odd, pitch - lanes, lanes)
            continue
        for at in range(uint64(0), rows * pitch, uint64(_CHUNK)):
            size = min(uint64(_CHUNK), rows * pitch - at)
            _add_up(memory, total, terms, first, alone, end, at, size)
            _finish(memory, total, kind, target + at, scale, at, size)


@_fast
def _add_up(
    memory: Floats, total: Floats, terms: Integers, k: int, alone: int, end: int, at: Any, size: uint64
) -> None:
    if alone < end:
        end -= 1
        a = terms[end, 0] + at
        for t in range(size):
            total[t] = memory[a + t]
    else:
        for t in range(size):
            total[t] = 0
    while k + 3 < alone:
        a, b, c, d = terms[k, 0] + at, terms[k, 1] + at, terms[k + 1, 0] + at, terms[k + 1, 1] + at
        e, f, g, h = terms[k + 2, 0] + at, terms[k + 2, 1] + at, terms[k + 3, 0] + at, terms[k + 3, 1] + at
        for t in range(size):
            pair = total[t] + memory[a + t] * memory[b + t] + memory[c + t] * memory[d + t]
            total[t] = pair + memory[e + t] * memory[f + t] + memory[g + t] * memory[h + t]
        k += 4
    for rest in range(k, alone):
        a, b = terms[rest, 0] + at, terms[rest, 1] + at
        for t in range(size):
            total[t] += memory[a + t] * memory[b + t]
    for rest in range(alone, end):
        a = terms[rest, 0] + at
        for t in range(size):
            total[t] += memory[a + t]


@_fast
def _finish(memory: Floats, total: Floats, kind: int, to: uint64, scale: int, at: Any, size: uint64) -> None:
    zero, one = np.float32(0), np.float32(1)
    if scale != ABSENT:
        by = uint64(scale) + at
        for t in range(size):
            memory[to + t] = total[t] * memory[by + t]
    elif kind == _RECIPROCAL:
        for t in range(size):
            memory[to + t] = one / total[t] if total[t] > zero else zero
    else:
        sign = -one if kind == _NEGATED else one
        floor = zero if kind == _POSITIVE_PART else np.float32(-np.inf)
        for t in range(size):
            memory[to + t] = max(sign * total[t], floor)


@_fast
def _move_row(
    memory: Floats, split: bool, whole: uint64, even: uint64, odd: uint64, size: uint64, lanes: uint64
) -> None:
    if lanes > _ONE:
        for half in range(_TWO * size // lanes):
            spread, packed = whole + half * lanes, (odd if half % _TWO else even) + half // _TWO * lanes
            source, target = (spread, packed) if split else (packed, spread)
            for t in range(lanes):
                memory[target + t] = memory[source + t]
    elif split:
        for t in range(size):
            memory[even + t], memory[odd + t] = memory[whole + _TWO * t], memory[whole + _TWO * t + _ONE]
    else:
        for t in range(size):
            memory[whole + _TWO * t], memory[whole + _TWO * t + _ONE] = memory[even + t], memory[odd + t]


@_fast
def turn(direction: Floats, guess: Floats, keep: float) -> None:
    """The next search direction."""
    for t in range(len(guess)):
        direction[t] = guess[t] + keep * direction[t]


@_fast
def multiply(sixths: Floats, leak: Floats, free: Mask, values: Floats, product: Floats, width: int) -> None:
    """The matrix times `values`, from differences, which lose no digits inside a good conductor.

    `sixths` (a / 6, at each element's first node) and `values` have width + 1 zeros at both ends.
    """
    pitch = uint64(width)
    for t in range(uint64(len(product))):
        above, here, below = t + _ONE, t + _ONE + pitch, t + _ONE + _TWO * pitch
        u = values[here]
        up, down, left, right = (
            u - values[above],
            u - values[below],
            u - values[here - _ONE],
            u - values[here + _ONE],
        )
        flow = (
            leak[t] * u
            + sixths[above - _ONE] * (up + left + 2 * (u - values[above - _ONE]))
            + sixths[above] * (up + right + 2 * (u - values[above + _ONE]))
            + sixths[here - _ONE] * (down + left + 2 * (u - values[below - _ONE]))
            + sixths[here] * (down + right + 2 * (u - values[below + _ONE]))
        )
        product[t] = flow if free[t] else 0.0


@_fast
def advance(
    solution: Floats,
    residual: Floats,
    direction: Floats,
    product: Floats,
    step: float,
    load: Floats,
    scale: float,
) -> float:
    """Take a step, hand the scaled residual to multigrid as `load`, and return its largest magnitude."""
    largest: Any = 0  # magnitudes order as their bits do, and only a maximum of integers is vectorised
    for t in range(len(solution)):
        solution[t] += step * direction[t]
        left = residual[t] - step * product[t]
        residual[t], load[t] = left, left * scale
        largest = max(largest, np.float64(abs(left)).view(np.int64))
    return float(np.int64(largest).view(np.float64))


@compiled(fastmath={"contract", "reassoc"}, _nrt=False)
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for t in range(len(left)):
        total += left[t] * right[t]
    return total
