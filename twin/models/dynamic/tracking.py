"""Follows a stream with a Network: through its start, its holes and its gaps, in standardised units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.jit import compiled
from twin.models.dynamic.follower import Follower
from twin.models.dynamic.gauss_newton import linearise
from twin.models.dynamic.ideal import Ideal
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.tracking_state import Tracked, TrackingState
from twin.models.dynamic.training_data import LONGEST_HOLE, Segment
from twin.models.dynamic.tuning import LONGEST_INTERVAL, Tuning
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
    """Its tracked coordinates are the last of the directions. With inputs, one before them stands for a trend
    in the first: each mode remembers the past for a time of its own, and so lags by its own amount."""

    @cached_property
    def follower(self) -> Follower:
        tangent = Tangent(self.network, self.directions, self.whitening)
        return Follower(self.network, self.ideal, self.whitening, tangent, self.warm_up_samples)

    def start(self) -> TrackingState:
        rest, follower = np.zeros(self.network.states, np.float32), self.follower
        return TrackingState(
            rest,
            follower.ideal_state(rest),
            rest,
            follower.tangent.at_rest(),
            follower.warm_up(rest),
            np.array([0, self.recovery_samples, 0]),
            Tuning.start(self.variation) if self.variation else None,
        )

    def advance(
        self, state: TrackingState, segment: Segment, conditions: Floats
    ) -> tuple[TrackingState, Tracked]:
        """`conditions` are those that stand at each sample."""
        counts, recovered = state.counts.copy(), np.empty(len(conditions), bool)
        pieces, first, stop = [], 0, 0
        while first < len(recovered):
            if first == stop:
                stop, phase = _stretch(*segment, first, counts, self.recovery_samples, recovered)
            if self.variation:
                rest = segment.piece(first, stop), conditions[first:stop]
                state, piece = self._step_tuned(self.variation, state, *rest, phase)
            else:
                state, piece = self._step(self.follower, state, segment.piece(first, stop), phase)
            if phase == FORGOTTEN:
                state, piece.predicted[:] = self.start(), np.nan
            pieces.append(piece)
            first += len(piece.valid)
        tracked = pieces[0] if len(pieces) == 1 else Tracked(*map(np.concatenate, zip(*pieces, strict=True)))
        np.logical_and(tracked.valid, recovered, tracked.valid)
        return TrackingState(
            state.main, state.ideal, state.unaided, state.derivatives, state.warm_up, counts, state.tuning
        ), tracked

    def _step(
        self, follower: Follower, state: TrackingState, segment: Segment, phase: int
    ) -> tuple[TrackingState, Tracked]:
        if phase != WHOLE:
            return follower.coast(state, segment)
        if state.warm_up:
            state, piece, guess = follower.settle(state, segment)
            return follower.estimated(state, guess) if guess else state, piece
        after, piece = follower.follow(state, segment)
        return after or self.start(), piece

    def _tuned(self, variation: Variation, tuning: Tuning) -> Follower:
        network = variation.network_at(self.network, tuning.coordinates)
        return self.follower.along(network, self.ideal and self.ideal.behind(network, self.network))

    def _step_tuned(
        self, variation: Variation, state: TrackingState, segment: Segment, conditions: Floats, phase: int
    ) -> tuple[TrackingState, Tracked]:
        """Up to the next change of the coordinates."""
        tuning, warm_up, lanes = state.tuning, state.warm_up, slice(-len(variation.names), None)
        assert tuning is not None
        if warm_up and not len(warm_up.inputs) and phase == WHOLE:
            tuning = tuning.searching(variation, conditions[0])
        if following := phase == WHOLE and not warm_up:
            segment = segment.piece(0, tuning.interval - tuning.gathered)
        tuned, coordinates = self._tuned(variation, tuning), tuning.coordinates
        if warm_up and phase == WHOLE and self.network.packed.inputs:
            state, piece, guess = tuned.settle(state, segment)
            if guess and state.warm_up:
                tangent = Tangent(tuned.network, self.directions[:, lanes], self.whitening)
                normal = linearise(tuned.network, tangent, self.whitening, guess.segment, warm_up.start)
                tuning = tuning.refitted(
                    variation, conditions[len(piece.valid) - 1], normal.information, normal.gradient
                )
                tuned = self._tuned(variation, tuning)
                state = tuned.estimated(state, tuned.guess(state.warm_up))
        else:
            state, piece = self._step(tuned, state, segment, phase)
        count = len(piece.valid)
        piece = piece._replace(coordinates=np.tile(coordinates, (count, 1)))
        if following and not state.warm_up:
            errors = np.nan_to_num(segment.measured - piece.predicted)
            tuning, judged = tuning.gather(
                variation, errors, self.whitening, piece.sensitivities[:, :, lanes]
            )
            piece.valid[judged:] = False
            # What the twin may no longer follow, the tests must not be blind to.
            piece.sensitivities[:, :, lanes][:, :, tuning.pinned] = 0
            if self.network.packed.inputs and tuning.pinned[0]:
                piece.sensitivities[:, :, lanes.start - 1] = 0
            if tuning.gathered == tuning.interval and tuning.jumped:
                tuning, state = replace(tuning, calm=0), tuned.restarted(state, state.main)
            elif tuning.gathered == tuning.interval:
                if self.network.packed.inputs:
                    derivatives, passed = state.derivatives.copy(), tuning.interval / LONGEST_INTERVAL
                    derivatives[:, lanes.start - 1] -= passed * derivatives[:, lanes.start]
                    state = replace(state, derivatives=derivatives)
                tuning, correction = tuning.updated(variation, conditions[count - 1])
                change = (state.derivatives[:, lanes] @ correction).astype(np.float32)
                state = replace(
                    state, main=state.main + change, ideal=state.ideal + tuned.ideal_state(change)
                )
        return replace(state, tuning=tuning), piece
