"""Sums, products, comparisons and the network's activation, lane by lane."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from twin.compute.lanes.vector import FLOATS, INTEGERS, LANES, WIDTH, inlined, instruction, operand


def _elementwise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    """A float32 operation on two values, either of which may have lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return operation(builder, *(operand(context, builder, signature, arguments, i) for i in (0, 1)))

    def typer(_: Any, left: Any, right: Any) -> Any:
        return (LANES if LANES in (left, right) else types.float32)(left, right), emit

    return intrinsic(typer)


def _define(symbol: Any, instruction: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    overload(symbol, inline="always")(lambda a, b: (lambda a, b: apply(a, b)) if LANES in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

lesser = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greater = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
unless_nan = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("ord", a, a), a, b))


@instruction
def count_below(_: Any, values: Any, bound: Any) -> Any:
    """How many of the lanes are less than a float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        below = builder.fcmp_ordered("<", arguments[0], operand(context, builder, signature, arguments, 1))
        return builder.zext(builder.ctpop(builder.bitcast(below, ir.IntType(WIDTH))), ir.IntType(64))

    return types.int64(values, bound), emit


@instruction
def is_zero(_: Any, value: Any) -> Any:
    """In every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = operand(context, builder, signature, arguments, 0)
        others = builder.bitcast(builder.fcmp_unordered("!=", lanes, FLOATS(None)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("==", others, others.type(0))

    return types.boolean(value), emit


def _shift_exponent(builder: Any, value: Any, rounded: Any) -> Any:
    shift = builder.shl(builder.bitcast(rounded, INTEGERS), ir.Constant(INTEGERS, [23] * WIDTH))
    return builder.bitcast(builder.add(builder.bitcast(value, INTEGERS), shift), FLOATS)


_times_power_of_two = _elementwise(_shift_exponent)
_ROUNDER = 1.5 * 2**23
"""Adding this to a float32 leaves the nearest integer in its lowest bits."""


@inlined
def swish(x: Any) -> Any:
    """x / (1 + exp(-x)) on lanes, to a relative 4e-6."""
    # exp(-x) = 2^n 2^t with |t| <= 1/2, and 2^t by its Chebyshev interpolant.
    bounded = lesser(greater(x, -40.0), 40.0)
    rounded = bounded * -1.442695041 + _ROUNDER
    t = bounded * -1.442695041 - (rounded - _ROUNDER)
    series = (((t * 0.009666369 + 0.055921976) * t + 0.240223490) * t + 0.693121045) * t + 1.0
    return x / (_times_power_of_two(series, rounded) + 1.0)
