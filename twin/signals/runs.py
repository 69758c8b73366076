"""Unbroken stretches of a mask."""

import numpy as np

from twin.signals.arrays import Mask


def runs(mask: Mask) -> list[tuple[int, int]]:
    """Start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [(int(start), int(stop)) for start, stop in edges.reshape(-1, 2)]
