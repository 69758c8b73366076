"""Follows a stream with weights that move: they stand still for an interval, and are then tuned anew."""

import weakref
from dataclasses import replace

import numpy as np

from twin.models.dynamic.follower import Follower
from twin.models.dynamic.gauss_newton import linearise
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.tracking_state import Tracked, TrackingState
from twin.models.dynamic.training_data import Segment
from twin.models.dynamic.tuning import LONGEST_INTERVAL, Tuning
from twin.models.dynamic.variation import Variation
from twin.signals import Floats


class Retuner:
    """The variation's tracked coordinates are the last of the directions. With inputs, one before them stands
    for a trend in the first: each mode remembers the past for a time of its own, and lags by as much."""

    def __init__(self, follower: Follower, variation: Variation, directions: Floats) -> None:
        self._untuned, self._variation = follower, variation
        self._first = directions.shape[1] - len(variation.names)
        self._is_driven = bool(follower.network.packed.inputs)
        self._tangent = Tangent(follower.network, directions[:, self._first :], follower.whitening)
        self._followers: dict[bytes, Follower] = {}

    def _at(self, coordinates: Floats) -> Follower:
        """Kept for as long as some stream's state holds these coordinates."""
        if (follower := self._followers.get(key := coordinates.tobytes())) is None:
            reference, ideal = self._untuned.network, self._untuned.ideal
            network = self._variation.network_at(reference, coordinates)
            follower = self._untuned.along(network, ideal and ideal.behind(network, reference))
            self._followers[key] = follower
            weakref.finalize(coordinates, self._followers.pop, key, None)
        return follower

    def step(
        self, state: TrackingState, segment: Segment, conditions: Floats, *, broken: bool
    ) -> tuple[TrackingState, Tracked]:
        """Up to the next change of the coordinates."""
        tuning, warm_up = state.tuning, state.warm_up
        assert tuning is not None
        if warm_up and not len(warm_up.inputs) and not broken:
            state = replace(state, tuning=(tuning := tuning.searching(self._variation, conditions[0])))
        if broken or (warm_up and not self._is_driven):
            state, piece = self._at(tuning.coordinates).step(state, segment, broken=broken)
        else:
            state, piece = (self._settle if warm_up else self._follow)(state, tuning, segment, conditions)
        return state, piece._replace(coordinates=tuning.coordinates[None].repeat(len(piece.valid), axis=0))

    def _settle(
        self, state: TrackingState, tuning: Tuning, segment: Segment, conditions: Floats
    ) -> tuple[TrackingState, Tracked]:
        """The coordinates are refitted before each estimate of the starting state."""
        follower = self._at(tuning.coordinates)
        state, piece, guess = follower.settle(state, segment)
        if not (guess and state.warm_up):
            return state, piece
        network, whitening, now = follower.network, follower.whitening, conditions[len(piece.valid) - 1]
        normal = linearise(
            network, self._tangent.along(network), whitening, guess.segment, state.warm_up.start
        )
        tuning = tuning.refitted(self._variation, now, normal.information, normal.gradient)
        follower = self._at(tuning.coordinates)
        return follower.estimated(replace(state, tuning=tuning), follower.guess(state.warm_up)), piece

    def _follow(
        self, state: TrackingState, tuning: Tuning, segment: Segment, conditions: Floats
    ) -> tuple[TrackingState, Tracked]:
        follower, first = self._at(tuning.coordinates), self._first
        segment = segment.piece(0, left := tuning.samples_left)
        state, piece = follower.follow(state, segment)
        if state.warm_up:
            return state, piece
        errors, slopes = segment.measured - piece.predicted, piece.sensitivities[:, :, first:]
        tuning, judged = tuning.gather(self._variation, errors, follower.whitening, slopes)
        piece.valid[judged:] = False
        if np.count_nonzero(tuning.pinned):
            # What the twin may no longer follow, the tests must not be blind to.
            slopes[:, :, tuning.pinned] = 0
            if self._is_driven and tuning.pinned[0]:
                piece.sensitivities[:, :, first - 1] = 0
        if len(errors) < left:
            return replace(state, tuning=tuning), piece
        if tuning.jumped:
            return follower.restarted(replace(state, tuning=replace(tuning, calm=0)), state.main), piece
        return self._retuned(state, tuning, conditions[len(errors) - 1]), piece

    def _retuned(self, state: TrackingState, tuning: Tuning, conditions: Floats) -> TrackingState:
        """At the end of an interval. The states move as if the new coordinates had held all along."""
        derivatives, first = state.derivatives.copy(), self._first
        if self._is_driven:
            derivatives[:, first - 1] -= tuning.gathered / LONGEST_INTERVAL * derivatives[:, first]
        tuning, correction = tuning.updated(self._variation, conditions)
        change = (derivatives[:, first:] @ correction).astype(np.float32)
        main, ideal = state.main + change, state.ideal + self._untuned.ideal_state(change)
        return TrackingState(main, ideal, state.unaided, derivatives, None, state.counts, tuning)
