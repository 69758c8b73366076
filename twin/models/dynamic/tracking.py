"""Follows a stream with a Network: through its start, its holes and its gaps, in standardised units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.compute.jit import compiled
from twin.models.dynamic.follower import Follower
from twin.models.dynamic.ideal import Ideal
from twin.models.dynamic.initial_state import start_tangent
from twin.models.dynamic.network import Network
from twin.models.dynamic.retuning import Retuner
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.tracking_state import Tracked, TrackingState
from twin.models.dynamic.training_data import LONGEST_HOLE, Segment
from twin.models.dynamic.tuning import Tuning
from twin.models.dynamic.variation import Variation
from twin.signals import Floats, Integers, Mask, Singles

FORGETTING_SAMPLES = 64
"""After a gap this long the old state says nothing about the new one."""
WHOLE, BROKEN, FORGOTTEN = range(3)


@compiled()
def _stretch(
    inputs: Singles, measured: Singles, first: int, counts: Integers, recovery_samples: int, recovered: Mask
) -> tuple[int, int]:
    """Where the phase that begins at `first` ends, and which it is. Moves `counts` on, and marks the samples
    that no hole disturbs."""
    phase = WHOLE
    for k in range(first, len(inputs)):
        is_seen, is_blind = not np.isnan(measured[k, 0]), False
        for i in range(inputs.shape[1]):
            is_blind |= np.isnan(inputs[k, i])
        hole, since_hole = (0, counts[1] + 1) if is_seen else (counts[0] + 1, 0)
        gap = counts[2] + 1 if is_blind or not (is_seen or inputs.shape[1]) else 0
        now = FORGOTTEN if gap > FORGETTING_SAMPLES else BROKEN if is_blind or hole > LONGEST_HOLE else WHOLE
        if k > first and now != phase:
            return k, phase
        phase, recovered[k] = now, since_hole > recovery_samples
        counts[0], counts[1], counts[2] = hole, since_hole, gap
    return len(inputs), phase


@dataclass(frozen=True)
class Tracker:
    network: Network
    whitening: Floats
    directions: Floats
    """(weights, sensitivities)"""
    warm_up_samples: int
    recovery_samples: int
    """How long one missing measurement disturbs the predictions."""
    ideal: Ideal | None
    variation: Variation | None = None

    @cached_property
    def follower(self) -> Follower:
        network, whitening = self.network, self.whitening
        tangents = Tangent(network, self.directions, whitening), start_tangent(network, whitening)
        return Follower(network, self.ideal, whitening, *tangents, self.warm_up_samples)

    @cached_property
    def _retuner(self) -> Retuner | None:
        return Retuner(self.follower, self.variation, self.directions) if self.variation else None

    def start(self) -> TrackingState:
        tuning = Tuning.start(self.variation) if self.variation else None
        return self.follower.at_rest(np.array([0, self.recovery_samples, 0]), tuning)

    def _unknown(self, samples: int) -> Tracked:
        widths = len(self.whitening), len(self.ideal.network.readout) if self.ideal else 0
        predicted, derived = (np.full((samples, width), np.nan, np.float32) for width in widths)
        piece = Tracked.unjudged(predicted, derived, self.directions.shape[1], coasting=True)
        coordinates = np.zeros((samples, len(self.variation.slopes) if self.variation else 0))
        return piece._replace(unaided=np.zeros_like(predicted), coordinates=coordinates)

    def advance(
        self, state: TrackingState, segment: Segment, conditions: Floats
    ) -> tuple[TrackingState, Tracked]:
        """`conditions` are those that stand at each sample."""
        counts, recovered = state.counts.copy(), np.empty(len(conditions), bool)
        pieces, first, stop = [], 0, 0
        while first < len(recovered):
            if first == stop:
                stop, phase = _stretch(*segment, first, counts, self.recovery_samples, recovered)
            rest, broken = segment.piece(first, stop), phase != WHOLE
            if phase == FORGOTTEN:
                state, piece = self.start(), self._unknown(stop - first)
            elif self._retuner:
                state, piece = self._retuner.step(state, rest, conditions[first:stop], broken=broken)
            else:
                state, piece = self.follower.step(state, rest, broken=broken)
            pieces.append(piece)
            first += len(piece.valid)
        tracked = pieces[0] if len(pieces) == 1 else Tracked(*map(np.concatenate, zip(*pieces, strict=True)))
        np.logical_and(tracked.valid, recovered, tracked.valid)
        return TrackingState(
            state.main, state.ideal, state.unaided, state.derivatives, state.warm_up, counts, state.tuning
        ), tracked
