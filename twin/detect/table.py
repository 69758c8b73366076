"""The features that a test reads."""

from typing import NamedTuple

import numpy as np

from twin.signals import Floats, Integers


class Table(NamedTuple):
    """A row for each step of a test."""

    features: Floats
    regressors: Floats
    weights: Floats
    blocks: Integers
    """The block that completed the step."""

    def between(self, start: int, stop: int) -> "Table":
        first, last = self.blocks.searchsorted(np.array([start, stop]))
        return Table._make(part[first:last] for part in self)
