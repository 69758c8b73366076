"""The type itself, and the means to define instructions on it."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, models, register_model

WIDTH = 16
FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="lanes")


LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def inlined(function: _Function) -> _Function:
    """Compile a piece of a kernel. It may not allocate, which spares it all reference counting."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, njit(forceinline=True, error_model="numpy", **options)(function))


def instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def operand(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    """An argument as float32, spread over the lanes if any value of the operation has lanes."""
    value, kind = arguments[position], signature.args[position]
    if kind in (LANES, signature.return_type):
        return value
    value = context.cast(builder, value, kind, types.float32)
    if signature.return_type == types.float32:
        return value
    first = builder.insert_element(ir.Constant(FLOATS, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(INTEGERS, None))


@instruction
def lanes_of(_: Any, value: Any) -> Any:
    """The value in every lane."""
    return LANES(value), partial(operand, position=0)


@instruction
def keep_loops_plain(_: Any) -> Any:
    """In the calling function. Unrolling and vectorising cost more than they save on loops of a few turns."""
    return types.none(), lambda context, builder, *_: builder.function.attributes.add("optsize")
