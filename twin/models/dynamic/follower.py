"""One set of weights at work on a stream: it coasts through a break, finds its state, and then follows."""

from dataclasses import dataclass, replace

import numpy as np

from twin.compute.jit import compiled
from twin.compute.lanes import WIDTH, count_below, lanes_of, load
from twin.models.dynamic.ideal import Ideal
from twin.models.dynamic.initial_state import PRIOR_DEVIATION, Guess, update_counts
from twin.models.dynamic.kernels.packing import Run
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.tracking_state import Tracked, TrackingState, WarmUp
from twin.models.dynamic.training_data import Segment
from twin.models.dynamic.tuning import Tuning
from twin.signals import Floats, Integers, Singles

RUNAWAY_MARGIN, RUNAWAY_SENSITIVITY = 8.0, 1e6


@compiled()
def _on_course(predicted: Singles, measured: Singles, sensitivities: Singles) -> int:
    """In samples. A load far beyond the baseline's can throw a learned force into a motion of its own.

    `sensitivities` come from a Tangent, which pads them to whole vectors.
    """
    for k in range(len(predicted)):
        is_wild, squares = False, lanes_of(np.float32(0))
        for o in range(predicted.shape[1]):
            is_wild |= abs(predicted[k, o]) > RUNAWAY_MARGIN + 3 * abs(measured[k, o])
            row = (k * sensitivities.strides[0] + o * sensitivities.strides[1]) // sensitivities.itemsize
            for first in range(0, sensitivities.shape[2], WIDTH):
                slopes = load(sensitivities, row + first)
                squares = squares + slopes * slopes
        if is_wild or count_below(squares, RUNAWAY_SENSITIVITY**2) < WIDTH:
            return k
    return len(predicted)


@compiled()
def _reach(features: Singles, limits: Floats, reach: Singles) -> None:
    for i in range(0, features.shape[1], 2):
        per_unit = np.float32(1 / limits[i])
        for k in range(len(features)):
            reach[k] = max(reach[k], abs(features[k, i]) * per_unit)


@dataclass(frozen=True)
class Follower:
    network: Network
    ideal: Ideal | None
    whitening: Floats
    tangent: Tangent
    start_tangent: Tangent
    warm_up_samples: int

    def along(self, network: Network, ideal: Ideal | None) -> "Follower":
        """With other weights."""
        tangents = self.tangent.along(network), self.start_tangent.along(network)
        return Follower(network, ideal, self.whitening, *tangents, self.warm_up_samples)

    def ideal_state(self, main: Floats) -> Floats:
        state = np.zeros(self.ideal.network.states if self.ideal else 0, np.float32)
        shared = self.ideal.shared_states if self.ideal else 0
        state[:shared] = main[:shared]
        return state

    def run(self, main: Floats, ideal: Floats, segment: Segment) -> tuple[Run, Run]:
        """The main network and the ideal structure behind it."""
        first = self.network.run(main, *segment, traced=True)
        return first, self._behind(first, ideal)

    def _behind(self, main: Run, state: Floats) -> Run:
        inputs = main.trace[:, self.network.states + 1 : self.network.error_columns.stop]
        if self.ideal is None:
            return Run(state, inputs[:, :0], inputs[:0])
        return self.ideal.network.run(state, inputs, inputs[:, :0])

    def _warm_up(self, expected: Floats) -> WarmUp:
        model = self.network.packed
        nothing = (np.zeros((0, width), np.float32) for width in (model.inputs, model.sensors))
        return WarmUp(expected, expected, PRIOR_DEVIATION**2 * np.eye(model.states), *nothing)

    def at_rest(self, counts: Integers, tuning: Tuning | None) -> TrackingState:
        rest, derivatives = np.zeros(self.network.states, np.float32), self.tangent.at_rest()
        return TrackingState(
            rest, self.ideal_state(rest), rest, derivatives, self._warm_up(rest), counts, tuning
        )

    def restarted(self, state: TrackingState, main: Floats) -> TrackingState:
        return replace(
            state, main=main, unaided=main, derivatives=self.tangent.at_rest(), warm_up=self._warm_up(main)
        )

    def step(self, state: TrackingState, segment: Segment, *, broken: bool) -> tuple[TrackingState, Tracked]:
        """Through as much of the segment as takes one kind of step."""
        if broken:
            return self._coast(state, segment)
        if not state.warm_up:
            return self.follow(state, segment)
        state, piece, guess = self.settle(state, segment)
        return self.estimated(state, guess) if guess else state, piece

    def _coast(self, state: TrackingState, segment: Segment) -> tuple[TrackingState, Tracked]:
        main, ideal = self.run(
            state.main, state.ideal, Segment(np.nan_to_num(segment.inputs), segment.unheard)
        )
        tracked = Tracked.unjudged(main.predicted, ideal.predicted, state.derivatives.shape[1], coasting=True)
        blind = segment.blind
        tracked.predicted[blind] = tracked.derived[blind] = np.nan
        return replace(self.restarted(state, main.state), ideal=ideal.state), tracked

    def guess(self, warm_up: WarmUp) -> Guess:
        so_far = Segment(warm_up.inputs, warm_up.measured)
        return Guess(self.network, self.start_tangent, self.whitening, warm_up.start, so_far)

    def settle(self, state: TrackingState, segment: Segment) -> tuple[TrackingState, Tracked, Guess | None]:
        """Predicts up to the next estimate of the starting state. Gives the guess for it once it is due."""
        before = state.warm_up
        assert before is not None
        done = len(before.inputs)
        due = next(count for count in update_counts(self.warm_up_samples) if count > done)
        inputs, measured = map(
            np.concatenate, zip((before.inputs, before.measured), segment.piece(0, due - done), strict=True)
        )
        guess = self.guess(warm_up := replace(before, inputs=inputs, measured=measured))
        main, ideal = guess.run, self._behind(guess.run, self.ideal_state(warm_up.start))
        tracked = Tracked.unjudged(main.predicted[done:], ideal.predicted[done:], state.derivatives.shape[1])
        tracked.start_variance[:] = np.fmin(guess.variances(warm_up.covariance, done), 1e6)
        state = replace(state, main=main.state, ideal=ideal.state, unaided=main.state, warm_up=warm_up)
        return state, tracked, guess if len(inputs) == due else None

    def estimated(self, state: TrackingState, guess: Guess) -> TrackingState:
        """With a better estimate of the starting state. The last one ends the warm-up."""
        assert state.warm_up is not None
        start, covariance = guess.improved(state.warm_up.expected)
        if len(state.warm_up.inputs) < self.warm_up_samples:
            return replace(state, warm_up=replace(state.warm_up, start=start, covariance=covariance))
        main, ideal = self.run(start, self.ideal_state(start), guess.segment)
        return replace(state, main=main.state, ideal=ideal.state, unaided=main.state, warm_up=None)

    def _with_unaided(self, state: TrackingState, segment: Segment) -> tuple[Run, Run]:
        """The main run, and that under the inputs alone, where damage cannot hide. It traces the features."""
        model = self.network.packed
        cases = [(state.main, segment.measured, model.columns)]
        if model.inputs:
            cases.append((state.unaided, segment.unheard, model.features))
        main, *others = self.network.runs(segment.inputs, *cases)
        if others:
            return main, others[0]
        return main, Run(state.unaided, np.zeros_like(main.predicted), main.trace[:, :0])

    def follow(self, state: TrackingState, segment: Segment) -> tuple[TrackingState, Tracked]:
        """Ends early, and starts anew, where the network runs away."""
        main, unaided = self._with_unaided(state, segment)
        ideal, reach = self._behind(main, state.ideal), np.zeros(len(segment.inputs), np.float32)
        _reach(unaided.trace, self.network.limits, reach)
        derivatives, sensitivities = self.tangent.run(state.derivatives, main.trace, segment.seen)
        last = _on_course(main.predicted, segment.measured, sensitivities)
        tracked = Tracked.judged(main.predicted, ideal.predicted, sensitivities, unaided.predicted, reach)
        if last < len(reach):
            tracked.valid[last], sensitivities[last] = False, 0
            cut = Tracked._make(part[: last + 1] for part in tracked)
            return self.at_rest(state.counts, state.tuning), cut
        after = TrackingState(
            main.state, ideal.state, unaided.state, derivatives, None, state.counts, state.tuning
        )
        return after, tracked
