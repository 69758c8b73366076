"""The dynamic twin: samples in, a Prediction out."""

from dataclasses import dataclass, replace

import numpy as np

from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.network import Network
from twin.models.dynamic.spread import Spread, recent_power
from twin.models.dynamic.tracking import Tracked, Tracker, TrackingState
from twin.models.dynamic.training_data import Scaling, Segment
from twin.signals import Floats, Prediction, Sensitivity
from twin.threads import single_threaded

FREE_RUN_START_SAMPLES = 50


@dataclass(frozen=True)
class TwinState:
    tracking: TrackingState
    power: float


@dataclass(frozen=True)
class Errors:
    """Standardised predictions of the outputs and deviatoric forces, and what sizes their errors."""

    mean: Floats
    error: Floats
    power: Floats


@dataclass(frozen=True)
class Stepper:
    """A twin before its intervals are calibrated."""

    scaling: Scaling
    tracker: Tracker
    simulator: Network
    """For free runs: the tracker's network, or one refitted to predict without measurements."""
    force_scale_n: Floats

    def start(self) -> TwinState:
        return TwinState(self.tracker.start(), 1.0)

    def _errors(self, predicted: Floats, derived: Floats, measured: Floats) -> tuple[Floats, Floats]:
        error, ideal = measured - predicted, self.tracker.ideal
        if ideal is None:
            return predicted, error
        forces = derived[:, len(ideal.virtual) :] / self.force_scale_n
        sensed = np.einsum(
            "ks,fs->kf", error, (ideal.sensing / self.force_scale_n[:, None]).astype(np.float32)
        )
        return np.hstack([predicted, forces]), np.hstack([error, sensed])

    def step(self, state: TwinState, segment: Segment) -> tuple[TwinState, Tracked, Errors]:
        tracking, tracked = self.tracker.advance(state.tracking, segment)
        mean, error = self._errors(tracked.predicted, tracked.derived, segment.measured)
        driver = tracked.predicted
        if not self.scaling.inputs:
            whitened = np.einsum("ks,ws->kw", error, self.tracker.whitening.astype(np.float32))
            driver = np.where(tracked.valid[:, None], whitened, np.float32(np.nan))
        powers, power = recent_power(np.ascontiguousarray(driver), state.power)
        return TwinState(tracking, power), tracked, Errors(mean, error, powers)

    def free_run(self, segment: Segment) -> tuple[Errors, Floats]:
        """Predictions from the inputs alone, after the first few samples; and the virtual sensors."""
        blind = segment.blind
        known = Segment(np.nan_to_num(segment.inputs), segment.measured.copy())
        known.measured[FREE_RUN_START_SAMPLES:] = np.nan
        tracker = replace(self.tracker, network=self.simulator)
        start = settled_state(self.simulator, tracker.whitening, known.piece(0, FREE_RUN_START_SAMPLES))
        main, ideal = start, tracker.ideal_state(start)
        pieces = []
        for first in range(0, len(blind), 1 << 16):
            runs = tracker.run(main, ideal, known.piece(first, first + (1 << 16)))
            main, ideal = (run.state for run in runs)
            pieces.append([run.predicted for run in runs])
        predicted, derived = map(np.concatenate, zip(*pieces, strict=True))
        predicted[blind] = derived[blind] = np.nan
        mean, error = self._errors(predicted, derived, segment.measured)
        powers = recent_power(predicted, 1.0)[0] if self.scaling.inputs else np.ones(len(mean))
        return Errors(mean, error, powers), derived


@dataclass(frozen=True)
class DynamicTwin:
    stepper: Stepper
    one_step: Spread
    free: Spread
    sensitivities: tuple[Sensitivity, ...]

    @property
    def derived(self) -> tuple[str, ...]:
        """Channels that a Prediction has after the outputs."""
        return self.stepper.tracker.ideal.forces if self.stepper.tracker.ideal else ()

    @property
    def virtual(self) -> tuple[str, ...]:
        return self.stepper.tracker.ideal.virtual if self.stepper.tracker.ideal else ()

    @property
    def free_run_error(self) -> float:
        """Its rms over the outputs' own."""
        return float(
            np.sqrt((self.free.floor + self.free.slope)[: len(self.stepper.tracker.whitening)].mean())
        )

    def start(self) -> TwinState:
        return self.stepper.start()

    def advance(self, state: TwinState, table: Floats) -> tuple[TwinState, Prediction]:
        """`table` is (samples, inputs then outputs), with NaN where a value is missing."""
        segment, whitening = self.stepper.scaling.standardise(table), self.stepper.tracker.whitening
        with single_threaded():
            state, tracked, errors = self.stepper.step(state, segment)
        outputs, size = len(whitening), self.one_step.size(errors.power)
        innovation = np.where(tracked.valid[:, None], errors.error[:, :outputs], np.float32(0))
        innovation = np.einsum("ks,ws->kw", innovation, whitening.astype(np.float32))
        usual = self.one_step.floor + self.one_step.slope
        growth = np.sqrt(
            np.mean((self.one_step.floor / usual)[:outputs])
            + np.mean((self.one_step.slope / usual)[:outputs]) * errors.power
        )
        if not tracked.valid.all():
            size[tracked.coasting] = np.maximum(size, self.free.size(errors.power))[tracked.coasting]
            size[:, :outputs] = np.sqrt(size[:, :outputs] ** 2 + np.nan_to_num(tracked.start_variance))
        measured, mean, low, high = self._in_units(errors, self.one_step, size)
        measured[:, :outputs] = table[:, self.stepper.scaling.inputs :]
        driven = bool(self.stepper.scaling.inputs)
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
            activity=tracked.unaided if driven else innovation,
        )

    def free_run(self, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean, its interval and the virtual sensors, from the inputs and the first outputs alone."""
        with single_threaded():
            errors, derived = self.stepper.free_run(self.stepper.scaling.standardise(table))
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
