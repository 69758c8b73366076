"""The dynamic twin: samples in, a Prediction out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from twin.compute.jit import compiled
from twin.models.dynamic.free_run import FreeRun
from twin.models.dynamic.physical.anatomy import Anatomy
from twin.models.dynamic.spread import Spread
from twin.models.dynamic.stepper import Stepper, TwinState
from twin.models.dynamic.variation import VARIATION
from twin.signals import Floats, Mask, Prediction, Sensitivity, Singles
from twin.signals.prediction import FREE_RUN_START_SAMPLES


@compiled(fastmath={"contract"})
def _whiten(
    error: Singles,
    variance: Singles,
    valid: Mask,
    whitening: Singles,
    shares: Singles,
    residual: Singles,
    noise: Singles,
) -> None:
    """`noise` is the errors' size over their usual one. It comes as zeros."""
    outputs, total = len(whitening), np.empty_like(noise)
    for o in range(outputs):
        share = shares[o]
        for k in range(len(noise)):
            noise[k] += share * variance[o, k]
    for k in range(len(noise)):
        noise[k] = np.sqrt(noise[k])
    for w in range(outputs):
        for o in range(outputs):
            weight = whitening[w, o]
            for k in range(len(noise)):
                total[k] = weight * error[o, k] + (total[k] if o else np.float32(0))
        for k in range(len(noise)):
            total[k] = total[k] / noise[k] if valid[k] else np.float32(0)
        for k in range(len(noise)):
            residual[k, w] = total[k]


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

    @cached_property
    def _units(self) -> Floats:
        """As `Spread.in_units` takes them. A force that no sensor gives has no error."""
        scaling, ideal = self.stepper.scaling, self.stepper.tracker.ideal
        forces_n = self.stepper.force_scale_n
        offset, scale = scaling.offset[scaling.inputs :], scaling.scale[scaling.inputs :]
        sensed_n = np.where(ideal.sensing.any(axis=1), forces_n, np.nan) if ideal else forces_n
        return np.hstack([[offset, scale, scale], [0 * forces_n, forces_n, sensed_n]])

    @cached_property
    def _whitening(self) -> tuple[Singles, Singles]:
        """With the share of each output's variance in the noise."""
        whitening = self.stepper.tracker.whitening
        usual = (self.one_step.floor + self.one_step.slope)[: len(whitening)]
        return np.ascontiguousarray(whitening, np.float32), (1 / usual / len(usual)).astype(np.float32)

    @cached_property
    def _followed(self) -> int:
        return sum(each.group == VARIATION for each in self.sensitivities)

    def advance(self, state: TwinState, table: Floats) -> tuple[TwinState, Prediction]:
        stepper, scaling = self.stepper, self.stepper.scaling
        segment, conditions = scaling.standardise(table), table[:, len(scaling.offset) :]
        if held := state.conditions:
            held, conditions = held.advance(conditions, segment.seen)
        state, tracked, errors, activity = stepper.step(state, segment, conditions)
        surroundings = None
        if (variation := stepper.tracker.variation) and state.unseen is not None:
            surroundings = variation.surroundings(
                conditions, tracked.coordinates, state.unseen, self._followed
            )
            state = replace(state, conditions=held, unseen=surroundings.unseen[-1].copy())
        variance, outputs = self.one_step.variance(errors.power), segment.measured.shape[1]
        residual, noise = np.empty((len(table), outputs), np.float32), np.zeros(len(table), np.float32)
        _whiten(errors.error, variance, tracked.valid, *self._whitening, residual, noise)
        if np.count_nonzero(tracked.valid) < len(table):
            unheard = self.free.variance(errors.power)
            np.maximum(variance, unheard, out=variance, where=tracked.coasting)
            variance[:outputs] += tracked.start_variance.T
        measured, mean, low, high = self.one_step.in_units(errors, variance, self._units)
        measured[:, :outputs] = table[:, scaling.inputs : len(scaling.offset)]
        return state, Prediction(
            measured,
            mean,
            low,
            high,
            tracked.derived[:, : len(self.virtual)],
            tracked.valid,
            residual,
            tracked.sensitivities,
            load=segment.inputs if scaling.inputs else segment.measured,
            response=tracked.predicted,
            reach=tracked.reach,
            activity=activity,
            driven=bool(scaling.inputs),
            surroundings=surroundings,
            noise=noise,
        )

    def free_pieces(self, tables: Iterable[Floats]) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
        """The mean, its interval and the virtual sensors, from the inputs and the first outputs alone: for
        each of the tables, which are one recording's."""
        scaling, held, rest, head = (
            self.stepper.scaling,
            self.start().conditions,
            iter(tables),
            list[Floats](),
        )
        while sum(map(len, head)) < FREE_RUN_START_SAMPLES and (table := next(rest, None)) is not None:
            head.append(table)
        run = None
        for table in chain(head, rest):
            conditions = table[:, len(scaling.offset) :]
            if held:
                held, conditions = held.advance(conditions, np.ones(len(table), bool))
            run = run or FreeRun(self.stepper, scaling.standardise(np.concatenate(head)), conditions)
            errors, derived = run.advance(scaling.standardise(table), conditions)
            _, mean, low, high = self.free.in_units(errors, self.free.variance(errors.power), self._units)
            yield mean, low, high, derived[:, : len(self.virtual)]
