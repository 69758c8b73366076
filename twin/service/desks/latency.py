"""How long messages wait, from their arrival until their decision is committed."""

import math
from bisect import bisect_left
from collections import deque

_BOUNDS_MS = 2, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150, 200, 500
BOUNDS_S = (*(ms / 1000 for ms in _BOUNDS_MS), 1.0, 2.0, 5.0, 15.0, 60.0, 600.0, math.inf)
_KEPT_ARRIVALS = 1024


class Latency:
    """A histogram: `counts[i]` waits were longer than the bound before, and no longer than `BOUNDS_S[i]`."""

    def __init__(self) -> None:
        self.counts, self.total_s = [0] * len(BOUNDS_S), 0.0

    def add(self, seconds: float, messages: int) -> None:
        self.counts[bisect_left(BOUNDS_S, seconds)] += messages
        self.total_s += seconds * messages


class Arrivals:
    """When one asset's unjudged messages came. Each is known by the asset's count of samples after it."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[int, float, int]] = deque()
        self.oldest_s = math.inf

    def add(self, samples: int, arrived_s: float, messages: int = 1) -> None:
        if len(self._waiting) == _KEPT_ARRIVALS:  # The rest of a long backlog counts as one arrival.
            _, arrived_s, earlier = self._waiting.pop()
            messages += earlier
        self._waiting.append((samples, arrived_s, messages))
        self.oldest_s = self._waiting[0][1]

    def drop_after(self, samples: int) -> None:
        self._waiting = deque(each for each in self._waiting if each[0] <= samples)
        self.oldest_s = self._waiting[0][1] if self._waiting else math.inf

    def decided(self, samples: int, now_s: float, latency: Latency) -> None:
        waiting = self._waiting
        while waiting and waiting[0][0] <= samples:
            _, arrived_s, messages = waiting.popleft()
            latency.add(now_s - arrived_s, messages)
        self.oldest_s = waiting[0][1] if waiting else math.inf
