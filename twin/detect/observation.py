"""Blocks screened, and turned into each test's features."""

from dataclasses import dataclass

import numpy as np

from twin.compute.jit import compiled
from twin.detect.blocks import LEAST_VALID_SHARE, Blocks
from twin.detect.by_regime import gathered, spread_out
from twin.detect.excitation import ACTIVITY, LOAD, NOVELTY, REGRESSORS, RESPONSE, Excitation, level_regressors
from twin.detect.questions import METHODS
from twin.detect.repertoire import Repertoire
from twin.detect.scores import Scores
from twin.detect.shapes import Shapes
from twin.detect.spectral import DOMAINS, Spectral
from twin.detect.table import Table
from twin.signals import Floats, Integers, Mask

STRANGE = 6.0
"""A novelty; with measured inputs, that of a band with 400 times its usual share of the power."""
LEAST_PURITY = 0.85
"""A span gives evidence only if this share of its blocks had one kind of load."""


@compiled()
def _screen(
    valid_share: Floats,
    levels: Floats,
    floors: Floats,
    ceilings: Floats,
    driven: bool,
    memory: int,
    wait: int,
) -> tuple[Mask, int]:
    """Which blocks can be judged, and how many more must pass after the last."""
    judged = np.empty(len(levels), np.bool_)
    for block in range(len(levels)):
        level, is_usable = levels[block], valid_share[block] >= LEAST_VALID_SHARE
        is_upset = is_usable and level[LOAD] < floors[LOAD]
        for i in range(len(level)):
            is_upset |= level[i] > ceilings[i]
        if is_upset:
            wait = memory + 1
        # A structure that rests under a load that used to shake it has something to tell.
        is_still = level[RESPONSE] < floors[RESPONSE] and (not driven or level[ACTIVITY] < floors[ACTIVITY])
        judged[block], wait = is_usable and not wait and not is_still, max(0, wait - 1)
    return judged, wait


@compiled()
def _strange(regressors: Floats, places: Integers, regimes: int, blocks: int) -> Mask:
    found = np.zeros(blocks, np.bool_)
    for step in range(len(places)):
        for column in range(NOVELTY, regressors.shape[1], regressors.shape[1] // regimes):
            found[places[step]] |= regressors[step, column] > STRANGE
    return found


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

    def _weights(self, power: Floats) -> Floats:
        return np.sqrt(power / (power + (self.residual_floor**2 + 1e-30)))

    def _regressors(self, pending: Pending, blocks: Blocks) -> tuple[Floats, Floats | None, float | None]:
        """Also gives the next `averages` and `swing`."""
        levels, repertoire = blocks.levels, self.repertoire
        further = [] if blocks.coordinates is None else [blocks.coordinates]
        averages, swing = pending.averages, None
        if repertoire is None or averages is None:
            regimes = np.zeros(len(levels), int)
            regressors = level_regressors(levels, self.excitation.range[None], regimes, REGRESSORS)
        else:
            shapes = Shapes.of(blocks, driven=repertoire.driven)
            averages, regimes, regressors = repertoire.advance(averages, shapes, levels)
        if repertoire and not repertoire.driven:
            # A wide swing stiffens or softens a structure. The block's own would explain away its evidence.
            swings = self.excitation.swing(levels)
            swings = np.concatenate([swings[:1] if pending.swing is None else [pending.swing], swings])
            further.append(swings[:-1, None])
            swing = float(swings[-1]) if len(swings) else None
        if further:
            regressors = np.concatenate([regressors, *further], axis=1)
        return spread_out(regressors, regimes, self.regimes), averages, swing

    def strange(self, scores: Table, blocks: int) -> Mask:
        """Where the load is so unlike the baseline's that the thresholds would let a large change pass."""
        if self.repertoire is None:
            return np.zeros(blocks, bool)
        return _strange(scores.regressors, scores.blocks, self.regimes, blocks)

    def _spectral_tables(self, residual: Floats, regressors: Floats, places: Integers) -> dict[str, Table]:
        """From the blocks of whole spans. `places` has each span's last."""
        spans = residual.reshape(len(places), -1, residual.shape[2])
        means = regressors.reshape(len(places), self.span_blocks, -1).sum(axis=1) / self.span_blocks
        values = spans.reshape(len(places), -1)
        weights = self._weights(np.vecdot(values, values).astype(float) / values.shape[1])
        if self.regimes > 1:
            weights *= gathered(means, self.regimes)[1] >= LEAST_PURITY
        return {
            f"{method} {domain}": Table(both[number], means, weights, places)
            for domain, both in zip(DOMAINS, self.spectral.compare(spans), strict=True)
            for number, method in enumerate(METHODS)
        }

    def observe(self, pending: Pending, blocks: Blocks) -> tuple[Pending, Mask, dict[str, Table]]:
        """Which blocks can be judged, and their features by source."""
        judged, wait_blocks = _screen(
            blocks.valid_share,
            blocks.levels,
            self.excitation.floors,
            self.excitation.ceilings,
            self.repertoire is not None and self.repertoire.driven,
            self.memory_blocks,
            pending.wait_blocks,
        )
        (places,) = judged.nonzero()
        if len(places) < len(judged):
            blocks = blocks.at(places)
        regressors, averages, swing = self._regressors(pending, blocks)
        weights = self._weights(blocks.power) if blocks.weights is None else blocks.weights
        tables = {
            "scores": Table(self.scores.of_blocks(blocks.scores), regressors, weights, places),
            "interval misses": Table(blocks.misses, regressors, weights, places),
        }
        residual = blocks.residual
        if np.count_nonzero(holed := blocks.valid_share < 1):
            residual, regressors, places = residual[~holed], regressors[~holed], places[~holed]
        if waiting := len(pending.residual):
            residual = np.concatenate([pending.residual, residual])
            regressors = np.concatenate([pending.regressors, regressors])
        if used := len(residual) - len(residual) % self.span_blocks:
            ends = places[self.span_blocks - 1 - waiting :: self.span_blocks].copy()
            tables |= self._spectral_tables(residual[:used], regressors[:used], ends)
            residual, regressors = residual[used:].copy(), regressors[used:].copy()
        return Pending(residual, regressors, wait_blocks, averages, swing), judged, tables
