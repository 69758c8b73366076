"""What a foreign message holds, before its values are named and placed."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

Complain: TypeAlias = Callable[[str, str], None]
"""Takes the kind of a problem and its text."""
Path: TypeAlias = tuple[str, ...]


class Reading(NamedTuple):
    """One or more samples of channels that were taken together."""

    context: Path
    """Where they come from: the topic's levels, then a measurement and its tags' values."""
    keys: tuple[str, ...]
    """An empty key is a bare value, which its context names."""
    values: Sequence[float]
    """Sample after sample, with a value for each key."""
    counter: int | None = None
    time_s: float | None = None
    """Since 1970, or since the device started."""
    unit: str = ""
    fresh: bool = True
    """False for a value that is only the last one known."""

    @property
    def samples(self) -> int:
        return len(self.values) // len(self.keys)


NO_VALUE = frozenset(("", "none", "null", "n/a", "na", "unknown", "unavailable"))


def number(text: str) -> float:
    """A ValueError unless it is a number, or a word for none."""
    try:
        return float(text)
    except ValueError:
        if text.strip().lower() in NO_VALUE:
            return math.nan
        raise
