"""What is watched: each channel's level and scatter, and the relations between channels."""

from dataclasses import dataclass

import numpy as np

from twin.models.levels.wander import window_means
from twin.signals import Floats, Mask
from twin.signals.standing import standing

STRETCHES = 50
MOST_PARTNERS = 3
LEAST_GAIN = 0.35
"""Of the variance left, the share that another partner must explain. Chance stays below it."""
LEAST_EXPLAINED = 0.6
LARGEST_STEP = 8.0
"""In the baseline's deviations, so that a few wild values do not pass for scatter."""
UNSEEN_MARGIN = 0.5
"""Of a condition's range in the baseline: further beyond it, what depends on that condition is not judged."""


def with_conditions_held(table: Floats, before: Floats, outputs: int) -> Floats:
    """`before` and then the table, in which each condition's value stands until its next."""
    rows = np.vstack([before, table])
    for column in rows.T[outputs:]:
        column[:] = standing(column)
    return rows


def _changes(table: Floats) -> Floats:
    """From one short stretch to the next, less their trend: two channels that merely drift are unrelated."""
    window = max(1, len(table) // STRETCHES)
    means = window_means(table, window)
    changes = (means[window:] - means[:-window])[:: max(1, window // 4)]
    trend = np.nansum(changes, axis=0) / np.maximum(np.sum(~np.isnan(changes), 0), 1)
    return np.asarray(np.nan_to_num(changes - trend))


def _relation(gram: Floats, target: int, others: list[int], least_explained: float) -> Floats:
    """Weights that take out of a channel what a few others explain, if that is enough."""
    weights, chosen, left = np.eye(len(gram))[target], list[int](), gram.copy()
    for _ in range(min(MOST_PARTNERS, len(others))):
        gains = left[target, others] ** 2 / (np.diag(left)[others] + 1e-6 * np.diag(gram)[others] + 1e-30)
        if gains.max() <= LEAST_GAIN * left[target, target] + 1e-6 * gram[target, target]:
            break
        chosen.append(best := others[int(gains.argmax())])
        left -= np.outer(left[best], left[best]) / left[best, best]
    if chosen and left[target, target] <= (1 - least_explained) * gram[target, target]:
        weights[chosen] = -np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, target])
    return np.asarray(weights)


@dataclass(frozen=True)
class Series:
    """The outputs' levels, the relations, then the outputs' scatter."""

    channels: tuple[str, ...]
    outputs: int
    mean: Floats
    deviation: Floats
    weights: Floats
    """(levels then relations, channels), on standardised values. Conditions come after the outputs."""
    lowest: Floats
    highest: Floats

    @classmethod
    def fit(cls, tables: list[Floats], channels: tuple[str, ...], outputs: int) -> "Series":
        joined = np.vstack(tables)
        mean, deviation = np.nanmean(joined, axis=0), np.nanstd(joined, axis=0)
        deviation[deviation == 0] = 1
        changes = _changes((joined - mean) / deviation)
        gram, everyone = changes.T @ changes, range(len(channels))
        rows = [_relation(gram, own, list(everyone[outputs:]), 0) for own in range(outputs)]
        seen = {tuple(row != 0) for row in rows}
        for own in range(outputs):
            row = _relation(gram, own, [other for other in everyone if other != own], LEAST_EXPLAINED)
            if np.count_nonzero(row[:outputs]) > 1 and tuple(row != 0) not in seen:
                seen.add(tuple(row != 0))
                rows.append(row)
        lowest, highest = np.nanmin(joined[:, outputs:], axis=0), np.nanmax(joined[:, outputs:], axis=0)
        margin = UNSEEN_MARGIN * (highest - lowest)
        return cls(channels, outputs, mean, deviation, np.array(rows), lowest - margin, highest + margin)

    def unseen(self, table: Floats) -> Mask:
        conditions = table[:, self.outputs :]
        return np.asarray((conditions < self.lowest) | (conditions > self.highest))

    def levels(self, table: Floats) -> Floats:
        values = (table - self.mean) / self.deviation
        values[:, self.outputs :][self.unseen(table)] = np.nan
        lacking = np.isnan(values) @ (self.weights != 0).T
        return np.where(lacking, np.nan, np.einsum("kc,sc->ks", np.nan_to_num(values), self.weights))

    def of(self, table: Floats) -> Floats:
        """(samples, series), for each row but the first."""
        levels = self.levels(table)
        steps = np.abs(np.diff(levels[:, : self.outputs], axis=0))
        return np.hstack([levels[1:], np.minimum(steps, LARGEST_STEP)])

    def channels_of(self, series: int) -> tuple[str, ...]:
        row = self.weights[series % len(self.weights), : self.outputs]
        return tuple(self.channels[column] for column in np.flatnonzero(row))

    def in_words(self, series: int, shift: float) -> str:
        names = self.channels_of(series)
        if len(names) > 1:
            return f"{' and '.join(names)} no longer move together"
        size = abs(shift) * self.deviation[self.channels.index(names[0])]
        what = "scatter" if series >= len(self.weights) else "level"
        return f"{what} of {names[0]} {'up' if shift > 0 else 'down'} by {size:.3g}"
