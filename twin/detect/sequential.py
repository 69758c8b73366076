"""One calibrated test, followed through time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.detect.budget import threshold_nats
from twin.detect.by_regime import ByRegime, gathered
from twin.detect.exposure import Exposure
from twin.detect.null import Null
from twin.detect.scan import Sums, advance_sums, schedule
from twin.detect.standardiser import Standardiser
from twin.detect.table import Table
from twin.signals import Floats, Integers

LONGEST_WINDOW_BLOCKS, BRIEF_BLOCKS = 4096, 32
UNSEEN_STEPS = 50
"""A baseline of this many steps is taken to have shown half of the variance that healthy evidence has."""


@dataclass(frozen=True)
class Feature:
    label: str
    channels: tuple[str, ...]
    weight: float = 1.0


@dataclass(frozen=True)
class Question:
    """What a test looks at."""

    name: str
    source: str
    """Which table of features."""
    columns: tuple[int, ...]
    features: tuple[Feature, ...]
    share: float
    """Of the asset's false alarms."""
    blocks_per_step: int = 1
    localised: bool = False
    """Whether it points at a region."""


class Standing(NamedTuple):
    """For each step, over all windows (column 0) and over the recent ones (column 1)."""

    score: Floats
    margin_nats: Floats
    """Evidence less its threshold: the log of how much rarer it is than a false alarm."""
    winners: Integers
    """The sum that gave it, and its age."""


def _cautious(standardiser: Standardiser, steps: int, optimism: float, lean: Floats) -> Standardiser:
    caution = np.sqrt(1 + UNSEEN_STEPS / max(steps, 1))
    uncertainty = standardiser.uncertainty.copy()
    uncertainty[0, 0] *= max(1, optimism / caution**2)
    uncertainty[:4, :4] += np.outer(lean, lean)
    return replace(standardiser, deviations=caution * standardiser.deviations, uncertainty=uncertainty)


@dataclass(frozen=True)
class SequentialTest:
    question: Question
    standardiser: Standardiser | ByRegime
    null: Null
    thresholds_nats: Floats
    limits: Floats
    """The statistic that reaches the threshold, at each age from 1."""

    @classmethod
    def fit(
        cls,
        question: Question,
        table: Table,
        alarms_per_block: float,
        optimism: float = 1.0,
        wander: float = 0.0,
        *,
        linear: bool = False,
        regimes: int = 1,
        exposure: Exposure | None = None,
        misfit: float = 0.0,
        brief_caution: float = 0.0,
    ) -> "SequentialTest":
        """`optimism` is how many times less sure the healthy means are than their own scatter suggests.

        `misfit` is the share of their trend with the level that a cubic may miss at levels in between.
        `brief_caution` is the share by which the shortest windows need more evidence.
        """
        features, regressors = table.features[:, question.columns], table.regressors
        weights = np.array([each.weight for each in question.features])
        if regimes > 1:
            features, regressors = features[table.weights > 0], regressors[table.weights > 0]
            fitted: Standardiser | ByRegime = ByRegime.fit(features, regressors, weights, regimes, exposure)
        else:
            fitted = Standardiser.fit(features, regressors, weights, exposure, linear=linear)
        # A window much longer than the baseline would only measure the baseline's own error.
        longest = min(
            LONGEST_WINDOW_BLOCKS // question.blocks_per_step, 1 << max(5, len(features).bit_length() - 1)
        )
        # The regressors start with the powers of the log activity, so these are its exponential's terms.
        lean = wander / np.array([1, 1, 2, 6])
        null = Null.fit(
            fitted.apply(features, regressors, np.ones(len(features))), fitted.parts, longest, lean
        )
        thresholds = threshold_nats(alarms_per_block * question.blocks_per_step * question.share, longest)
        blocks = question.blocks_per_step * np.arange(1, longest + 1)
        thresholds *= 1 + brief_caution * np.exp(-blocks / BRIEF_BLOCKS)
        limits = null.limits(thresholds, np.arange(1, longest + 1))
        counts = np.bincount(gathered(regressors, regimes)[0], minlength=regimes)
        parts = tuple(
            _cautious(part, count, optimism, lean).widened(1, misfit * part.trend_size())
            for part, count in zip(fitted.parts, counts, strict=True)
        )
        standardiser = ByRegime(parts) if regimes > 1 else parts[0]
        return cls(question, standardiser, null, thresholds.astype(np.float32), limits.astype(np.float32))

    def widened(self, factor: float, lean: float) -> "SequentialTest":
        """For evidence that scatters `factor` times more, and may lean for good by `lean` deviations."""
        return replace(self, standardiser=self.standardiser.widened(factor, lean))

    @cached_property
    def _restarts(self) -> Integers:
        return schedule(len(self.limits))

    @cached_property
    def _uncertainties(self) -> Floats:
        return np.vstack([part.uncertainty for part in self.standardiser.parts])

    def start(self) -> Sums:
        return Sums.empty(len(self.limits), sum(self.standardiser.means.shape))

    def advance(self, sums: Sums, table: Table, recent_blocks: int) -> tuple[Sums, Standing]:
        after = Sums(sums.steps + len(table.blocks), sums.ages.copy(), sums.totals.copy())
        ratios, winners = advance_sums(
            sums.steps,
            after.ages,
            after.totals,
            self._restarts,
            self.standardiser.apply(
                table.features[:, self.question.columns], table.regressors, table.weights
            ).astype(np.float32),
            self._uncertainties,
            self.limits,
            recent_blocks // self.question.blocks_per_step,
        )
        ages = np.maximum(winners[..., 1], 1)
        nats, thresholds = (
            self.null.nats(ratios * self.limits[ages - 1], ages),
            self.thresholds_nats[ages - 1],
        )
        return after, Standing(nats / thresholds, nats - thresholds, winners)

    def leaders(self, sums: Sums, which: int) -> list[tuple[Feature, float]]:
        """The few features that carry a sum's evidence, strongest first, with their totals."""
        totals = sums.totals[which, : len(self.question.features)]
        order = np.argsort(-np.abs(totals))[:4]
        return [
            (self.question.features[i], float(totals[i]))
            for i in order
            if abs(totals[i]) > 0.6 * abs(totals).max()
        ]
