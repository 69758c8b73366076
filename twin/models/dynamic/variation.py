"""How a healthy structure varies with its conditions: a few coordinates, along which the weights move.

The first coordinates are tracked from the response. The rest are ramps of the measured conditions, which
also say where to expect the tracked ones. Each is scaled to about -1..1 over the baseline.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.compute.jit import compiled
from twin.models.dynamic.network import Network
from twin.signals import Floats, Mask
from twin.signals.surroundings import Surroundings

MARGIN = 0.15
"""Of a condition's range in the baseline: so far beyond it, the twin extrapolates."""
UNSEEN_SPREADS = 1.75
RETURN = 0.9
"""Of the distance at which a value counts as unseen: so near must it come to be familiar again."""
OVERALL = "overall frequency"
VARIATION = "variation"
"""The group of the sensitivities to what is tracked."""
RAMPS, FEWEST_RAMPS = 6, 2


@compiled()
def _bend(blocks: Floats, change: Floats, weights: Floats) -> None:
    """Adds T inverse(B) T / 2 for each block B and its change T. A block that forgets at once has no arc."""
    for i in range(0, len(blocks), 4):
        a, b, c, d = blocks[i], blocks[i + 1], blocks[i + 2], blocks[i + 3]
        determinant = a * d - b * c
        if determinant > 0.25:
            for row in range(i, i + 4, 2):
                left, right = d * change[row] - c * change[row + 1], a * change[row + 1] - b * change[row]
                for j in range(2):
                    weights[row + j] += (left * change[i + j] + right * change[i + 2 + j]) / (2 * determinant)


def moved(network: Network, change: Floats) -> Network:
    """The network with its weights changed, and each pole on its arc: a tangent would lose it its damping."""
    _bend(network.rotation.ravel(), np.ascontiguousarray(change), weights := network.weights + change)
    return network.with_weights(weights)


@compiled()
def _unseen(
    distances: Floats, coordinates: Floats, expected: Floats, spreads: Floats, before: Mask, unseen: Mask
) -> None:
    """For the conditions, which lie at these `distances`, and then for the tracked coordinates."""
    conditions, tracked = distances.shape[1], expected.shape[1]
    for k in range(len(unseen)):
        last, is_familiar = unseen[k - 1] if k else before, True
        for i in range(conditions):
            is_familiar &= distances[k, i] <= 1
            unseen[k, i] = distances[k, i] > (RETURN if last[i] else 1)
        for i in range(tracked):
            offset = coordinates[k, i] - expected[0, i]
            for ramp in range(len(expected) - 1):
                offset -= coordinates[k, tracked + ramp] * expected[1 + ramp, i]
            allowed = UNSEEN_SPREADS * spreads[int(is_familiar), i] * (RETURN if last[conditions + i] else 1)
            unseen[k, conditions + i] = abs(offset) > allowed


@dataclass(frozen=True)
class Ramps:
    """A basis for piecewise linear functions of each measured condition."""

    names: tuple[str, ...]
    lowest: Floats
    highest: Floats
    means: Floats
    """(conditions, ramps)"""
    lasts_samples: float
    """How long a value stands."""

    @classmethod
    def fit(cls, names: tuple[str, ...], values: Floats, lasts_samples: float) -> "Ramps":
        """`values` is (rows, conditions), with NaN where one is not known."""
        shape = (len(names), max(FEWEST_RAMPS, RAMPS // max(1, len(names))))
        ramps = cls(
            names, np.nanmin(values, axis=0), np.nanmax(values, axis=0), np.zeros(shape), lasts_samples
        )
        known = np.sum(~np.isnan(values), axis=0)
        return replace(ramps, means=ramps.of(values).sum(axis=0).reshape(shape) / known[:, None])

    @cached_property
    def _widths(self) -> Floats:
        return np.maximum(self.highest - self.lowest, 1e-6 * np.abs(self.highest) + 1e-30)

    @cached_property
    def _spans(self) -> tuple[Floats, Floats]:
        """Where each ramp begins and ends. The outer ones go on through the margin. A constant has none."""
        count, varies = self.means.shape[1], (self.highest > self.lowest)[:, None]
        feet, tops = np.zeros(count), np.ones(count)
        feet[0], tops[-1] = -count * MARGIN, 1 + count * MARGIN
        return np.where(varies, feet, self.means), np.where(varies, tops, self.means)

    def _shares(self, values: Floats) -> Floats:
        return np.asarray((values - self.lowest) / self._widths)

    def distances(self, values: Floats) -> Floats:
        """From the middle of the baseline's range; 1 at the end of the margin."""
        return np.asarray(np.abs(self._shares(values) - 0.5) / (0.5 + MARGIN))

    def familiar(self, values: Floats) -> Mask:
        """For each row, whether all are known and within the baseline's range."""
        return np.asarray((self.distances(values) <= 1).all(axis=-1))

    def of(self, values: Floats) -> Floats:
        """(rows, all ramps), zero for a condition that is not known."""
        count, (feet, tops) = self.means.shape[1], self._spans
        places = count * self._shares(values)[..., None] - np.arange(count)
        ramps = np.minimum(np.maximum(places, feet), tops) - self.means
        return np.where(np.isnan(ramps), 0, ramps).reshape(len(values), self.means.size)


@dataclass(frozen=True)
class Variation:
    slopes: Floats
    """(coordinates, weights)"""
    ramps: Ramps
    expected: Floats
    """(1 + ramps, tracked): where the conditions put the tracked coordinates."""
    spreads: Floats
    """How far each tracked coordinate strayed from there in the baseline."""
    limits: Floats
    """In spreads: what lies beyond is not followed, and so shows as damage."""
    bandwidths: Floats
    """How far a unit of each tracked coordinate moves the resonances, in their own half widths."""
    names: tuple[str, ...]
    percent: Floats
    """What a unit of each tracked coordinate is reported as."""
    patience_samples: int
    """The longest wait, after a start, for the tracked coordinates to be found."""
    free_run_error: float
    """As `DynamicTwin` has it, were the coordinates known."""
    inflation: float
    """A residual that is not white holds this many times less information than it seems to."""

    def network_at(self, network: Network, coordinates: Floats) -> Network:
        return moved(network, coordinates @ self.slopes)

    @cached_property
    def _spreads(self) -> Floats:
        """Under conditions that are unknown or new, which leave the whole range open, and under the rest."""
        return np.array([np.maximum(self.spreads, 1), self.spreads])

    def spreads_if(self, is_familiar: bool | Mask) -> Floats:
        return np.asarray(self._spreads[int(is_familiar)])

    def coordinates(self, conditions: Floats, offsets: Floats) -> Floats:
        """For one value of each condition, with the tracked coordinates `offsets` from where expected."""
        ramps = self.ramps.of(conditions[None])[0]
        return np.concatenate([self.expected[0] + ramps @ self.expected[1:] + offsets, ramps])

    def expected_shift(self, conditions: Floats) -> float:
        """The share by which these conditions raise all frequencies."""
        overall = self.coordinates(conditions, 0 * self.spreads)[0] * self.percent[0] / 100
        return float(overall) if self.ramps.names else 0.0

    def surroundings(
        self, conditions: Floats, coordinates: Floats, was_unseen: Mask, followed: int
    ) -> Surroundings:
        distances, unseen = (
            self.ramps.distances(conditions),
            np.empty((len(conditions), len(was_unseen)), bool),
        )
        _unseen(distances, coordinates, self.expected, self._spreads, was_unseen, unseen)
        values = np.concatenate([conditions, coordinates[:, : len(self.names)] * self.percent], axis=1)
        return Surroundings(self.ramps.names + self.names, values, unseen, coordinates, followed)

    def lines(self) -> list[str]:
        """For the fit's summary."""
        ranges = zip(self.ramps.names, self.ramps.lowest, self.ramps.highest, strict=True)
        lines = [f"Condition {name}: seen from {low:.4g} to {high:.4g}." for name, low, high in ranges]
        left = " of it beyond what the conditions explain" if self.ramps.names else ""
        for name, size, spread, limit in zip(
            self.names, self.percent, self.spreads, self.limits, strict=True
        ):
            part = f", {size * spread:.2g} %{left}" if left else ""
            lines.append(
                f"Variation: {name} moves by {size:.2g} % either way{part}. "
                f"The twin follows up to {size * spread * limit:.2g} %; more is damage."
            )
        return lines
