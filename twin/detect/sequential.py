"""One sequential test, and its calibration."""

from dataclasses import dataclass, replace

import numpy as np

from twin.detect.budget import threshold_nats
from twin.detect.by_regime import ByRegime, gathered
from twin.detect.exposure import Exposure
from twin.detect.null import Null
from twin.detect.standardiser import Standardiser
from twin.detect.table import Table
from twin.signals import Floats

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
