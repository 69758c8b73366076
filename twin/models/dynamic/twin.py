"""The dynamic twin: samples in, a Prediction out."""

from dataclasses import dataclass, replace

import numpy as np

from twin.models.dynamic.physical.anatomy import Anatomy
from twin.models.dynamic.spread import Spread
from twin.models.dynamic.stepper import Errors, Stepper, TwinState
from twin.models.dynamic.variation import VARIATION
from twin.signals import Floats, Mask, Prediction, Sensitivity
from twin.threads import single_threaded


@dataclass(frozen=True)
class DynamicTwin:
    stepper: Stepper
    one_step: Spread
    free: Spread
    sensitivities: tuple[Sensitivity, ...]
    anatomy: Anatomy | None = None

    @property
    def derived(self) -> tuple[str, ...]:
        return self.stepper.tracker.ideal.forces if self.stepper.tracker.ideal else ()

    @property
    def derived_unit(self) -> str:
        return "N"

    @property
    def virtual(self) -> tuple[str, ...]:
        return self.stepper.tracker.ideal.virtual if self.stepper.tracker.ideal else ()

    @property
    def free_run_error(self) -> float:
        """Its rms over the outputs' own."""
        tracker = self.stepper.tracker
        error = float(np.sqrt((self.free.floor + self.free.slope)[: len(tracker.whitening)].mean()))
        return min(error, tracker.variation.free_run_error) if tracker.variation else error

    def start(self) -> TwinState:
        return self.stepper.start()

    def _standing(self, state: TwinState, table: Floats, seen: Mask) -> tuple[TwinState, Floats]:
        """The conditions that stand at each sample."""
        if state.conditions is None:
            return state, table[:, :0]
        held, conditions = state.conditions.advance(table[:, len(self.stepper.scaling.offset) :], seen)
        return replace(state, conditions=held), conditions

    def advance(self, state: TwinState, table: Floats) -> tuple[TwinState, Prediction]:
        segment, whitening = self.stepper.scaling.standardise(table), self.stepper.tracker.whitening
        state, conditions = self._standing(state, table, segment.seen)
        with single_threaded():
            state, tracked, errors = self.stepper.step(state, segment, conditions)
        surroundings = None
        if (variation := self.stepper.tracker.variation) and state.unseen is not None:
            surroundings = variation.surroundings(conditions, tracked.coordinates, state.unseen)
            followed = sum(each.group == VARIATION for each in self.sensitivities)
            surroundings = replace(surroundings, followed=followed)
            state = replace(state, unseen=surroundings.unseen[-1].copy())
        outputs, size = len(whitening), self.one_step.size(errors.power)
        innovation = np.where(tracked.valid[:, None], errors.error[:, :outputs], np.float32(0))
        innovation = np.einsum("ks,ws->kw", innovation, whitening.astype(np.float32))
        usual = (self.one_step.floor + self.one_step.slope)[:outputs]
        growth = np.sqrt(np.einsum("ko,o->k", size[:, :outputs] ** 2, 1 / usual / outputs))
        if not tracked.valid.all():
            size[tracked.coasting] = np.maximum(size, self.free.size(errors.power))[tracked.coasting]
            size[:, :outputs] = np.sqrt(size[:, :outputs] ** 2 + np.nan_to_num(tracked.start_variance))
        measured, mean, low, high = self._in_units(errors, self.one_step, size)
        measured[:, :outputs] = table[:, self.stepper.scaling.inputs : len(self.stepper.scaling.offset)]
        driven = bool(self.stepper.scaling.inputs)
        state, activity = self.stepper.activity(state, tracked)
        return state, Prediction(
            measured,
            mean,
            low,
            high,
            tracked.derived[:, : len(self.virtual)],
            tracked.valid,
            innovation / growth.astype(np.float32)[:, None],
            tracked.sensitivities,
            load=segment.inputs if driven else segment.measured,
            response=tracked.predicted,
            reach=tracked.reach,
            activity=activity,
            driven=driven,
            surroundings=surroundings,
            noise=growth,
        )

    def free_run(self, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean, its interval and the virtual sensors, from the inputs and the first outputs alone."""
        conditions = self._standing(self.start(), table, np.ones(len(table), bool))[1]
        with single_threaded():
            errors, derived = self.stepper.free_run(self.stepper.scaling.standardise(table), conditions)
        _, mean, low, high = self._in_units(errors, self.free, self.free.size(errors.power))
        return mean, low, high, derived[:, : len(self.virtual)]

    def _in_units(
        self, errors: Errors, spread: Spread, size: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        scaling, ideal = self.stepper.scaling, self.stepper.tracker.ideal
        scale = np.concatenate([scaling.scale[scaling.inputs :], self.stepper.force_scale_n])
        mean = errors.mean * scale + np.pad(scaling.offset[scaling.inputs :], (0, len(self.derived)))
        if ideal:
            scale[len(scale) - len(ideal.forces) :][~ideal.sensing.any(axis=1)] = np.nan
        measured, low, high = (
            mean + offset * scale for offset in (errors.error, *spread.bounds(errors.mean, size))
        )
        return measured, mean, low, high
