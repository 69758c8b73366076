"""Follows a stream with a Network: through its start, its holes and its gaps, in standardised units."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from twin.models.dynamic.gauss_newton import linearise
from twin.models.dynamic.ideal import Ideal
from twin.models.dynamic.initial_state import PRIOR_DEVIATION, estimate_state, state_slopes, update_counts
from twin.models.dynamic.network import Network, Run
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.tracking_state import Tracked, TrackingState, WarmUp
from twin.models.dynamic.training_data import LONGEST_HOLE, Segment
from twin.models.dynamic.tuning import LONGEST_INTERVAL, Tuning
from twin.models.dynamic.variation import Variation
from twin.signals import Floats, Integers, Mask

FORGETTING_SAMPLES = 64
"""After a gap this long the old state says nothing about the new one."""
RUNAWAY_MARGIN, RUNAWAY_SENSITIVITY = 8.0, 1e6


def _in_a_row(mask: Mask, before: int) -> Integers:
    places = np.arange(len(mask))
    return places - np.maximum.accumulate(np.where(mask, -1 - before, places))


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
    def _tangent(self) -> Tangent:
        return Tangent(self.network, self.directions, self.whitening)

    def start(self) -> TrackingState:
        rest = np.zeros(self.network.states, np.float32)
        return TrackingState(
            rest,
            self.ideal_state(rest),
            rest,
            self._tangent.at_rest(),
            self._warm_up(rest),
            np.array([0, self.recovery_samples, 0]),
            Tuning.start(self.variation) if self.variation else None,
        )

    def _tuned(self, variation: Variation, tuning: Tuning) -> "Tracker":
        network = variation.network_at(self.network, tuning.coordinates)
        tuned = replace(self, network=network, ideal=self.ideal and self.ideal.behind(network, self.network))
        vars(tuned)["_tangent"] = self._tangent.along(network)
        return tuned

    def _warm_up(self, expected: Floats) -> WarmUp:
        model = self.network.packed
        nothing = (np.zeros((0, width), np.float32) for width in (model.inputs, model.sensors))
        return WarmUp(expected, expected, PRIOR_DEVIATION**2 * np.eye(model.states), *nothing)

    def ideal_state(self, main: Floats) -> Floats:
        if self.ideal is None:
            return np.zeros(0, np.float32)
        return np.pad(
            main[: self.ideal.shared_states], (0, self.ideal.network.states - self.ideal.shared_states)
        )

    def run(self, main: Floats, ideal: Floats, segment: Segment) -> tuple[Run, Run]:
        """The main network and the ideal structure behind it."""
        first = self.network.run(main, *segment, traced=True)
        inputs = first.trace[:, self.network.states + 1 : self.network.error_columns.stop]
        if self.ideal is None:
            return first, Run(np.zeros(0, np.float32), inputs[:, :0], inputs[:0])
        return first, self.ideal.network.run(ideal, inputs, inputs[:, :0])

    def advance(
        self, state: TrackingState, segment: Segment, conditions: Floats | None = None
    ) -> tuple[TrackingState, Tracked]:
        """`conditions` are those that stand at each sample."""
        seen, blind = segment.seen, segment.blind
        masks = (~seen, seen, blind | (~seen & (segment.inputs.shape[1] == 0)))
        hole, since_hole, gap = (
            _in_a_row(mask, before) for mask, before in zip(masks, state.counts, strict=True)
        )
        broken = blind | (hole > LONGEST_HOLE)
        phase = broken.astype(int) + (gap > FORGETTING_SAMPLES)
        edges = [0, *(np.flatnonzero(np.diff(phase)) + 1), len(phase)]
        pieces = []
        for first, stop in pairwise(edges):
            while first < stop:
                rest = segment.piece(first, stop)
                if self.variation:
                    standing = np.zeros((stop - first, 0)) if conditions is None else conditions[first:stop]
                    state, piece = self._step_tuned(self.variation, state, rest, standing, broken[first])
                else:
                    state, piece = self._step(state, rest, broken[first])
                    state = self._estimated(state)
                if gap[first] > FORGETTING_SAMPLES:
                    state = self.start()
                pieces.append(piece)
                first += len(piece.valid)
        tracked = pieces[0] if len(pieces) == 1 else Tracked(*map(np.concatenate, zip(*pieces, strict=True)))
        tracked.predicted[blind | (gap > FORGETTING_SAMPLES)] = tracked.derived[blind] = np.nan
        state = replace(state, counts=np.array([hole[-1], since_hole[-1], gap[-1]]))
        return state, tracked._replace(valid=tracked.valid & (since_hole > self.recovery_samples))

    def _step(self, state: TrackingState, segment: Segment, broken: bool) -> tuple[TrackingState, Tracked]:
        return (self._coast if broken else self._settle if state.warm_up else self._follow)(state, segment)

    def _step_tuned(
        self, variation: Variation, state: TrackingState, segment: Segment, conditions: Floats, broken: bool
    ) -> tuple[TrackingState, Tracked]:
        """Up to the next change of the coordinates."""
        tuning, warm_up, lanes = state.tuning, state.warm_up, slice(-len(variation.names), None)
        assert tuning is not None
        if warm_up and not len(warm_up.inputs) and not broken:
            tuning = tuning.searching(variation, conditions[0])
        if following := not (warm_up or broken):
            segment = segment.piece(0, tuning.interval - tuning.gathered)
        tuned = self._tuned(variation, tuning)
        state, piece = tuned._step(state, segment, broken)
        count = len(piece.valid)
        piece = piece._replace(coordinates=np.tile(tuning.coordinates, (count, 1)))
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
                tuning, state = replace(tuning, calm=0), self._restarted(state, state.main)
            elif tuning.gathered == tuning.interval:
                if self.network.packed.inputs:
                    derivatives, passed = state.derivatives.copy(), tuning.interval / LONGEST_INTERVAL
                    derivatives[:, lanes.start - 1] -= passed * derivatives[:, lanes.start]
                    state = replace(state, derivatives=derivatives)
                tuning, correction = tuning.updated(variation, conditions[count - 1])
                change = (state.derivatives[:, lanes] @ correction).astype(np.float32)
                state = replace(state, main=state.main + change, ideal=state.ideal + self.ideal_state(change))
        elif state.warm_up and self._is_due(state.warm_up) and self.network.packed.inputs:
            so_far = Segment(state.warm_up.inputs, state.warm_up.measured)
            tangent = Tangent(tuned.network, self.directions[:, lanes], self.whitening)
            normal = linearise(tuned.network, tangent, self.whitening, so_far, state.warm_up.start)
            tuning = tuning.refitted(variation, conditions[count - 1], normal.information, normal.gradient)
            tuned = self._tuned(variation, tuning)
        return replace(tuned._estimated(state), tuning=tuning), piece

    def _restarted(self, state: TrackingState, main: Floats) -> TrackingState:
        return replace(
            state, main=main, unaided=main, derivatives=self._tangent.at_rest(), warm_up=self._warm_up(main)
        )

    def _unjudged(
        self, predicted: Floats, derived: Floats, start_variance: Floats, *, coasting: bool
    ) -> Tracked:
        sensitivities = np.zeros((*predicted.shape, self.directions.shape[1]), np.float32)
        never = np.zeros(len(predicted), bool)
        return Tracked(
            predicted,
            derived,
            sensitivities,
            np.fmin(start_variance, 1e6).astype(np.float32),
            predicted.copy(),
            np.zeros(len(never), np.float32),
            never,
            never | coasting,
            np.zeros((len(never), 0)),
        )

    def _coast(self, state: TrackingState, segment: Segment) -> tuple[TrackingState, Tracked]:
        main, ideal = self.run(
            state.main, state.ideal, Segment(np.nan_to_num(segment.inputs), segment.measured * np.nan)
        )
        state = replace(self._restarted(state, main.state), ideal=ideal.state)
        return state, self._unjudged(
            main.predicted, ideal.predicted, np.zeros_like(main.predicted), coasting=True
        )

    def _settle(self, state: TrackingState, segment: Segment) -> tuple[TrackingState, Tracked]:
        """Predict up to the next estimate of the starting state, which uses past samples only."""
        warm_up = state.warm_up
        assert warm_up is not None
        done = len(warm_up.inputs)
        due = next(count for count in update_counts(self.warm_up_samples) if count > done)
        earlier = (warm_up.inputs, warm_up.measured)
        so_far = Segment(
            *(np.concatenate(parts) for parts in zip(earlier, segment.piece(0, due - done), strict=True))
        )
        main, ideal = self.run(warm_up.start, self.ideal_state(warm_up.start), so_far)
        slopes = state_slopes(self.network, np.eye(len(self.whitening)), main.trace, so_far)[done:]
        with np.errstate(all="ignore"):
            variance = np.sum(slopes @ warm_up.covariance * slopes, axis=2)
        tracked = self._unjudged(main.predicted[done:], ideal.predicted[done:], variance, coasting=False)
        warm_up = replace(warm_up, inputs=so_far.inputs, measured=so_far.measured)
        return replace(
            state, main=main.state, ideal=ideal.state, unaided=main.state, warm_up=warm_up
        ), tracked

    def _is_due(self, warm_up: WarmUp) -> bool:
        return len(warm_up.inputs) in update_counts(self.warm_up_samples)

    def _estimated(self, state: TrackingState) -> TrackingState:
        """With a new estimate of the starting state, if one is due."""
        warm_up = state.warm_up
        if warm_up is None or not self._is_due(warm_up):
            return state
        so_far = Segment(warm_up.inputs, warm_up.measured)
        start, covariance = estimate_state(
            self.network, self.whitening, warm_up.expected, warm_up.start, so_far
        )
        main, ideal = self.run(start, self.ideal_state(start), so_far)
        is_last = len(so_far.inputs) == self.warm_up_samples
        warm_up = None if is_last else replace(warm_up, start=start, covariance=covariance)
        return replace(state, main=main.state, ideal=ideal.state, unaided=main.state, warm_up=warm_up)

    def _unaided(self, state: Floats, segment: Segment) -> tuple[Floats, Floats, Floats]:
        """The state, response and reach under the inputs alone, where damage cannot hide."""
        network = self.network
        if not network.packed.inputs:
            return state, np.zeros_like(segment.measured), np.zeros(len(segment.inputs), np.float32)
        run = network.run(state, segment.inputs, np.full_like(segment.measured, np.nan), traced=True)
        stretches = np.abs(run.trace[:, network.feature_columns].T[::2], order="C")
        return (
            run.state,
            run.predicted,
            (stretches / network.limits[::2, None].astype(np.float32)).max(axis=0, initial=0),
        )

    def _follow(self, state: TrackingState, segment: Segment) -> tuple[TrackingState, Tracked]:
        main, ideal = self.run(state.main, state.ideal, segment)
        derivatives, sensitivities = self._tangent.run(state.derivatives, main.trace, segment.seen)
        unaided, expected, reach = self._unaided(state.unaided, segment)
        valid = np.ones(len(main.predicted), bool)
        tracked = Tracked(
            main.predicted,
            ideal.predicted,
            sensitivities,
            np.zeros_like(main.predicted),
            expected,
            reach,
            valid,
            ~valid,
            np.zeros((len(valid), 0)),
        )
        # A load far beyond the baseline's can throw a learned force into a motion of its own.
        astray = np.abs(main.predicted) > RUNAWAY_MARGIN + 3 * np.abs(segment.measured)
        astray |= ~(np.abs(np.einsum("kod->ko", sensitivities)) < RUNAWAY_SENSITIVITY)
        if astray.any():
            last = np.flatnonzero(astray.any(axis=1))[0]
            valid[last], sensitivities[last] = False, 0
            return replace(self.start(), counts=state.counts), Tracked._make(
                part[: last + 1] for part in tracked
            )
        return TrackingState(main.state, ideal.state, unaided, derivatives, None, state.counts), tracked
