"""Learns and calibrates a model from healthy recordings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from twin.compute.threads import single_threaded
from twin.detect.baseline import Setting, block_length, require_hours
from twin.detect.exposure import novel_bias
from twin.detect.sensors import SensorCheck
from twin.fitting.healthy import Healthy
from twin.fitting.slow import fit_slow
from twin.mechanics.structure import Structure
from twin.mechanics.structure_file import read_structure
from twin.models import Model
from twin.models.diagnosis.learning import Examiner
from twin.models.dynamic.baseline import Baseline
from twin.models.dynamic.learning import learn_dynamic, memory_samples
from twin.models.dynamic.misfit import NOISE_FLOOR
from twin.models.dynamic.training_data import Scaling
from twin.models.dynamic.twin import DynamicTwin
from twin.models.protocol import calibrate_on
from twin.models.review import Review
from twin.models.sensing.calibration import learn_usual
from twin.signals import Recording

DRIVEN_OVERLOAD, AMBIENT_OVERLOAD = 1.5, 2.5
"""Times the baseline's strongest load, beyond which a twin gives no verdict. One without inputs is linear."""
MOST_OPTIMISM = 4.0
TRACKING_CAUTION = 0.35
"""A chance error of the tracked frequency leans a few blocks alike, so short windows have a heavy tail."""
LINEAR_MISFIT = 0.6
"""For a linear predictor of a structure that the free run has shown to be nonlinear."""
BRIEF_SAMPLES, BRIEF_BLOCK_SAMPLES = 32_768, 128
"""A brief baseline of outputs alone shows only gross changes, whose delay is an alarm's three blocks."""
WEATHER_LEAN = 0.02
"""In standard deviations of a block. Sun and shade move single modes a little, for hours, in ways that no
sample of the seasons has all seen."""
FINEST_ERROR = 0.02
"""Of the response. A free run that is closer than this errs by the twin's own shortcomings, which any new
kind of load rearranges, and not by noise."""


def _setting(twin: DynamicTwin, healthy: Healthy, *, identified: bool) -> Setting:
    lengths, tracker = [len(table) for table in healthy.tables], twin.stepper.tracker
    # Many free weights flatter the very data that the detector is calibrated on.
    optimism = min(MOST_OPTIMISM, 1 + identified * tracker.network.weights.size**2 / 8 / sum(lengths))
    block_samples = block_length(sum(lengths), float(np.median(lengths)))
    if not healthy.inputs and sum(lengths) < BRIEF_SAMPLES:
        block_samples = min(block_samples, BRIEF_BLOCK_SAMPLES)
    if tracker.variation and not healthy.inputs:
        optimism += WEATHER_LEAN**2 * sum(lengths) / block_samples
    return Setting(
        rate_hz=healthy.rate_hz,
        block_samples=block_samples,
        memory_samples=memory_samples(tracker),
        overload_factor=DRIVEN_OVERLOAD if healthy.inputs else AMBIENT_OVERLOAD,
        trusted_share=0.975 if identified else 0.996,
        residual_floor=FINEST_ERROR / twin.free_run_error if healthy.inputs else 0.0,
        optimism=optimism,
        outputs=healthy.outputs,
        names=healthy.outputs + twin.derived,
        sensitivities=twin.sensitivities,
        # Errors this small are rounding, whose spectrum tells nothing of the structure.
        spectral=bool(np.linalg.norm(tracker.whitening, 2) < 1 / (3 * NOISE_FLOOR)),
        novel_bias=novel_bias(twin.free_run_error if healthy.inputs else None, identified=identified),
        driven=bool(healthy.inputs),
        brief_caution=TRACKING_CAUTION * bool(tracker.variation and healthy.inputs),
        score_misfit=LINEAR_MISFIT * (twin.stepper.simulator.packed.forces > tracker.network.packed.forces),
    )


def fit(
    recordings: Sequence[Recording],
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    structure: str | Path | Structure | None = None,
    rate_hz: float | None = None,
    false_alarm_hours: float = 720.0,
    progress: Callable[[str], None] | None = None,
    conditions: Sequence[str] = (),
) -> Model:
    """With a `structure` file the twin starts from its matrices; without, it is identified from the data."""
    require_hours(false_alarm_hours)
    tell = progress or (lambda _: None)
    if not (inputs or structure) and (
        slow := fit_slow(recordings, outputs, conditions, rate_hz, false_alarm_hours)
    ):
        return slow
    known = read_structure(Path(structure)) if isinstance(structure, str | Path) else structure
    healthy = Healthy.gather(recordings, inputs, outputs, known, rate_hz, conditions)
    scaling = Scaling(healthy.mean, healthy.deviation, len(healthy.inputs))
    with single_threaded():
        baseline = Baseline.cut(
            list(map(scaling.standardise, healthy.tables)), healthy.surroundings, healthy.rate_hz
        )
        twin = learn_dynamic(
            baseline, scaling, healthy.outputs, healthy.conditions, healthy.rate_hz, known, tell
        )
        tell("Calibrating the detector")
        tables = healthy.tables
        if healthy.conditions:
            tables = list(map(np.hstack, zip(tables, healthy.surroundings, strict=True)))
        samples = sum(len(table) for table in healthy.tables)
        setting = _setting(twin, healthy, identified=known is None)
        block_samples = setting.block_samples
        review = Review(healthy.outputs, healthy.deviation[len(healthy.inputs) :])
        examiner = Examiner(twin, baseline.segments, healthy.rate_hz)
        calibration = calibrate_on(twin, tables, setting, false_alarm_hours, review.add, examiner.add)
        diagnoser, overview = examiner.conclude(calibration)
    form = "from matrices" if known else "from inputs and outputs" if healthy.inputs else "from outputs alone"
    summary = review.summary(form, twin.stepper.tracker.network, healthy.rate_hz, samples, calibration)
    if variation := twin.stepper.tracker.variation:
        summary = replace(summary, variation=tuple(variation.lines()))
    error_shares = np.array([channel.error_share for channel in summary.channels])
    sensors = SensorCheck.fit(healthy.tables, healthy.mean, healthy.deviation, error_shares)
    sensors = replace(sensors, usual=learn_usual(twin, tables, block_samples, healthy.rate_hz))
    return Model(
        healthy.inputs,
        healthy.outputs,
        healthy.units,
        healthy.rate_hz,
        twin,
        sensors,
        calibration.observer,
        calibration.rule,
        replace(summary, overview=overview),
        conditions=healthy.conditions or None,
        diagnoser=diagnoser,
    )
