"""Which two cables were swapped; and when that happened or a gain changed, under a load in bursts.

The errors' power rises with each burst, so it does not date the fault. Undoing the fault does: that helps
from its first sample on, and harms before it, at any load.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np

from twin.models.sensing.repairs import Repair, suspects
from twin.models.sensing.window import Window
from twin.signals import Floats

LIKE_SCALES = 10.0
GAINS = (-1.0, 0.15, 0.35, 0.6, 1.7, 3.0, 7.0)
LEAST_GAIN = 40.0
"""In the log of the errors' power, summed over the samples."""
STEPS = (32, 16, 8, 4, 2, 1)
"""The twin takes a while to recover from the wrong samples, so that the first guess is late."""


def _swapped(window: Window, pair: tuple[int, int], first: int) -> Floats:
    offset, scale = window.bench.scaling.offset, window.bench.scaling.scale
    values = window.values.copy()
    for own, other in (pair, pair[::-1]):
        values[first:, own] = (
            window.values[first:, other] * scale[other] + offset[other] - offset[own]
        ) / scale[own]
    return values


def _plain_cost(errors: Floats) -> float:
    """In nats, once the start has faded."""
    late = errors[len(errors) // 16 :].astype(float)
    return float(np.linalg.slogdet(late.T @ late + 1e-9 * np.eye(late.shape[1]))[1] * len(late) / 2)


def best_swap(window: Window) -> Repair | None:
    """A swap across units spoils the starting state, so it is judged from rest."""
    bench, view, scale = window.bench, window.changed, window.bench.scaling.scale
    alike: dict[tuple[tuple[int, int], int], Floats] = {}
    unlike = alike.copy()
    for pair, first in product(combinations(suspects(window), 2), {0, window.onset}):
        is_alike = (
            pair[0] >= bench.scaling.inputs
            and 1 / LIKE_SCALES < scale[pair[0]] / scale[pair[1]] < LIKE_SCALES
        )
        (alike if is_alike else unlike)[pair, first] = _swapped(window, pair, first)
    nats = [view.cost - window.cost(view.left - effect) for effect in window.effects(view, alike.values())]
    unswapped, *costs = map(_plain_cost, bench.errors(0 * window.start, [window.values, *unlike.values()]))
    tried = zip((alike | unlike).items(), nats + [unswapped - cost for cost in costs], strict=True)
    swaps = (Repair("swapped", pair, (1.0, 1.0), values, gain) for ((pair, _), values), gain in tried)
    return max(swaps, key=lambda each: each.nats, default=None)


def _undone(window: Window) -> Iterator[tuple[Floats, float]]:
    """The values without each fault, and the fall in the log of the errors' power that explains nothing."""
    channels, outputs = suspects(window), window.errors.shape[1]
    for pair in combinations(channels, 2):
        yield _swapped(window, pair, 0), 0.0
    for channel, gain in product(channels, GAINS):
        values = window.values.copy()
        values[:, channel] /= gain
        yield values, 2 * np.log(abs(gain)) / outputs * (channel >= window.bench.scaling.inputs)


def rewired_at(window: Window) -> int | None:
    """None if no gain or swap helps, or if it came too near an end of the window."""

    def log_powers(versions: Iterable[Floats]) -> Iterator[Floats]:
        for errors in window.bench.errors(window.start, versions):
            yield np.log(np.einsum("ko,ko->k", errors, errors, dtype=float) / errors.shape[1] + 1e-3)

    versions, idles = zip(*_undone(window), strict=True)
    powers, length = log_powers([window.values, *versions]), len(window.values)
    own = next(powers)
    gains = np.array(
        [np.cumsum((own - each - idle)[::-1])[::-1] for each, idle in zip(powers, idles, strict=True)]
    )
    best, first = map(int, np.unravel_index(np.argmax(gains), gains.shape))
    if not gains[best, first] > LEAST_GAIN:
        return None
    for step in STEPS:
        firsts = (first, max(0, first - step), first + step)
        powers = log_powers(np.concatenate([window.values[:at], versions[best][at:]]) for at in firsts)
        costs = [each.sum() + idles[best] * (length - at) for each, at in zip(powers, firsts, strict=True)]
        first = firsts[np.argmin(costs)]
    return first if window.margin <= first <= length - window.margin else None
