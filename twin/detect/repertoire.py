"""The loads that a baseline held: which kind a block's is, how strong for that kind, and how new."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.detect.bands import band_weights, spectra
from twin.detect.excitation import ACTIVITY, LOAD, Excitation
from twin.detect.novelty import Novelty
from twin.detect.regimes import find_centres, nearest
from twin.signals import Floats, Integers

SILENT_POWER, FAINTEST_SHARE = 1e-6, 1e-3
GAIN_NEPERS = 4.0
"""Loads of one spectrum whose responses differ by this much are as far apart as a tone is from noise."""


class Shapes(NamedTuple):
    """Of each block's load."""

    marks: Floats
    """Where it lies among the regimes."""
    bands: Floats
    """Log powers."""

    @classmethod
    def of_inputs(cls, inputs: Floats, levels: Floats) -> "Shapes":
        powers = np.einsum("bck,kn->bcn", spectra(inputs), band_weights(inputs.shape[1]))
        shares = (powers / (powers.sum(axis=(1, 2), keepdims=True) + SILENT_POWER)).reshape(len(inputs), -1)
        # The bands are too wide to tell a dwell on a resonance from one beside it.
        gain = np.clip((levels[:, ACTIVITY] - levels[:, LOAD]) / GAIN_NEPERS, -1, 1)
        return cls(np.column_stack([np.sqrt(shares), gain]), np.log(shares + FAINTEST_SHARE))

    @classmethod
    def of_outputs(cls, outputs: Floats) -> "Shapes":
        """A mean of logarithms follows the load's spectrum, and hardly where the modes are or how sharp."""
        powers, weights = spectra(outputs, centred=True).sum(axis=1) + 1e-30, band_weights(outputs.shape[1])
        shares = np.einsum("bk,kn->bn", powers, weights) / powers.sum(axis=1, keepdims=True)
        return cls(np.sqrt(shares), np.einsum("bk,kn->bn", np.log(powers), weights / weights.sum(axis=0)))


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
        ranges = tuple(whole.narrowed(levels[regimes == each]) for each in range(len(centres)))
        lines = _regressors(ranges, levels, regimes)[:, :2]
        return cls(centres, ranges, Novelty.fit(shapes.bands, regimes, lines), bins)

    def advance(self, averages: Floats, shapes: Shapes, levels: Floats) -> tuple[Floats, Integers, Floats]:
        """The novelty's next state, and the blocks' regimes and regressors."""
        regimes = nearest(shapes.marks, self.centres)
        regressors = _regressors(self.ranges, levels, regimes)
        averages, departures = self.novelty.advance(averages, shapes.bands, regimes, regressors[:, :2])
        # A measured load that fades in a band drives no error there.
        squares = np.maximum(departures, 0) ** 2 if self.bins is None else self.bins * departures**2
        return averages, regimes, np.column_stack([regressors, np.sqrt(squares.sum(axis=1))])


def _regressors(ranges: tuple[Excitation, ...], levels: Floats, regimes: Integers) -> Floats:
    regressors = ranges[0].regressors(levels)
    for each in set(regimes.tolist()) - {0}:
        regressors[regimes == each] = ranges[each].regressors(levels[regimes == each])
    return regressors
