"""A slow channel's value stands until the next."""

import numpy as np

from twin.signals.arrays import Floats


def standing(values: Floats, before: float | None = None) -> Floats:
    """With each missing value replaced by the last one."""
    present = np.isfinite(values)
    if present.all():
        return values
    return np.take(np.append(np.nan if before is None else before, values[present]), np.cumsum(present))
