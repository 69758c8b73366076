"""A model for a whole fleet, and one for an airframe of it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twin.compute.devices import Device
from twin.detect.baseline import Setting, require_hours
from twin.detect.sensors import SensorCheck
from twin.errors import DataWarning, InputError
from twin.models import Model
from twin.models.fleet.airframe import GAUGE_UNIT, Airframe
from twin.models.fleet.airframe_file import read_airframe
from twin.models.fleet.flown import Flown
from twin.models.fleet.generator import Generator, train
from twin.models.fleet.generator.checks import training_set
from twin.models.fleet.intake import flight_channels, flight_notes
from twin.models.fleet.offset import learn_own
from twin.models.fleet.population import populate
from twin.models.fleet.twin import BLOCK_SAMPLES, FleetTwin
from twin.models.protocol import calibrate_on, predictions
from twin.models.summary import Remarks, detector_lines
from twin.monitor import Monitor
from twin.readers.for_model import read_for
from twin.signals import Floats, Recording

STIFFNESS_WANDER = 0.01
"""The weather and the payload move a healthy tube's response to gusts by about this much."""
STRONGEST_GUSTS = 4.0
"""Times the strongest of the healthy flights, beyond which there is no verdict."""
TRIAL_PERCENTS = (5, 10, 15, 20, 30, 50)
NOTABLE_MISFIT = 0.02
PLAUSIBLE_RESPONSE, UNUSUAL_SIGMAS = (0.4, 2.5), 3.5


def fit(
    x: ArrayLike,
    y: ArrayLike,
    names: Sequence[str] | None = None,
    *,
    airframe: str | Path | None = None,
    form: str = "pod",
    seed: int = 0,
    beta: float | None = None,
    epochs: int | None = None,
    device: Device = "auto",
    progress: Callable[[str], None] | None = None,
) -> Model | Generator:
    """Learn y's distribution given x. With an `airframe` file, the result also follows flights."""
    trained = partial(train, x, y, names, form, seed, progress, beta=beta, epochs=epochs, device=device)
    if airframe is None:
        return trained()
    # A fault in the file should show before the training, not after it.
    table, _, labels = training_set(x, y, names)
    described = read_airframe(Path(airframe), labels, table.min(axis=0), table.max(axis=0), np.shape(y)[1:])
    return fleet_model(trained(), described)


def fleet_model(generator: Generator, airframe: Airframe) -> Model:
    """It gives any airframe's stress and fatigue, but no verdict."""
    population = populate(generator, airframe)
    gauges = tuple(gauge.name for gauge in airframe.gauges)
    low, high = (np.pad(end, (0, len(gauges))) for end in (population.low, population.high))
    size = np.where(high > low, high - low, 1e3)
    never = np.full(len(size), np.iinfo(np.int64).max)
    sensors = SensorCheck(len(airframe.channels), never, (low + high) / 2, size, 0 * size)
    spots = ", ".join(f"{each.position_m:.4g} m at {each.angle_deg:g} deg" for each in population.hot_spots)
    lines = [*generator.lines(), f"Hot spots: {spots}."]
    if not airframe.curve:
        lines.append("The airframe file has no [fatigue] table, so no fatigue is counted.")
    if population.misfit > NOTABLE_MISFIT:
        lines.append(
            f"Caution: the stress is not smooth in the flight state; flights get it only to within "
            f"{100 * population.misfit:.0f} % of its range."
        )
    return Model(
        airframe.channels,
        gauges,
        airframe.units,
        airframe.rate_hz,
        FleetTwin(generator, airframe, population),
        sensors,
        None,
        None,
        Remarks(tuple(lines)),
    )


def calibrate(fleet: Model, healthy: Sequence[Any], *, false_alarm_hours: float = 720.0) -> Model:
    """Learn one airframe's own offset from its healthy flights, and calibrate the detector on them."""
    require_hours(false_alarm_hours)
    twin = fleet.fleet_twin
    if not fleet.outputs:
        raise InputError("the airframe file names no [gauges], so there is nothing to calibrate")
    if not healthy:
        raise InputError("too little data: calibrating needs healthy flights")
    airframe = replace(twin.airframe, healthy_rates_hz={})
    recordings = [flight_channels(read_for(fleet, each), airframe, needs_gauges=True) for each in healthy]
    tables = [_healthy_table(fleet, each) for each in recordings]
    flights = [Flown.of(table, twin.airframe, twin.population) for table in tables]
    own, responses = learn_own(flights, twin.airframe, twin.population)
    comparison = _against_fleet(fleet.outputs, responses)
    rates_hz = {
        name: min(each.logged_rates_hz.get(name, fleet.rate_hz) for each in recordings)
        for name in fleet.channels
        if name in fleet.outputs or name.casefold() == "alpha"
    }
    twin = replace(twin, own=own, airframe=replace(airframe, healthy_rates_hz=rates_hz))
    activity = np.concatenate([each.activity[each.valid] for each in predictions(twin, tables, 1)])
    setting = Setting(
        rate_hz=fleet.rate_hz,
        block_samples=BLOCK_SAMPLES,
        memory_samples=1,
        overload_factor=STRONGEST_GUSTS,
        trusted_share=1.0,
        residual_floor=0.0,
        optimism=1.0,
        outputs=fleet.outputs,
        names=fleet.outputs + twin.derived,
        sensitivities=twin.sensitivities,
        wander=STIFFNESS_WANDER * float(np.sqrt(BLOCK_SAMPLES * activity.mean())),
        spectral=False,
        linear=True,
    )
    calibration = calibrate_on(twin, tables, setting, false_alarm_hours)
    runs = SensorCheck.fit(tables, fleet.sensors.mean, fleet.sensors.deviation, np.zeros(len(fleet.outputs)))
    judged_s = len(calibration.strongest) * calibration.rule.block_s
    lines = [
        f"Healthy flights: {len(healthy)}, with {judged_s:.0f} s judged.",
        *comparison,
        *(
            f"{name} reads about {zero:.0f} {GAUGE_UNIT} without load; keep zeroing it the same way."
            for name, zero in zip(fleet.outputs, own.zero_microstrain, strict=True)
            if zero
        ),
        *detector_lines(false_alarm_hours, judged_s, calibration.highest_score),
    ]
    model = replace(
        fleet,
        twin=twin,
        sensors=replace(fleet.sensors, stuck_samples=runs.stuck_samples),
        observer=calibration.observer,
        rule=calibration.rule,
    )
    return replace(model, summary=Remarks((*lines, _trial(model, max(tables, key=len)))))


def _trial(model: Model, table: Floats) -> str:
    """Makes a healthy flight's gauges read as a softer tube's would, and says when that raises an alarm."""
    twin = model.fleet_twin
    assert twin.own
    quick = replace(model, twin=replace(twin, airframe=replace(twin.airframe, curve=None)))
    (states, readings), zero = np.split(table, [len(model.inputs)], axis=1), twin.own.zero_microstrain
    for percent in TRIAL_PERCENTS:
        softer = np.hstack([states, zero + (readings - zero) / (1 - percent / 100)])
        if any(each.kind == "damage" for each in Monitor(quick).feed(softer).findings):
            return f"In a trial on the longest flight, a tube {percent} % softer raised an alarm."
    return (
        f"Caution: in a trial, even a tube {TRIAL_PERCENTS[-1]} % softer raised no alarm; give more flights."
    )


def _healthy_table(fleet: Model, recording: Recording) -> Floats:
    twin = fleet.fleet_twin
    for note in flight_notes(recording, twin):
        warnings.warn(f"{recording.source}: {note}", DataWarning, stacklevel=4)
    table = fleet.sensors.plausible(recording.matrix(fleet.channels))
    flown = Flown.of(table, twin.airframe, twin.population)
    if flown.lost.sum() > flown.flying.sum() / 2:
        worst = fleet.inputs[flown.outside.sum(axis=0).argmax()]
        raise InputError(
            f"{recording.source}: most of the flight is far outside the trained range, above all in {worst}; "
            f"check that it is in {fleet.units.get(worst, 'the unit of the data set')}"
        )
    return table


def _against_fleet(gauges: Sequence[str], responses: Floats) -> list[str]:
    lines = []
    for name, own, fleet in zip(gauges, responses[:, 0], responses[:, 1:], strict=True):
        low, high = np.quantile(fleet, [0.025, 0.975])
        line = (
            f"{name} answers gusts {own:.3g} times as strongly as the fleet's mean ({low:.3g} to {high:.3g})"
        )
        if abs(own - 1) > UNUSUAL_SIGMAS * np.hypot(fleet.std(), STIFFNESS_WANDER):
            if not PLAUSIBLE_RESPONSE[0] < own < PLAUSIBLE_RESPONSE[1]:
                raise InputError(f"{line}: check its place and sign, and that it is in {GAUGE_UNIT}")
            warnings.warn(
                f"{line}: check that this airframe is healthy and the gauge is right",
                DataWarning,
                stacklevel=3,
            )
            line += ", which is unusual"
        lines.append(f"{line}.")
    return lines
