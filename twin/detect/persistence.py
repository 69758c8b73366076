"""Alarms for conditions that are plain to see, once they last."""

from dataclasses import dataclass

from twin.signals import Integers

EXCUSED = -2
"""A vote that starts the count again, but says nothing about a condition that is open."""


@dataclass(frozen=True)
class Persistence:
    """Counts blocks for and against a condition. It opens at `needed` and closes at zero."""

    needed: int
    count: int = 0
    is_open: bool = False

    def advance(self, votes: Integers) -> tuple["Persistence", list[tuple[int, bool]]]:
        """`votes` is 1, -1, 0 or EXCUSED for each block. Also gives the blocks at which it turned."""
        if not self.count and votes.max() <= 0:
            return self, []
        count, is_open, turns = self.count, self.is_open, []
        for block, vote in enumerate(votes.tolist()):
            count = count * is_open if vote == EXCUSED else min(max(count + vote, 0), self.needed)
            if count == (0 if is_open else self.needed):
                is_open = not is_open
                turns.append((block, is_open))
        return Persistence(self.needed, count, is_open), turns
