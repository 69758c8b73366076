"""When a change began, and whether it is growing. Sizes are in units of the change that was estimated."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.models.diagnosis.floor import Floor, Weighed
from twin.models.diagnosis.ledger import BLOCKS, Ledger
from twin.signals import Floats

UNEVENNESS = 0.05
"""Of a change: how much its apparent size varies with the load."""
POOR_FIT, FEWEST_ROWS = 3.0, 3
PLAUSIBLE = 0.05
SURE_DEVIATIONS, NOTABLE_RISE = 3.0, 0.15
"""A change is growing if it surely rose, and by that share of itself."""


class Onset(NamedTuple):
    since: int
    highest: float
    """What the change has reached, if it may as well have grown from nothing as have come at once; else 1."""


class Line(NamedTuple):
    """Each size is followed by its standard deviation."""

    mean: tuple[float, float]
    now: tuple[float, float]
    rise: tuple[float, float]
    samples: float
    """What it rose over."""

    @property
    def is_sloping(self) -> bool:
        return abs(self.rise[0]) > max(SURE_DEVIATIONS * self.rise[1], NOTABLE_RISE * abs(self.mean[0]))

    def shape(self, rows: Ledger, end: int) -> Floats:
        """Each row's size on the line, over the largest."""
        ages = (end - (rows.starts + rows.ends) / 2) / self.samples
        sizes = np.maximum(self.now[0] - self.rise[0] * ages, 1e-3)
        return np.asarray(sizes / sizes.max())


@dataclass(frozen=True)
class Course:
    starts: Floats
    ends: Floats
    sizes: Floats
    variances: Floats
    shared_variance: float
    """Of the error that all rows have in common."""

    @classmethod
    def of(cls, ledger: Ledger, change: Floats, weighed: Weighed, floor: Floor) -> "Course":
        probe = change @ weighed.blend
        seen = probe @ ledger.normals
        shown, blocks = seen[:, :-1], ledger.sums[:, BLOCKS]
        noise = floor.dispersion * shown @ probe + np.sum(shown @ floor.flutter * shown, axis=1) / blocks
        gains, total = shown @ change, shown.sum(axis=0)
        gains = np.where(gains > 0, gains, 1e-30)
        shared = total @ floor.lasting @ total / gains.sum() ** 2
        starts, ends = (np.asarray(part, float) for part in (ledger.starts, ledger.ends))
        return cls(starts, ends, seen[:, -1] / gains, (np.abs(noise) + 1e-20) / gains**2, float(shared))

    def onset(self) -> Onset:
        """The median over steps and ramps from each row's start, each weighted by how well it fits."""
        ages = (self.starts + self.ends) / 2 - self.starts[:, None]
        shapes = np.vstack([ages > 0, np.maximum(ages, 0) / (self.ends[-1] - self.starts[:, None])])
        weights = 1 / (self.variances + UNEVENNESS**2)
        shared = self.shared_variance / (1 + self.shared_variance * weights.sum())
        weighed = shapes * weights - shared * np.outer(shapes @ weights, weights)
        information, pull = np.sum(weighed * shapes, axis=1) + 1e-30, np.maximum(weighed @ self.sizes, 0)
        nats = (pull**2 / information - np.log(information)) / 2 + np.tile(np.log(self.ends - self.starts), 2)
        chances = np.exp(nats - nats.max()).reshape(2, -1)
        chances /= chances.sum()
        reached = chances[1] @ (pull / information)[len(ages) :] / (chances[1].sum() + 1e-300)
        index = self.starts[np.searchsorted(np.cumsum(chances.sum(axis=0)), 0.5)]
        return Onset(int(index), max(1, float(reached)) if chances[1].sum() > PLAUSIBLE else 1.0)

    def line(self, first_index: float, least_samples: float) -> Line | None:
        """Through the rows from `first_index` on, or the latest of them where the course has turned."""
        rows, span = self.starts + self.ends > 2 * first_index, self.ends[-1] - first_index
        if rows.sum() < FEWEST_ROWS or span < least_samples:
            return None
        times = ((self.starts + self.ends)[rows] / 2 - self.ends[-1]) / span
        sizes, weights = self.sizes[rows], 1 / (self.variances[rows] + UNEVENNESS**2)
        powers = np.column_stack([np.ones(len(times)), times])
        covariance = np.linalg.pinv(powers.T * weights @ powers)
        now, rise = fitted = covariance @ (powers.T @ (weights * sizes))
        misfit = weights @ (sizes - powers @ fitted) ** 2 / (len(sizes) - 2)
        if misfit > POOR_FIT and (later := self.line(first_index + span / 3, least_samples)):
            return later
        variances = max(1, misfit) * np.array([1 / weights.sum(), *np.diag(covariance)])
        values = (weights @ sizes / weights.sum(), now, rise)
        mean, now, rise = ((float(a), float(np.sqrt(b))) for a, b in zip(values, variances, strict=True))
        return Line(mean, now, rise, span)
