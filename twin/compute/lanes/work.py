"""Work arrays are (rows,) for one stream and (rows, WIDTH) for many. These serve both, so that a kernel is
written once."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from twin.compute.lanes.memory import load, store
from twin.compute.lanes.vector import LANES, WIDTH, inlined, instruction, operand


@instruction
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


@instruction
def rows_from(_: Any, work: Any, row: Any) -> Any:
    """Like `work[row:]`, at no cost: `row` may be negative, and the length is left as it was."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(work)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], arguments[1].type(WIDTH ** (work.ndim - 1)))
        array.data = builder.gep(array.data, [offset])
        return array._getvalue()

    return work(work, types.intp), emit


@instruction
def merged(_: Any, array: Any) -> Any:
    """A contiguous array with its first two axes as one, at no cost."""
    kind = types.Array(array.dtype, array.ndim - 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, view = (
            context.make_array(array)(context, builder, arguments[0]),
            context.make_array(kind)(context, builder),
        )
        rows, columns, *rest = cgutils.unpack_tuple(builder, whole.shape)
        shape, strides = [builder.mul(rows, columns), *rest], cgutils.unpack_tuple(builder, whole.strides)[1:]
        context.populate_array(
            view, data=whole.data, shape=shape, strides=strides, itemsize=whole.itemsize, meminfo=None
        )
        return view._getvalue()

    return kind(array), emit


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row_type = context.get_value_type(signature.return_type)
    return builder.gep(builder.bitcast(data, row_type.as_pointer()), [arguments[1]], source_etype=row_type)


@instruction
def get(_: Any, array: Any, row: Any) -> Any:
    """One row of a work array, or one entry of any vector, with no check of its bounds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _row(context, builder, signature, arguments),
            align=4,
            typ=context.get_value_type(signature.return_type),
        )

    return (array.dtype if array.ndim == 1 else LANES)(array, types.intp), emit


@instruction
def put(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Set one row of a work array, and return what it now holds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = operand(context, builder, signature, arguments, 2)
        builder.store(stored, _row(context, builder, signature, arguments), align=4)
        return stored

    kind = array.dtype if array.ndim == 1 else LANES
    return kind(array, types.intp, value if kind == LANES else kind), emit


@instruction
def span(_: Any, work: Any) -> Any:
    """How many rows of this work array fill the lanes."""
    rows = WIDTH if work.ndim == 1 else 1
    return types.intp(work), lambda context, *_: context.get_constant(types.intp, rows)


@inlined
def get_span(work: NDArray[np.float32], array: NDArray[np.float32], row: int) -> Any:
    """The rows of `array` from this one on, as many as `span(work)`."""
    if work.ndim == 1:
        return load(array, row)
    return get(array, row)


@inlined
def put_span(work: NDArray[np.float32], row: int, value: Any) -> None:
    store(work, row * (WIDTH // span(work)), value)
