"""A Numba type for sixteen float32 values that move through the processor together.

Numba's own vectoriser cannot keep sums in registers across loops whose lengths come from the model. LLVM
splits this type to suit whatever vector unit the machine has.

Work arrays are (rows,) for one stream and (rows, WIDTH) for many; `get` and `put` serve both, so that
a kernel is written once.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from twin.signals import Singles

WIDTH = 16
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def aligned(*shape: int) -> Singles:
    """An empty array that starts on a cache line: a vector that straddles two costs double."""
    size = math.prod(shape)
    spare = np.empty(size + WIDTH, np.float32)
    start = -spare.ctypes.data % (4 * WIDTH) // 4
    return spare[start : start + size].reshape(shape)


def inlined(function: _Function) -> _Function:
    """Compile a piece of a kernel. It may not allocate, which spares it all reference counting."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, njit(forceinline=True, error_model="numpy", **options)(function))


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


@_instruction
def load(_: Any, array: Any, offset: Any) -> Any:
    """WIDTH values from a flat offset of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _pointer(context, builder, signature.args[0], *arguments[:2]), align=4, typ=_FLOATS
        )

    return _LANES(array, types.intp), emit


@_instruction
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            _operand(context, builder, signature, arguments, 2),
            _pointer(context, builder, signature.args[0], *arguments[:2]),
            align=4,
        )

    return types.none(array, types.intp, value), emit


@_instruction
def count_below(_: Any, values: Any, bound: Any) -> Any:
    """How many of the lanes are less than a float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        below = builder.fcmp_ordered("<", arguments[0], _operand(context, builder, signature, arguments, 1))
        return builder.zext(builder.ctpop(builder.bitcast(below, ir.IntType(WIDTH))), ir.IntType(64))

    return types.int64(values, bound), emit


def _operand(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    """An argument as float32, spread over the lanes if any value of the operation has lanes."""
    value, kind = arguments[position], signature.args[position]
    if kind in (_LANES, signature.return_type):
        return value
    value = context.cast(builder, value, kind, types.float32)
    if signature.return_type == types.float32:
        return value
    first = builder.insert_element(ir.Constant(_FLOATS, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, None))


def _elementwise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    """A float32 operation on two values, either of which may have lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return operation(builder, *(_operand(context, builder, signature, arguments, i) for i in (0, 1)))

    def typer(_: Any, left: Any, right: Any) -> Any:
        return (_LANES if _LANES in (left, right) else types.float32)(left, right), emit

    return intrinsic(typer)


def _define(symbol: Any, instruction: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    overload(symbol, inline="always")(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

lesser = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greater = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
unless_nan = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("ord", a, a), a, b))


def _shift_exponent(builder: Any, value: Any, rounded: Any) -> Any:
    shift = builder.shl(builder.bitcast(rounded, _INTEGERS), ir.Constant(_INTEGERS, [23] * WIDTH))
    return builder.bitcast(builder.add(builder.bitcast(value, _INTEGERS), shift), _FLOATS)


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


@_instruction
def get(_: Any, array: Any, row: Any) -> Any:
    """One row of a work array, or one entry of any vector, with no check of its bounds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _row(context, builder, signature, arguments),
            align=4,
            typ=context.get_value_type(signature.return_type),
        )

    return (array.dtype if array.ndim == 1 else _LANES)(array, types.intp), emit


@_instruction
def put(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Set one row of a work array, and return what it now holds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = _operand(context, builder, signature, arguments, 2)
        builder.store(stored, _row(context, builder, signature, arguments), align=4)
        return stored

    kind = array.dtype if array.ndim == 1 else _LANES
    return kind(array, types.intp, value if kind == _LANES else kind), emit


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row_type = context.get_value_type(signature.return_type)
    return builder.gep(builder.bitcast(data, row_type.as_pointer()), [arguments[1]], source_etype=row_type)


@_instruction
def span(_: Any, work: Any) -> Any:
    """How many rows of this work array fill the lanes."""
    rows = WIDTH if work.ndim == 1 else 1
    return types.intp(work), lambda context, *_: context.get_constant(types.intp, rows)


@inlined
def get_span(work: Singles, array: Singles, row: int) -> Any:
    """The rows of `array` from this one on, as many as `span(work)`."""
    if work.ndim == 1:
        return load(array, row)
    return get(array, row)


@inlined
def put_span(work: Singles, row: int, value: Any) -> None:
    store(work, row * (WIDTH // span(work)), value)


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTEGERS, order))


@_instruction
def swap_neighbours(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, arguments[0], arguments[0], [lane ^ 1 for lane in range(WIDTH)])

    return _LANES(_LANES), emit


@_instruction
def is_zero(_: Any, value: Any) -> Any:
    """In every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _operand(context, builder, signature, arguments, 0)
        others = builder.bitcast(builder.fcmp_unordered("!=", lanes, _FLOATS(None)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("==", others, others.type(0))

    return types.boolean(value), emit


@_instruction
def transpose(_: Any, source: Any, at: Any, stride: Any, target: Any, to: Any, target_stride: Any) -> Any:
    """Copies a square of WIDTH rows. Offsets and strides are flat."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointers(first: int) -> list[Any]:
            array, offset, step = arguments[first : first + 3]
            offsets = (builder.add(offset, builder.mul(step, step.type(row))) for row in range(WIDTH))
            return [_pointer(context, builder, signature.args[first], array, each) for each in offsets]

        rows, half = [builder.load(each, align=4, typ=_FLOATS) for each in pointers(0)], WIDTH // 2
        zipped = [[start + i // 2 + i % 2 * WIDTH for i in range(WIDTH)] for start in (0, half)]
        for _ in range(half.bit_length()):
            rows = [
                _shuffled(builder, rows[i], rows[i + half], order) for i in range(half) for order in zipped
            ]
        for row, pointer in zip(rows, pointers(3), strict=True):
            builder.store(row, pointer, align=4)

    return types.none(source, types.intp, types.intp, target, types.intp, types.intp), emit


@_instruction
def scratch(_: Any, like: Any, rows: Any) -> Any:
    """Zeros on the stack, with the type and lanes of `like`. Not for loops, nor for `inlined` functions."""
    kind = types.Array(like.dtype, like.ndim, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, item = arguments[1].type, context.get_data_type(kind.dtype)
        size, width = context.get_abi_sizeof(item), WIDTH ** (kind.ndim - 1)
        data = builder.alloca(item, builder.mul(arguments[1], whole(width)))
        data.align = 4 * WIDTH
        cgutils.memset(builder, data, builder.mul(arguments[1], whole(width * size)), 0)
        shape, strides = (
            [arguments[1], whole(WIDTH)][: kind.ndim],
            [whole(width * size), whole(size)][: kind.ndim],
        )
        array = context.make_array(kind)(context, builder)
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(like, types.intp), emit


@_instruction
def rows_from(_: Any, work: Any, row: Any) -> Any:
    """Like `work[row:]`, at no cost: `row` may be negative, and the length is left as it was."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(work)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], arguments[1].type(WIDTH ** (work.ndim - 1)))
        array.data = builder.gep(array.data, [offset])
        return array._getvalue()

    return work(work, types.intp), emit


@_instruction
def lanes_of(_: Any, value: Any) -> Any:
    """The value in every lane."""
    return _LANES(value), partial(_operand, position=0)


@_instruction
def keep_loops_plain(_: Any) -> Any:
    """In the calling function. Unrolling and vectorising cost more than they save on loops of a few turns."""
    return types.none(), lambda context, builder, *_: builder.function.attributes.add("optsize")
