"""A Numba type for sixteen float32 values that move through the processor together.

Numba's own vectoriser cannot keep sums in registers across loops whose lengths come from the model. LLVM
splits this type to suit whatever vector unit the machine has.
"""

from twin.compute.lanes.arithmetic import count_below, greater, is_zero, lesser, swish, unless_nan
from twin.compute.lanes.memory import aligned, load, padded, store, swap_neighbours, transpose
from twin.compute.lanes.vector import WIDTH, inlined, keep_loops_plain, lanes_of
from twin.compute.lanes.work import get, get_span, merged, put, put_span, rows_from, scratch, span

__all__ = [
    "WIDTH",
    "aligned",
    "count_below",
    "get",
    "get_span",
    "greater",
    "inlined",
    "is_zero",
    "keep_loops_plain",
    "lanes_of",
    "lesser",
    "load",
    "merged",
    "padded",
    "put",
    "put_span",
    "rows_from",
    "scratch",
    "span",
    "store",
    "swap_neighbours",
    "swish",
    "transpose",
    "unless_nan",
]
