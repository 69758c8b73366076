"""A run of consecutive samples from a stream."""

from collections.abc import Mapping
from dataclasses import dataclass

from twin.signals.arrays import Floats


@dataclass(frozen=True)
class Frame:
    """Equally long channels whose first sample is number `index` of the stream. NaN marks a missing value."""

    index: int
    channels: Mapping[str, Floats]
    time_s: float | None = None
    """Unix time of the first sample, where the source gives one."""

    def __len__(self) -> int:
        return len(next(iter(self.channels.values()), ()))
