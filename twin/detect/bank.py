"""Applies the standardisers of several tests to one table of features, side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.detect.excitation import ABOVE, BELOW, NOVELTY
from twin.detect.loops import ANY_ORDER, interpolated
from twin.signals import Floats, Integers

if TYPE_CHECKING:
    from twin.detect.standardiser import Standardiser

BIAS_ABOVE, BIAS_BELOW = 2.0, 0.7
"""The least bias to expect per unit of log level beyond the range; less below, where nonlinearities fade."""


class Bank(NamedTuple):
    edges: Integers
    """Test t has the features from `edges[t]` to `edges[t + 1]`."""
    columns: Integers
    """Of the table, for each feature."""
    moments: Floats
    """(regimes, regressors + 1, features): the means' coefficients, then the deviations."""
    spreads: Floats
    """(regimes, tests, 2, knots): levels, and the spread at each."""
    bounds: Floats
    """(regimes, tests, 3): the largest norm; the bias per novelty and its most, or NaN without novelty."""

    @classmethod
    def of(cls, tests: Sequence[Sequence["Standardiser"]], columns: Sequence[int] | None = None) -> "Bank":
        """From each test's standardiser for each regime."""
        regimes, knots = list(zip(*tests, strict=True)), max(len(p.levels) for parts in tests for p in parts)
        edges = np.cumsum([0, *(len(part.deviations) for part in regimes[0])])

        def spreads(part: "Standardiser") -> Floats:
            return np.array([part.levels, part.spreads]).take(range(knots), axis=1, mode="clip")

        def bounds(part: "Standardiser") -> tuple[float, float, float]:
            exposure = (part.exposure.per_novelty, part.exposure.most) if part.exposure else (np.nan, np.nan)
            return part.largest_norm, *exposure

        return cls(
            edges,
            np.arange(edges[-1]) if columns is None else np.array(columns),
            np.array([np.hstack([np.vstack([p.means, p.deviations]) for p in parts]) for parts in regimes]),
            np.array([list(map(spreads, parts)) for parts in regimes]),
            np.array([list(map(bounds, parts)) for parts in regimes]),
        )

    def apply(self, features: Floats, regressors: Floats, weights: Floats) -> Floats:
        """A row for each step, as the scan sums them: each test's features, then its regressors."""
        return _apply(*self, np.ascontiguousarray(features), np.ascontiguousarray(regressors), weights)


@compiled(fastmath=ANY_ORDER)
def _apply(
    edges: Integers,
    columns: Integers,
    moments: Floats,
    spreads: Floats,
    bounds: Floats,
    features: Floats,
    regressors: Floats,
    weights: Floats,
) -> Floats:
    tests, width, count = len(edges) - 1, regressors.shape[1], moments.shape[1] - 1
    values, own = np.zeros((len(features), len(columns) + tests * width)), np.empty(count)
    for step in range(len(features)):
        # A step that mixes regimes counts for its main one.
        regime = 0
        for other in range(len(moments)):
            if regressors[step, other * count] > regressors[step, regime * count]:
                regime = other
        for i in range(count):
            own[i] = regressors[step, regime * count + i] / regressors[step, regime * count]
        for test in range(tests):
            first, stop, row = edges[test], edges[test + 1], values[step, test * width :]
            scale = weights[step] / interpolated(own[1], spreads[regime, test, 0], spreads[regime, test, 1])
            squares, slot = 0.0, stop + regime * count
            for feature in range(first, stop):
                value = features[step, columns[feature]]
                for i in range(count):
                    value -= own[i] * moments[regime, i, feature]
                row[feature] = value / moments[regime, count, feature] * scale
                squares += row[feature] ** 2
            for i in range(count):
                row[slot + i] = own[i]
            # Beyond the range the cut-off widens with the thresholds, or nothing could pass them.
            widening, per_novelty = 1 + 2 * own[ABOVE] + own[BELOW], bounds[regime, test, 1]
            if not np.isnan(per_novelty):
                row[slot + NOVELTY] = min(per_novelty * own[NOVELTY], bounds[regime, test, 2])
                widening += row[slot + NOVELTY] / BIAS_BELOW
            share = bounds[regime, test, 0] * widening / np.sqrt(squares)
            if share < 1:
                for feature in range(first, stop):
                    row[feature] *= share
    return values
