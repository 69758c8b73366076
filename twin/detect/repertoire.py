"""The loads that a baseline held: which kind a block's is, how strong for that kind, and how new."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.detect.bands import band_weights, spectra
from twin.detect.excitation import ACTIVITY, LOAD, RANGE_QUANTILES, Excitation
from twin.detect.novelty import Novelty
from twin.detect.regimes import find_centres, nearest
from twin.signals import Floats, Integers

SILENT_POWER, FAINTEST_SHARE = 1e-6, 1e-3
GAIN_NEPERS = 4.0
"""Loads of one spectrum whose responses differ by this much are as far apart as a tone is from noise."""
LOAD_NEPERS = (1.2, 1.6)
"""Without inputs, a smaller change of a band's power is the structure's, and a larger one the load's."""
NOISY = (0.12, 0.25)
"""Likewise, the shares of sensor noise in a band from which any change is the load's."""
LOG_MARK, LEVEL_WEIGHT = 0.8, 0.3
AMBIENT_TOP_SHARE = 0.98
"""A twin without inputs is linear, and its baseline's few widest swings cannot show how far off that is."""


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
        gain = np.tanh((levels[:, ACTIVITY, None] - levels[:, LOAD, None]) / GAIN_NEPERS)
        return cls(np.concatenate([np.sqrt(shares), gain], axis=1), np.log(shares + FAINTEST_SHARE))

    @classmethod
    def of_outputs(cls, outputs: Floats) -> "Shapes":
        """A mean of logarithms follows the load's spectrum, and hardly where the modes are or how sharp."""
        powers, weights = spectra(outputs, centred=True).sum(axis=1) + 1e-30, band_weights(outputs.shape[1])
        shares = np.einsum("bk,kn->bn", powers, weights) / powers.sum(axis=1, keepdims=True)
        bins = weights.sum(axis=0)
        bands = np.einsum("bk,kn->bn", np.log(powers), weights / bins)
        # One mode may hold nearly all the power, under noise as under a dwell. The logarithms tell which.
        return cls(np.hstack([np.sqrt(shares), LOG_MARK * np.sqrt(bins / bins.sum()) * bands]), bands)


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
        lines = _regressors(ranges, levels, regimes)[:, :2]
        return cls(centres, ranges, Novelty.fit(shapes.bands, regimes, lines), bins)

    def advance(self, averages: Floats, shapes: Shapes, levels: Floats) -> tuple[Floats, Integers, Floats]:
        """The novelty's next state, and the blocks' regimes and regressors."""
        regimes = nearest(shapes.marks, self.centres)
        regressors = _regressors(self.ranges, levels, regimes)
        usual = self.novelty.usual(regimes, regressors[:, :2])
        averages, departures = self.novelty.advance(averages, shapes.bands - usual, regimes)
        if self.bins is None:
            # A measured load that fades in a band drives no error there.
            squares = np.maximum(departures, 0) ** 2
        else:
            squares = self.bins * _put_down_to_load(departures, usual, self.bins) ** 2
        return averages, regimes, np.concatenate([regressors, squares.sum(1, keepdims=True) ** 0.5], 1)


def _put_down_to_load(departures: Floats, usual: Floats, bins: Floats) -> Floats:
    """Damage reshapes the outputs' spectrum too, but seldom by much over a whole band. Near the sensors'
    noise, for which the quietest band stands, even a large change of the load looks small.
    What most of the spectrum shares is a change of level, which biases less than one of shape."""
    in_order = np.sort(np.repeat(departures, np.ceil(bins).astype(int), axis=1), axis=1)
    middle = np.clip(in_order[:, in_order.shape[1] // 2, None], -LOAD_NEPERS[1], LOAD_NEPERS[1])
    level = np.clip(departures, np.minimum(middle, 0), np.maximum(middle, 0))
    noise_shares = np.exp(usual.min(axis=1, keepdims=True) - usual)
    large, noisy = np.interp(np.abs(departures), LOAD_NEPERS, (0, 1)), np.interp(noise_shares, NOISY, (0, 1))
    return np.asarray(
        np.abs(departures - level) * np.maximum(large, noisy) + LEVEL_WEIGHT * np.abs(level) ** 0.5
    )


def _regressors(ranges: tuple[Excitation, ...], levels: Floats, regimes: Integers) -> Floats:
    regressors = ranges[0].regressors(levels)
    for each in set(regimes.tolist()) - {0}:
        regressors[regimes == each] = ranges[each].regressors(levels[regimes == each])
    return regressors
