"""Steps a twin's networks, and keeps what sizes their errors."""

from dataclasses import dataclass, replace

import numpy as np

from twin.models.dynamic.directions import frequency
from twin.models.dynamic.fading import Fading
from twin.models.dynamic.held import Held
from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.network import Network
from twin.models.dynamic.tracking import Tracker
from twin.models.dynamic.tracking_state import Tracked, TrackingState
from twin.models.dynamic.training_data import Scaling, Segment
from twin.models.dynamic.variation import moved
from twin.models.dynamic.weather.resonances import Resonances
from twin.signals import Floats, Mask

FREE_RUN_START_SAMPLES, CONDITION_SAMPLES = 50, 4096
SPREAD_MEMORY_SAMPLES, ACTIVITY_MEMORY_SAMPLES = 96, 256


def _across_channels(powers: Floats) -> Floats:
    return np.asarray(np.einsum("ko->k", powers)[:, None] / powers.shape[1])


@dataclass(frozen=True)
class TwinState:
    tracking: TrackingState
    power: Fading
    activity: Fading
    last_prediction: Floats
    conditions: Held | None = None
    unseen: Mask | None = None
    """The last row of `Surroundings.unseen`."""


@dataclass(frozen=True)
class Errors:
    """Standardised predictions of the outputs and deviatoric forces, and what sizes their errors."""

    mean: Floats
    error: Floats
    power: Floats
    """One column for all channels, the recent response's; without inputs, each channel's recent error's."""


@dataclass(frozen=True)
class Stepper:
    """A twin before its intervals are calibrated."""

    scaling: Scaling
    tracker: Tracker
    simulator: Network
    """For free runs: the tracker's network, or one refitted to predict without measurements."""
    force_scale_n: Floats
    free_whitening: Floats | None = None
    """Of the simulator's errors. By the tracker's, far smaller, its start would overfit the first samples."""

    def start(self) -> TwinState:
        nothing = np.full((1, len(self.tracker.whitening)), np.nan, np.float32)
        power, activity = (
            Fading(memory, np.ones(nothing.size))
            for memory in (SPREAD_MEMORY_SAMPLES, ACTIVITY_MEMORY_SAMPLES)
        )
        state = TwinState(self.tracker.start(), power, activity, nothing)
        if variation := self.tracker.variation:
            held = Held.start(len(variation.ramps.names), variation.ramps.lasts_samples)
            return replace(
                state, conditions=held, unseen=np.zeros(len(held.values) + len(variation.names), bool)
            )
        return state

    def _errors(self, predicted: Floats, derived: Floats, measured: Floats) -> tuple[Floats, Floats]:
        error, ideal = measured - predicted, self.tracker.ideal
        if ideal is None:
            return predicted, error
        forces = derived[:, len(ideal.virtual) :] / self.force_scale_n
        sensed = np.einsum(
            "ks,fs->kf", error, (ideal.sensing / self.force_scale_n[:, None]).astype(np.float32)
        )
        return np.hstack([predicted, forces]), np.hstack([error, sensed])

    def step(
        self, state: TwinState, segment: Segment, conditions: Floats | None = None
    ) -> tuple[TwinState, Tracked, Errors]:
        tracking, tracked = self.tracker.advance(state.tracking, segment, conditions)
        mean, error = self._errors(tracked.predicted, tracked.derived, segment.measured)
        if self.scaling.inputs:
            power, powers = state.power.advance(tracked.predicted)
            powers = _across_channels(powers)
        else:
            usual = np.linalg.norm(np.linalg.inv(self.tracker.whitening), axis=1)
            power, powers = state.power.advance(np.where(tracked.valid[:, None], error / usual, np.nan))
        return replace(state, tracking=tracking, power=power), tracked, Errors(mean, error, powers)

    def _simulating(self, conditions: Floats) -> Tracker:
        """The simulator, with its frequencies where these conditions put them."""
        tracker, simulator = self.tracker, self.simulator
        if not (shift := tracker.variation.expected_shift(conditions) if tracker.variation else 0.0):
            return replace(tracker, network=simulator)
        changes = [frequency(simulator, mode) for mode in Resonances.of(simulator).modes]
        network = moved(simulator, shift * np.sum([0 * simulator.weights, *changes], axis=0))
        return replace(
            tracker, network=network, ideal=tracker.ideal and tracker.ideal.behind(network, simulator)
        )

    def free_run(self, segment: Segment, conditions: Floats) -> tuple[Errors, Floats]:
        """Predictions from the inputs alone, after the first few samples; and the virtual sensors."""
        blind = segment.blind
        known = Segment(np.nan_to_num(segment.inputs), segment.measured.copy())
        known.measured[FREE_RUN_START_SAMPLES:] = np.nan
        tracker, stride = self._simulating(conditions[0]), CONDITION_SAMPLES if conditions.size else 1 << 16
        whitening = tracker.whitening if self.free_whitening is None else self.free_whitening
        start = settled_state(tracker.network, whitening, known.piece(0, FREE_RUN_START_SAMPLES))
        main, ideal = start, tracker.ideal_state(start)
        pieces = []
        for first in range(0, len(blind), stride):
            runs = self._simulating(conditions[first]).run(main, ideal, known.piece(first, first + stride))
            main, ideal = (run.state for run in runs)
            pieces.append([run.predicted for run in runs])
        predicted, derived = map(np.concatenate, zip(*pieces, strict=True))
        predicted[blind] = derived[blind] = np.nan
        mean, error = self._errors(predicted, derived, segment.measured)
        powers = (
            _across_channels(self.start().power.advance(predicted)[1])
            if self.scaling.inputs
            else np.ones((len(mean), 1))
        )
        return Errors(mean, error, powers), derived

    def activity(self, state: TwinState, tracked: Tracked) -> tuple[TwinState, Floats]:
        """See `Prediction.activity`."""
        if self.scaling.inputs:
            return state, _across_channels(tracked.unaided**2)[:, 0]
        # The prediction's steps favour the high modes, whose power follows an unmeasured load most closely.
        predicted = np.where(tracked.coasting[:, None], np.float32(np.nan), tracked.predicted)
        activity, powers = state.activity.advance(np.diff(predicted, axis=0, prepend=state.last_prediction))
        state = replace(state, activity=activity, last_prediction=predicted[-1:].copy())
        return state, _across_channels(powers)[:, 0]
