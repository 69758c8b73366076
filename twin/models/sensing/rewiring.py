"""When a gain changed or two cables were swapped, under a load that comes in bursts.

The errors' power rises with each burst, so it does not date the fault. Undoing the fault does: that helps
from its first sample on, and harms before it, at any load.
"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from twin.models.sensing.repairs import suspects, swapped
from twin.models.sensing.window import Window
from twin.signals import Floats

GAINS = (-1.0, 0.15, 0.35, 0.6, 1.7, 3.0, 7.0)
LEAST_GAIN = 40.0
"""In the log of the errors' power, summed over the samples."""
STEPS = (32, 16, 8, 4, 2, 1)
"""The twin takes a while to recover from the wrong samples, so that the first guess is late."""


def _undone(window: Window) -> Iterator[tuple[Floats, float]]:
    """The values without each fault, and the fall in the log of the errors' power that explains nothing."""
    channels, outputs = suspects(window), window.errors.shape[1]
    for pair in combinations(channels, 2):
        yield swapped(window, pair, 0), 0.0
    for channel, gain in product(channels, GAINS):
        values = window.values.copy()
        values[:, channel] /= gain
        yield values, 2 * np.log(abs(gain)) / outputs * (channel >= window.bench.scaling.inputs)


def rewired_at(window: Window) -> int | None:
    """None if no gain or swap helps, or if it came too near an end of the window."""

    def log_powers(values: Floats) -> Floats:
        errors = window.bench.run(window.start, values)[1]
        return np.asarray(np.log(np.mean(errors**2, axis=1) + 1e-3))

    own, length = log_powers(window.values), len(window.values)
    tried = ((np.cumsum((own - log_powers(v) - idle)[::-1])[::-1], v, idle) for v, idle in _undone(window))
    gains, undone, idle = max(tried, key=lambda each: each[0].max())
    if not gains.max() > LEAST_GAIN:
        return None

    def cost(first: int) -> float:
        values = np.concatenate([window.values[:first], undone[first:]])
        return float(log_powers(values).sum() + idle * (length - first))

    first = int(np.argmax(gains))
    for step in STEPS:
        first = min((first, max(0, first - step), first + step), key=cost)
    return first if window.margin <= first <= length - window.margin else None
