"""Finds a sensor's glitches. Damage grows as a high power of the stress, so one can outweigh many flights."""

import numpy as np

from twin.models.fleet.airframe import Airframe
from twin.signals import Floats, Mask

LOOK_BACK = 2
LARGEST_SHARE, LARGEST_MICROSTRAIN = 0.5, 600.0
"""The most that a condition, over its range, and a gauge can move in one sample at `QUICK_RATE_HZ`."""
QUICK_RATE_HZ = 10.0


def spikes(table: Floats, airframe: Airframe, rate_hz: float, before: Floats | None = None) -> Mask:
    """The values that lie far from both of the two before them. A true step so loses its first sample only.

    `table` is (samples, conditions then gauges), and `before` the rows that led up to it.
    """
    largest = [LARGEST_SHARE * (each.high - each.low) for each in airframe.measured]
    largest += [LARGEST_MICROSTRAIN] * len(airframe.gauges)
    rows = np.vstack([np.full((LOOK_BACK, len(largest)), np.nan) if before is None else before, table])
    # From a state far outside the envelope, as in a wrong unit, any jump may be true.
    middles = np.array([(each.low + each.high) / 2 for each in airframe.measured])
    states = rows[:, : len(middles)]
    states[np.abs(states - middles) > 2 * np.array(largest[: len(middles)])] = np.nan
    jump = np.fmin(np.abs(table - rows[1:-1]), np.abs(table - rows[:-2]))
    return np.asarray(jump > max(1, QUICK_RATE_HZ / rate_hz) * np.array(largest))
