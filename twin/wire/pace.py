"""Tells slow channels from the others by how many values they bring, where no model names them."""

from collections import Counter

from twin.wire.naming import Naming, Plan

SLOWER = 4
"""A slow channel brings at most a quarter as many values as the busiest."""
TELLING_VALUES = 32


class Pace:
    def __init__(self, naming: Naming) -> None:
        self._naming = naming
        self._values: Counter[str] = Counter()
        self._in_blocks: set[str] = set()
        self._first_heard_at: dict[str, int] = {}
        self.most = 0
        """The busiest channel's count."""

    def count(self, plan: Plan, values: int, looks_slow: bool) -> None:
        held = [lane for _, lane in plan.held]
        for lane in filter(None, (*plan.lanes, *held)):
            self._values[lane] += values
            self.most = max(self.most, self._values[lane])
            if not looks_slow:
                self._in_blocks.add(lane)
        for lane in held:
            meanwhile = self.most - self._first_heard_at.setdefault(lane, self.most)
            if values == 1 and self._values[lane] > max(TELLING_VALUES, meanwhile / SLOWER):
                self._naming.keeps_pace(lane)

    @property
    def fast(self) -> set[str]:
        return self._in_blocks | {
            lane for lane, values in self._values.items() if values * SLOWER > self.most
        }

    @property
    def has_slow(self) -> bool:
        return any(values and lane not in self.fast for lane, values in self._values.items())

    def settle(self, fast: set[str]) -> None:
        """From now on any other lane is slow, unless it comes in blocks."""
        self._naming.fast = fast
