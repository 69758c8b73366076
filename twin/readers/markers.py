"""Numbers that stand for no value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from twin.signals import Floats, Mask

MARKERS = (-999.0, -999.9, -999.99, -6999.0, -7999.0, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0, -1e6)
OVERLOADS = (9.89e37, 3.5e38)
"""From what instruments write on overload, up to the largest number of single precision."""
CACHED_VALUES = 1 << 17


def is_unmarked(values: NDArray[Any]) -> bool:
    """A quick look, which says no where a closer one is needed."""
    blocks = (values[first : first + CACHED_VALUES] for first in range(0, len(values), CACHED_VALUES))
    extremes = [(float(block.min()), float(block.max())) for block in blocks]
    return all(-OVERLOADS[0] < low and low not in MARKERS and high < OVERLOADS[0] for low, high in extremes)


def markers_in(values: Floats) -> dict[str, Mask]:
    """A marker is far beyond every other value, so that a signal which passes through one is left alone."""
    sizes = np.abs(values)
    found = {"infinite values": np.isinf(sizes)}
    overloaded = (sizes >= OVERLOADS[0]) & (sizes < OVERLOADS[1])
    ordinary = ~(found["infinite values"] | overloaded | np.isnan(sizes))
    if overloaded.any() and sizes.max(where=ordinary, initial=0) < 1e20:
        found["overload marks (9.9e37 or more)"] = overloaded
    if (lowest := float(values.min(where=ordinary, initial=0))) in MARKERS:
        marked = values == lowest
        if values.min(where=ordinary & ~marked, initial=0) > 0.5 * lowest:
            found[f"values of {lowest:g}"] = marked
    return {what: mask for what, mask in found.items() if mask.any()}
