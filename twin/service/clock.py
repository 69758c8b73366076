"""The service's two clocks, which tests replace."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Clock:
    wall: Callable[[], float] = time.time
    """Unix time, for what is stored or shown."""
    steady: Callable[[], float] = time.monotonic
    """Seconds that no one sets, for waiting."""
