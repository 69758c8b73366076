"""Steps a twin's networks, and keeps what sizes their errors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.compute.jit import compiled
from twin.models.dynamic.fading import Fading
from twin.models.dynamic.held import Held
from twin.models.dynamic.network import Network
from twin.models.dynamic.spread import Errors
from twin.models.dynamic.tracking import Tracker
from twin.models.dynamic.tracking_state import Tracked, TrackingState
from twin.models.dynamic.training_data import Scaling, Segment
from twin.signals import Floats, Mask, Singles

SPREAD_MEMORY_SAMPLES, ACTIVITY_MEMORY_SAMPLES = 96, 256


@compiled()
def _compare(
    predicted: Singles,
    derived: Singles,
    measured: Singles,
    force_scale_n: Singles,
    sensing: Singles,
    mean: Singles,
    error: Singles,
) -> None:
    """The outputs, then the forces, which are the last of `derived`."""
    outputs, first_force = predicted.shape[1], derived.shape[1] - len(sensing)
    for o in range(outputs):
        for k in range(len(predicted)):
            mean[o, k], error[o, k] = predicted[k, o], measured[k, o] - predicted[k, o]
    for f in range(len(sensing)):
        force, sensed, column = mean[outputs + f], error[outputs + f], np.uint32(first_force + f)
        for k in range(len(predicted)):
            force[k], sensed[k] = derived[k, column] / force_scale_n[f], 0
        for o in range(outputs):
            weight = sensing[f, o]
            for k in range(len(predicted)):
                sensed[k] += weight * error[o, k]


@compiled()
def _add_mean_squares(values: Singles, total: Singles) -> None:
    share = np.float32(1 / values.shape[1])
    for column in range(values.shape[1]):
        for k in range(len(values)):
            total[k] += share * values[k, column] ** 2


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

    @cached_property
    def _sensing(self) -> Singles:
        """(forces, outputs): a force's standardised error for a unit of each output's."""
        ideal, outputs = self.tracker.ideal, len(self.tracker.whitening)
        sensing = ideal.sensing if ideal else np.zeros((0, outputs))
        return np.ascontiguousarray(sensing / self.force_scale_n[:, None], np.float32)

    @cached_property
    def _usual_errors(self) -> Singles:
        return np.asarray(np.linalg.norm(np.linalg.inv(self.tracker.whitening), axis=1)[:, None], np.float32)

    def compared(self, predicted: Singles, derived: Singles, measured: Singles) -> tuple[Singles, Singles]:
        """The mean and the error, as `Errors` holds them."""
        shape = predicted.shape[1] + len(self._sensing), len(predicted)
        mean, error = np.empty(shape, np.float32), np.empty(shape, np.float32)
        _compare(predicted, derived, measured, self.force_scale_n, self._sensing, mean, error)
        return mean, error

    def step(
        self, state: TwinState, segment: Segment, conditions: Floats
    ) -> tuple[TwinState, Tracked, Errors, Singles]:
        """Last comes `Prediction.activity`."""
        tracking, tracked = self.tracker.advance(state.tracking, segment, conditions)
        mean, error = self.compared(tracked.predicted, tracked.derived, segment.measured)
        steps, last = state.activity, state.last_prediction
        if self.scaling.inputs:
            power, powers = state.power.advance(tracked.predicted, pooled=True)
            _add_mean_squares(tracked.unaided, activity := np.zeros(len(conditions), np.float32))
        else:
            relative = np.ascontiguousarray((error / self._usual_errors).T)
            predicted = np.concatenate([last, tracked.predicted])
            relative[~tracked.valid] = predicted[1:][tracked.coasting] = np.nan
            power, powers = state.power.advance(relative, pooled=False)
            # The prediction's steps favour the high modes, whose power follows an unmeasured load best.
            steps, (activity,) = steps.advance(predicted[1:] - predicted[:-1], pooled=True)
            last = predicted[-1:].copy()
        state = TwinState(tracking, power, steps, last, state.conditions, state.unseen)
        return state, tracked, Errors(mean, error, powers), activity
