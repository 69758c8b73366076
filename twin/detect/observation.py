"""Predictions cut into blocks, screened, and turned into each test's features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.detect.by_regime import gathered, spread_out
from twin.detect.excitation import ACTIVITY, NOVELTY, QUIET_FACTOR, REGRESSORS, Excitation, log_rms
from twin.detect.intervals import MISS_RATE
from twin.detect.questions import METHODS
from twin.detect.repertoire import Repertoire, Shapes
from twin.detect.scores import Scores, sample_scores, without
from twin.detect.spectral import DOMAINS, Spectral
from twin.detect.table import Table
from twin.signals import Floats, Mask, Prediction

LEAST_VALID_SHARE = 0.75
STRANGE = 6.0
"""A novelty; with measured inputs, that of a band with 400 times its usual share of the power."""
LEAST_PURITY = 0.85
"""A span gives evidence only if this share of its blocks had one kind of load."""


class Blocks(NamedTuple):
    """A Prediction by whole blocks, the first axis of each array."""

    valid_share: Floats
    levels: Floats
    residual: Floats
    scores: Floats
    misses: Floats
    load: Floats
    weights: Floats | None = None
    coordinates: Floats | None = None
    """Of the surroundings that the twin follows."""

    @classmethod
    def of(cls, prediction: Prediction, block_samples: int) -> "Blocks":
        def cut(values: Floats | Mask) -> Floats:
            return np.reshape(values, (len(values) // block_samples, block_samples, *values.shape[1:]))

        missed = (prediction.measured < prediction.low) | (prediction.measured > prediction.high)
        valid_share = cut(prediction.valid).mean(axis=1)
        counts = np.einsum("bkc->bc", cut((missed & prediction.valid[:, None]).astype(np.float32)))
        # Anscombe's root gives a count unit variance.
        misses = 2 * np.sqrt((counts / np.maximum(valid_share, 0.01)[:, None] + 3 / 8) / (1 - MISS_RATE))
        levels = [
            log_rms(cut(part), steady=prediction.steady) for part in (prediction.load, prediction.response)
        ]
        # A level that came from the block's own measurements would explain away part of its evidence.
        activity = cut(prediction.activity)
        levels.append(np.log((activity.mean(axis=1) if prediction.driven else activity[:, 0]) + 1e-30) / 2)
        levels.append(np.log(cut(prediction.reach).max(axis=1) + 1e-30))
        residual, around = prediction.residual, prediction.surroundings
        if around and around.followed:
            residual = without(cut(residual), cut(prediction.sensitivities[:, :, -around.followed :]))
        scores = sample_scores(residual.reshape(prediction.residual.shape), prediction.sensitivities)
        weights = None if prediction.weight is None else cut(prediction.weight).mean(axis=1)
        coordinates = None if around is None else np.nan_to_num(cut(around.coordinates).mean(axis=1))
        parts = (np.column_stack(levels), cut(prediction.residual), cut(scores), misses, cut(prediction.load))
        return cls(valid_share, *parts, weights, coordinates)

    def shapes(self, *, driven: bool) -> Shapes:
        return Shapes.of_inputs(self.load, self.levels) if driven else Shapes.of_outputs(self.load)

    @property
    def usable(self) -> Mask:
        return np.asarray(self.valid_share >= LEAST_VALID_SHARE)


@dataclass(frozen=True)
class Pending:
    """What observing carries from one call to the next."""

    residual: Floats
    """Whole blocks that do not yet fill a span."""
    regressors: Floats
    wait_blocks: int = 0
    averages: Floats | None = None
    """Of the load's departures from the repertoire."""
    swing: float | None = None
    """That of the last judged block."""


@dataclass(frozen=True)
class Observer:
    block_samples: int
    span_blocks: int
    memory_blocks: int
    """How long the twin's state stays wrong after a load that it did not see or cannot follow."""
    residual_floor: float
    """A residual far below this size is finer than the twin can vouch for, whatever its pattern."""
    excitation: Excitation
    scores: Scores
    spectral: Spectral
    repertoire: Repertoire | None = None

    @property
    def regimes(self) -> int:
        return len(self.repertoire.centres) if self.repertoire else 1

    def start(self) -> Pending:
        return Pending(
            np.zeros((0, self.block_samples, len(self.spectral.mean_power)), np.float32),
            np.zeros((0, REGRESSORS)),
            averages=np.zeros(self.repertoire.novelty.tolerances.shape) if self.repertoire else None,
        )

    def _weights(self, residual: Floats) -> Floats:
        power = np.einsum("bko,bko->b", residual, residual) / residual[0].size + 1e-30
        return np.asarray(np.sqrt(power / (power + self.residual_floor**2)), float)

    def _regressors(self, pending: Pending, blocks: Blocks, judged: Mask) -> tuple[Pending, Floats]:
        """For the judged blocks."""
        levels, repertoire = blocks.levels[judged], self.repertoire
        further = [] if blocks.coordinates is None else [blocks.coordinates[judged]]
        if repertoire is None or pending.averages is None:
            return pending, np.hstack([self.excitation.regressors(levels), *further])
        shapes = Shapes._make(part[judged] for part in blocks.shapes(driven=repertoire.driven))
        averages, regimes, regressors = repertoire.advance(pending.averages, shapes, levels)
        swing = None
        if not repertoire.driven:
            # A wide swing stiffens or softens a structure. The block's own would explain away its evidence.
            swings = self.excitation.swing(levels)
            swings = np.append(swings[:1] if pending.swing is None else pending.swing, swings)
            further.append(swings[:-1, None])
            swing = float(swings[-1]) if len(swings) else None
        pending = Pending(pending.residual, pending.regressors, pending.wait_blocks, averages, swing)
        return pending, spread_out(np.concatenate([regressors, *further], axis=1), regimes, self.regimes)

    def strange(self, scores: Table, blocks: int) -> Mask:
        """Where the load is so unlike the baseline's that the thresholds would let a large change pass."""
        found = np.zeros(blocks, bool)
        if self.repertoire:
            novelty = scores.regressors[:, NOVELTY :: scores.regressors.shape[1] // self.regimes].sum(axis=1)
            found[scores.blocks] = novelty > STRANGE
        return found

    def observe(self, pending: Pending, blocks: Blocks) -> tuple[Pending, Mask, dict[str, Table]]:
        """Which blocks can be judged, and their features by source."""
        excitation, places = self.excitation, np.arange(len(blocks.levels))
        upset = excitation.overloaded(blocks.levels) | excitation.strained(blocks.levels)
        upset |= blocks.usable & excitation.unloaded(blocks.levels)
        calm_from = np.maximum.accumulate(
            np.where(upset, places + 1 + self.memory_blocks, pending.wait_blocks)
        )
        still = excitation.still(blocks.levels)
        if self.repertoire and self.repertoire.driven and still.any():
            # A structure that rests under a load that used to shake it has something to tell.
            still &= blocks.levels[:, ACTIVITY] < excitation.lowest[ACTIVITY] + np.log(QUIET_FACTOR)
        judged = blocks.usable & (places >= calm_from) & ~still
        pending, regressors = self._regressors(pending, blocks, judged)
        weights = self._weights(blocks.residual) if blocks.weights is None else blocks.weights
        rows = (regressors, weights[judged], places[judged])
        tables = {
            "scores": Table(self.scores.of_blocks(blocks.scores)[judged], *rows),
            "interval misses": Table(blocks.misses[judged], *rows),
        }
        whole = judged & (blocks.valid_share == 1)
        residual = np.concatenate([pending.residual, blocks.residual[whole]])
        regressors = np.concatenate(
            [pending.regressors.reshape(-1, regressors.shape[1]), regressors[whole[judged]]]
        )
        spans = len(residual) // self.span_blocks
        used = spans * self.span_blocks
        if spans:
            ends = places[whole][self.span_blocks - 1 - len(pending.residual) :: self.span_blocks]
            means = regressors[:used].reshape(spans, self.span_blocks, -1).mean(axis=1)
            pure = gathered(means, self.regimes)[1] >= LEAST_PURITY
            joined = residual[:used].reshape(spans, -1, residual.shape[2])
            compared, rows = self.spectral.compare(joined), (means, self._weights(joined) * pure, ends)
            for domain, both in zip(DOMAINS, compared, strict=True):
                tables |= {
                    f"{method} {domain}": Table(each, *rows)
                    for method, each in zip(METHODS, both, strict=True)
                }
        wait_blocks = max(0, int(calm_from[-1]) - len(places))
        left = (residual[used:].copy(), regressors[used:].copy())
        return Pending(*left, wait_blocks, pending.averages, pending.swing), judged, tables
