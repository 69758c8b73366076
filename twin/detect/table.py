"""The features that a test reads."""

from typing import NamedTuple

from twin.signals import Floats, Integers


class Table(NamedTuple):
    """A row for each step of a test."""

    features: Floats
    regressors: Floats
    weights: Floats
    blocks: Integers
    """The block that completed the step."""

    def between(self, start: int, stop: int) -> "Table":
        """With the blocks counted from `start`."""
        rows = slice(*self.blocks.searchsorted([start, stop]))
        return Table(
            self.features[rows], self.regressors[rows], self.weights[rows], self.blocks[rows] - start
        )
