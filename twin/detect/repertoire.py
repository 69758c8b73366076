"""The loads that a baseline held: which kind a block's is, how strong for that kind, and how new."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.compute.jit import compiled
from twin.detect.excitation import NOVELTY, RANGE_QUANTILES, Excitation, level_regressors
from twin.detect.novelty import Novelty
from twin.detect.regimes import find_centres, nearest
from twin.detect.shapes import Shapes
from twin.signals import Floats, Integers

LOAD_NEPERS = (1.2, 1.6)
"""Without inputs, a smaller change of a band's power is the structure's, and a larger one the load's."""
NOISY = (0.12, 0.25)
"""Likewise, the shares of sensor noise in a band from which any change is the load's."""
LEVEL_WEIGHT = 0.3
AMBIENT_TOP_SHARE = 0.98
"""A twin without inputs is linear, and its baseline's few widest swings cannot show how far off that is."""


@dataclass(frozen=True)
class Repertoire:
    centres: Floats
    ranges: tuple[Excitation, ...]
    """For each regime."""
    novelty: Novelty
    bins: Floats | None
    """Without inputs, each band's width: a change of the load goes straight into the residual there."""

    @property
    def driven(self) -> bool:
        return self.bins is None

    @classmethod
    def fit(
        cls, shapes: Shapes, levels: Floats, scores: Floats, whole: Excitation, bins: Floats | None
    ) -> "Repertoire":
        """`whole` is the range of all these blocks."""
        centres = find_centres(shapes.marks, scores, measured=bins is None)
        regimes = nearest(shapes.marks, centres)
        top_share = RANGE_QUANTILES[2] if bins is None else AMBIENT_TOP_SHARE
        ranges = tuple(whole.narrowed(levels[regimes == each], top_share) for each in range(len(centres)))
        regressors = level_regressors(levels, np.array([each.range for each in ranges]), regimes, NOVELTY)
        return cls(centres, ranges, Novelty.fit(shapes.bands, regimes, regressors), bins)

    @cached_property
    def _ranges(self) -> Floats:
        return np.array([each.range for each in self.ranges])

    def advance(self, averages: Floats, shapes: Shapes, levels: Floats) -> tuple[Floats, Integers, Floats]:
        """The novelty's next state, and the blocks' regimes and regressors."""
        regimes = nearest(shapes.marks, self.centres)
        regressors = level_regressors(levels, self._ranges, regimes, NOVELTY + 1)
        averages, usual, departures = self.novelty.advance(averages, shapes.bands, regimes, regressors)
        if self.bins is None:
            regressors[:, NOVELTY] = _rises(departures)
        else:
            regressors[:, NOVELTY] = _put_down_to_load(departures, usual, self.bins)
        return averages, regimes, regressors


@compiled()
def _rises(departures: Floats) -> Floats:
    """A measured load that fades in a band drives no error there."""
    sizes = np.empty(len(departures))
    for block in range(len(sizes)):
        squares = 0.0
        for departure in departures[block]:
            squares += max(departure, 0.0) ** 2
        sizes[block] = np.sqrt(squares)
    return sizes


def _put_down_to_load(departures: Floats, usual: Floats, bins: Floats) -> Floats:
    """Damage reshapes the outputs' spectrum too, but seldom by much over a whole band. Near the sensors'
    noise, for which the quietest band stands, even a large change of the load looks small.
    What most of the spectrum shares is a change of level, which biases less than one of shape."""
    if not np.count_nonzero(departures):
        return np.zeros(len(departures))
    in_order = np.sort(np.repeat(departures, np.ceil(bins).astype(int), axis=1), axis=1)
    middle = np.clip(in_order[:, in_order.shape[1] // 2, None], -LOAD_NEPERS[1], LOAD_NEPERS[1])
    level = np.clip(departures, np.minimum(middle, 0), np.maximum(middle, 0))
    noise_shares = np.exp(usual.min(axis=1, keepdims=True) - usual)
    large, noisy = np.interp(np.abs(departures), LOAD_NEPERS, (0, 1)), np.interp(noise_shares, NOISY, (0, 1))
    sizes = np.abs(departures - level) * np.maximum(large, noisy) + LEVEL_WEIGHT * np.abs(level) ** 0.5
    return np.asarray(np.sqrt(np.sum(bins * sizes**2, axis=1)))
