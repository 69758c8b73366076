"""A run of consecutive samples from a stream."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twin.errors import InputError
from twin.signals.arrays import Floats

BREAK_SAMPLES = 5
"""A hole this long, in the outputs alone, makes a twin estimate its state anew."""


@dataclass(frozen=True)
class Frame:
    """Equally long channels whose first sample is number `index` of the stream. NaN marks a missing value."""

    index: int
    channels: Mapping[str, Floats]
    time_s: float | None = None
    """Unix time of the first sample, where the source gives one."""

    @classmethod
    def of(cls, data: Any, names: Sequence[str], index: int) -> "Frame":
        """From a data frame or a mapping, or from an array whose columns are `names`."""
        if not isinstance(data, np.ndarray):
            return cls(index, {str(name): np.asarray(data[name]) for name in getattr(data, "columns", data)})
        columns = np.atleast_2d(data.T)
        if len(columns) != len(names):
            raise InputError(f"the array needs {len(names)} columns ({', '.join(names)}), not {len(columns)}")
        return cls(index, dict(zip(names, columns, strict=True)))

    def after_break(self) -> "Frame":
        """With its first few values missing, so that a twin does not carry its state into them."""
        blank = np.arange(len(self)) < BREAK_SAMPLES
        return replace(
            self, channels={name: np.where(blank, np.nan, values) for name, values in self.channels.items()}
        )

    def __len__(self) -> int:
        return len(next(iter(self.channels.values()), ()))
