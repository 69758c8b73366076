"""How a healthy structure varies with its conditions: a few coordinates, along which the weights move.

The first coordinates are tracked from the response. The rest are ramps of the measured conditions, which
also say where to expect the tracked ones. Each is scaled to about -1..1 over the baseline.
"""

from dataclasses import dataclass, replace

import numpy as np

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


def moved(network: Network, change: Floats) -> Network:
    """The network with its weights changed, and each pole on its arc: a tangent would lose it its damping."""
    turn = network.split(change)["rotation"]
    result = network.with_weights(network.weights + change)
    return replace(result, rotation=result.rotation + turn @ _inverses(network.rotation) @ turn / 2)


def _inverses(blocks: Floats) -> Floats:
    """Zero for a block that forgets at once, and so has no arc."""
    (a, b), (c, d) = blocks.transpose(1, 2, 0)
    determinant = a * d - b * c
    return np.asarray(
        np.array([[d, -b], [-c, a]]) / np.where(determinant > 0.25, determinant, np.inf)
    ).transpose(2, 0, 1)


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

    def _shares(self, values: Floats) -> Floats:
        width = np.maximum(self.highest - self.lowest, 1e-6 * np.abs(self.highest) + 1e-30)
        return np.asarray((values - self.lowest) / width)

    def distances(self, values: Floats) -> Floats:
        """From the middle of the baseline's range; 1 at the end of the margin."""
        return np.asarray(np.abs(self._shares(values) - 0.5) / (0.5 + MARGIN))

    def familiar(self, values: Floats) -> Mask:
        """For each row, whether all are known and within the baseline's range."""
        return np.asarray((self.distances(values) <= 1).all(axis=-1))

    def of(self, values: Floats) -> Floats:
        """(rows, all ramps), zero for a condition that is not known."""
        count = self.means.shape[1]
        places = count * np.clip(self._shares(values), -MARGIN, 1 + MARGIN)[..., None] - np.arange(count)
        feet, tops = np.zeros(count), np.ones(count)
        feet[0], tops[-1] = -np.inf, np.inf
        ramps = (np.clip(places, feet, tops) - self.means) * (self.highest > self.lowest)[:, None]
        return np.asarray(np.nan_to_num(ramps)).reshape(len(values), self.means.size)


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

    def spreads_under(self, conditions: Floats) -> Floats:
        """For each row. Conditions that are unknown or new leave the baseline's whole range open."""
        return np.where(self.ramps.familiar(conditions)[..., None], self.spreads, np.maximum(self.spreads, 1))

    def coordinates(self, conditions: Floats, offsets: Floats) -> Floats:
        """For one value of each condition, with the tracked coordinates `offsets` from where expected."""
        ramps = self.ramps.of(conditions[None])[0]
        return np.concatenate([self.expected[0] + ramps @ self.expected[1:] + offsets, ramps])

    def expected_shift(self, conditions: Floats) -> float:
        """The share by which these conditions raise all frequencies."""
        overall = self.coordinates(conditions, 0 * self.spreads)[0] * self.percent[0] / 100
        return float(overall) if self.ramps.names else 0.0

    def surroundings(self, conditions: Floats, coordinates: Floats, was_unseen: Mask) -> Surroundings:
        tracked, ramps = np.split(coordinates, [len(self.names)], axis=1)
        offsets = tracked - self.expected[0] - ramps @ self.expected[1:]
        strayed = np.abs(offsets) / (UNSEEN_SPREADS * self.spreads_under(conditions))
        distances = np.vstack([2 * was_unseen, np.hstack([self.ramps.distances(conditions), strayed])])
        undecided = (distances > RETURN) & (distances <= 1)
        decided = np.maximum.accumulate(np.arange(len(distances))[:, None] * ~undecided, axis=0)
        return Surroundings(
            self.ramps.names + self.names,
            np.hstack([conditions, tracked * self.percent]),
            np.take_along_axis(distances, decided[1:], axis=0) > 1,
            coordinates,
        )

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
