"""From healthy samples to a DynamicTwin, in whichever of its three forms the data allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from twin.errors import InputError
from twin.mechanics.structure import Structure
from twin.models.dynamic.baseline import Baseline
from twin.models.dynamic.free_run import FreeRun
from twin.models.dynamic.held import STALE_S
from twin.models.dynamic.identified.fit import fit_identified
from twin.models.dynamic.initial_state import PRIOR_DEVIATION, settling_samples
from twin.models.dynamic.misfit import held_out_errors
from twin.models.dynamic.network import Network
from twin.models.dynamic.physical.anatomy import Anatomy
from twin.models.dynamic.physical.deviatoric import TRAINING_SAMPLES, fit_ideal
from twin.models.dynamic.physical.discretisation import Discretisation
from twin.models.dynamic.physical.fit import fit_physical
from twin.models.dynamic.sensitivities import choose_sensitivities
from twin.models.dynamic.spread import Errors, Spread
from twin.models.dynamic.stepper import Stepper
from twin.models.dynamic.tracking import Tracker
from twin.models.dynamic.training_data import Scaling, Segment, evenly, thinned
from twin.models.dynamic.twin import DynamicTwin
from twin.models.dynamic.variation import VARIATION, Ramps, Variation
from twin.models.dynamic.weather.alignment import frequency_shifts, slowed
from twin.models.dynamic.weather.fit import learn_variation, sharpened
from twin.models.dynamic.weather.steps import pole_parts
from twin.signals import Floats, Mask, Sensitivity
from twin.signals.prediction import FREE_RUN_START_SAMPLES

LONGEST_WARM_UP, LONGEST_MEMORY = 1024, 16_384
WORST_ERROR = 2.0
"""Of a channel's rms: a twin that errs by more has run away."""
LEAST_AGREEMENT = 0.5
ALIGNED_SAMPLES = 400_000
"""Enough for a first fit, which the variation's own goes over again."""
MOST_FITTED_SAMPLES, INTERVAL_SAMPLES = 2_500_000, 500_000


def memory_samples(tracker: Tracker) -> int:
    """How long the predictions remember a wholly wrong state."""
    error = PRIOR_DEVIATION * np.eye(tracker.network.states)
    return settling_samples(tracker.network, tracker.whitening, error, LONGEST_MEMORY)


def _spread(pieces: list[tuple[Errors, Mask]], *, proportional: bool) -> Spread:
    kept = [[part.T[keep & ~np.isnan(errors.error[0])] for part in errors] for errors, keep in pieces]
    return Spread.fit(*map(np.concatenate, zip(*kept, strict=True)), proportional=proportional)


def _with_intervals(stepper: Stepper, segments: list[Segment], conditions: Floats) -> tuple[Spread, Spread]:
    def spread_over(samples: int) -> Iterator[tuple[Segment, Floats]]:
        for i in evenly(segments, samples):
            yield segments[i], np.tile(conditions[i], (len(segments[i].inputs), 1))

    steps = (stepper.step(stepper.start(), *each) for each in spread_over(INTERVAL_SAMPLES))
    one_step = _spread(
        [(errors, tracked.valid) for _, tracked, errors, _ in steps], proportional=not stepper.scaling.inputs
    )
    runs = (FreeRun(stepper, *each).advance(*each)[0] for each in spread_over(2 * INTERVAL_SAMPLES // 3))
    after_start = [
        (errors, np.arange(errors.power.shape[1]) >= min(FREE_RUN_START_SAMPLES, errors.power.shape[1] // 2))
        for errors in runs
    ]
    return one_step, _spread(after_start, proportional=False)


def _alike(segments: list[Segment], shifts: Floats, *, sharpen: bool) -> list[Segment]:
    """With the weather taken out. A search for nonlinear forces would mistake what is left of it for one."""
    if not shifts.any():
        return segments
    chosen = evenly(segments, ALIGNED_SAMPLES)
    segments = [segments[i] for i in chosen]
    return list(map(slowed, segments, sharpened(segments, shifts[chosen]) if sharpen else shifts[chosen]))


def _networks(
    segments: list[Segment],
    scaling: Scaling,
    rate_hz: float,
    structure: Structure | None,
    progress: Callable[[str], None],
) -> tuple[Network, Network | None, Discretisation | None, Floats]:
    """The one-step predictor, any other network for free runs, the matrices' part, and the whitening."""
    fitted, simulator, discretisation = thinned(segments, MOST_FITTED_SAMPLES), None, None
    if structure:
        network, discretisation = fit_physical(structure, rate_hz, scaling, fitted, progress)
    else:
        network, simulator = fit_identified(fitted, progress)
    errors = held_out_errors(network, thinned(segments, 8 * TRAINING_SAMPLES))
    if not np.diag(errors.covariance).max() < WORST_ERROR**2:
        raise InputError(
            "no stable twin fits these recordings; check the channels' roles and any structure file"
        )
    return network, simulator, discretisation, errors.whitening


def _followed(
    variation: Variation, network: Network, outputs: Sequence[str]
) -> tuple[Variation, Floats, tuple[Sensitivity, ...]]:
    """The variation with room for the network's newer terms, and the harmless changes that it tracks."""
    slopes = np.pad(variation.slopes, ((0, 0), (0, network.weights.size - variation.slopes.shape[1])))
    trend = (f"trend of {variation.names[0]}",) * bool(network.packed.inputs)
    directions = np.pad(pole_parts(network, slopes[: len(variation.names)]), ((0, 0), (len(trend), 0)))
    harmless = (
        Sensitivity(name, VARIATION, tuple(outputs), harmless=True) for name in trend + variation.names
    )
    return replace(variation, slopes=slopes), directions, tuple(harmless)


def learn_dynamic(
    baseline: Baseline,
    scaling: Scaling,
    outputs: Sequence[str],
    condition_names: tuple[str, ...],
    rate_hz: float,
    structure: Structure | None,
    progress: Callable[[str], None],
) -> DynamicTwin:
    segments, standing = baseline
    ramps, shifts = Ramps.fit(condition_names, standing, STALE_S * rate_hz), frequency_shifts(segments)
    while True:
        alike = _alike(segments, shifts, sharpen=bool(scaling.inputs) and not structure)
        network, simulator, discretisation, whitening = _networks(
            alike, scaling, rate_hz, structure, progress
        )
        varying = learn_variation(network, whitening, segments, shifts, ramps, standing, rate_hz, progress)
        if not shifts.any() or (varying and varying.agreement > LEAST_AGREEMENT):
            break
        # The spectra misled, as a swept load can make them.
        shifts = 0 * shifts
    if varying:
        network, whitening = varying.network, varying.whitening
    simulator, few = simulator or network, thinned(alike, TRAINING_SAMPLES)
    links = discretisation.links if discretisation else {}
    network, directions, sensitivities = choose_sensitivities(
        network, whitening, links, outputs, rate_hz, few, ringing_only=bool(varying and not scaling.inputs)
    )
    variation = None
    if varying:
        variation, tracked, harmless = _followed(varying.variation, network, outputs)
        directions, sensitivities = np.hstack([directions, tracked]), sensitivities + harmless
    ideal, force_scale_n = None, np.zeros(0)
    if discretisation:
        progress("Training the deviatoric force")
        if ideal := fit_ideal(discretisation, network, few):
            force_scale_n = np.abs(ideal.network.readout[len(ideal.virtual) :]).max(axis=1)

    progress("Calibrating the intervals")
    longest = min(LONGEST_WARM_UP, int(np.median([len(segment.inputs) for segment in segments])) // 3)
    unknown = settling_samples(network, whitening, PRIOR_DEVIATION * np.eye(network.states), longest)
    skipped = settling_samples(network, whitening, network.gain @ np.linalg.inv(whitening), longest)
    directions = directions.astype(np.float32)
    tracker = Tracker(network, whitening, directions, max(unknown, 4), skipped, ideal, variation)
    free_whitening = None if simulator.gain.any() else held_out_errors(simulator, few).whitening
    stepper = Stepper(scaling, tracker, simulator, force_scale_n.astype(np.float32), free_whitening)
    anatomy = Anatomy.of(discretisation) if discretisation else None
    return DynamicTwin(stepper, *_with_intervals(stepper, segments, standing), sensitivities, anatomy)
