"""Fits and calibrates the model of a heated panel."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from twin.compute.threads import single_threaded
from twin.detect.baseline import Setting, require_hours
from twin.detect.sensors import SensorCheck
from twin.errors import InputError
from twin.fitting.healthy import Healthy
from twin.mechanics.panel_file import Panel
from twin.models import Model
from twin.models.multiscale.panel.learning import learn_panel
from twin.models.multiscale.panel.scatter import Scatter
from twin.models.protocol import calibrate_on
from twin.models.summary import Remarks, detector_lines
from twin.signals import Recording

BLOCK_SAMPLES = 16
OVERLOAD = 2.0
RESIDUAL_FLOOR, WANDER = 2.5, 0.2
"""Together they let the readings lean for good by about half of their noise, which is the twin's own error
and the thermocouples' drift."""
OPTIMISM = 10.0
"""A new pattern of heating is predicted this many times less surely than the baseline's mean is."""


def fit_panel(
    panel: Panel,
    recordings: Sequence[Recording],
    rate_hz: float | None = None,
    false_alarm_hours: float = 720.0,
    progress: Callable[[str], None] | None = None,
    scatter: Scatter | None = None,
) -> Model:
    """Panels of one description can share their `scatter`, which takes most of the time."""
    require_hours(false_alarm_hours)
    tell = progress or (lambda _: None)
    healthy = _gather(panel, recordings, rate_hz)
    inputs, outputs = healthy.inputs, healthy.outputs
    with single_threaded():
        tell("Drawing panels of this material")
        scatter = scatter or Scatter.of(panel)
        tell("Narrowing them to this panel")
        twin, review = learn_panel(panel, scatter, healthy.tables)
        tell("Calibrating the detector")
        setting = Setting(
            healthy.rate_hz,
            BLOCK_SAMPLES,
            memory_samples=0,
            overload_factor=OVERLOAD,
            trusted_share=1.0,
            residual_floor=RESIDUAL_FLOOR,
            optimism=OPTIMISM,
            outputs=outputs,
            names=outputs,
            sensitivities=twin.sensitivities,
            wander=WANDER,
        )
        calibration = calibrate_on(twin, healthy.tables, setting, false_alarm_hours)
    rate_hz, judged_s = healthy.rate_hz, len(calibration.strongest) * BLOCK_SAMPLES / healthy.rate_hz
    lines = (
        f"Panel twin: {len(inputs)} heater{'s' * (len(inputs) > 1)}, {len(outputs)} thermocouples, "
        f"{len(twin.locator.cells)} cells. Time constant {twin.settling.samples / rate_hz:.3g} s.",
        f"Baseline: {sum(map(len, healthy.tables)) / rate_hz:g} s at {rate_hz:g} Hz, "
        f"{judged_s:g} s of it settled and judged.",
        *review.lines(),
        *detector_lines(false_alarm_hours, judged_s, calibration.highest_score),
        *(f"Caution: {caution}" for caution in review.cautions()),
    )
    detector = calibration.observer, calibration.rule
    return Model(
        inputs, outputs, healthy.units, rate_hz, twin, _sensor_check(healthy), *detector, Remarks(lines)
    )


def _gather(panel: Panel, recordings: Sequence[Recording], rate_hz: float | None) -> Healthy:
    units = dict.fromkeys(panel.heaters, "W") | dict.fromkeys(panel.thermocouples, "°C")
    selected = [replace(each.select(panel.channels, units), units=units) for each in recordings]
    for name in panel.channels if sum(map(len, selected)) > 1 else ():
        values = np.concatenate([each.channels[name] for each in selected])
        if not np.fmin.reduce(values) < np.fmax.reduce(values):
            raise InputError(
                f"{name} has no values, or always the same one; take it out of the description, or give "
                "recordings in which it changes"
            )
    return Healthy.gather(selected, tuple(panel.heaters), tuple(panel.thermocouples), None, rate_hz)


def _sensor_check(healthy: Healthy) -> SensorCheck:
    """A heater may hold one power for ever, and a live thermocouple's noise is motion enough."""
    check = SensorCheck.fit(healthy.tables, healthy.mean, healthy.deviation, np.zeros(len(healthy.outputs)))
    stuck_samples = check.stuck_samples.copy()
    stuck_samples[: check.inputs] = np.iinfo(stuck_samples.dtype).max
    return replace(check, stuck_samples=stuck_samples, moving=1e-9 * check.deviation)
