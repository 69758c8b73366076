"""Loading, storing and rearranging whole vectors, at flat offsets of float32 arrays."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from twin.compute.lanes.vector import FLOATS, INTEGERS, LANES, WIDTH, instruction, operand


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def aligned(*shape: int) -> NDArray[np.float32]:
    """An empty array that starts on a cache line: a vector that straddles two costs double."""
    size = math.prod(shape)
    spare = np.empty(size + WIDTH, np.float32)
    start = -spare.ctypes.data % (4 * WIDTH) // 4
    return spare[start : start + size].reshape(shape)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), FLOATS.as_pointer())


@instruction
def load(_: Any, array: Any, offset: Any) -> Any:
    """WIDTH values from a flat offset of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _pointer(context, builder, signature.args[0], *arguments[:2]), align=4, typ=FLOATS
        )

    return LANES(array, types.intp), emit


@instruction
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            operand(context, builder, signature, arguments, 2),
            _pointer(context, builder, signature.args[0], *arguments[:2]),
            align=4,
        )

    return types.none(array, types.intp, value), emit


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(INTEGERS, order))


@instruction
def swap_neighbours(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, arguments[0], arguments[0], [lane ^ 1 for lane in range(WIDTH)])

    return LANES(LANES), emit


@instruction
def transpose(_: Any, source: Any, at: Any, stride: Any, target: Any, to: Any, target_stride: Any) -> Any:
    """Copies a square of WIDTH rows. Offsets and strides are flat."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointers(first: int) -> list[Any]:
            array, offset, step = arguments[first : first + 3]
            offsets = (builder.add(offset, builder.mul(step, step.type(row))) for row in range(WIDTH))
            return [_pointer(context, builder, signature.args[first], array, each) for each in offsets]

        rows, half = [builder.load(each, align=4, typ=FLOATS) for each in pointers(0)], WIDTH // 2
        zipped = [[start + i // 2 + i % 2 * WIDTH for i in range(WIDTH)] for start in (0, half)]
        for _ in range(half.bit_length()):
            rows = [
                _shuffled(builder, rows[i], rows[i + half], order) for i in range(half) for order in zipped
            ]
        for row, pointer in zip(rows, pointers(3), strict=True):
            builder.store(row, pointer, align=4)

    return types.none(source, types.intp, types.intp, target, types.intp, types.intp), emit
