"""Natural frequencies and damping, in the fit and as trends, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest

import twin
from simulators.rod import Rod, RodRun
from tests.dynamic.signals import RATE_HZ, ambient
from tests.structures.beam import RATIO, Beam
from tests.structures.test_fits import ACCELEROMETERS, BELIEVED, REGIONS, SENSORS, SHAKER, TRUE
from twin import Monitor
from twin.signals import Recording


def covers(estimate, truth, widened=1.5):
    """Widened, since a test makes many such comparisons."""
    return abs(estimate.value - truth) < widened * (estimate.high - estimate.low) / 2


def chain_modes(rod, count):
    """Frequencies in Hz and damping in per cent, of equal masses and springs that are held at one end."""
    angles = (2 * np.arange(1, count + 1) - 1) * np.pi / (2 * (2 * rod.nodes + 1))
    omega = 2 * np.sqrt(rod.spring_n_per_m * rod.nodes / rod.mass_kg) * np.sin(angles)
    return omega / (2 * np.pi), 50 * (rod.mass_damping_per_s / omega + rod.stiffness_damping_s * omega)


def test_the_rods_modes_are_its_chains_but_for_the_joints_hardening(rod_model):
    modes = rod_model.summary.overview.modes[:6]
    for mode, hz, damping_percent in zip(modes, *chain_modes(Rod(), 6), strict=True):
        assert mode.matrices_hz == pytest.approx(hz) and mode.linear_hz == pytest.approx(hz, rel=1e-3)
        assert mode.linear_hz < mode.frequency_hz.value < 1.01 * hz
        assert mode.damping_percent.value == pytest.approx(damping_percent, rel=0.05)


@pytest.mark.parametrize("load", [0.55, 1.3])
def test_the_load_level_is_no_trend(rod_model, load):
    """Between these loads the joint's hardening moves the first mode by half a per cent."""
    run = RodRun(replace(Rod(), envelope_range=(load, load)), seed=21)
    readings = Monitor(rod_model).feed(run.record(20).channels).readings
    assert [each.index for each in readings] == [10 * 2048, 20 * 2048]
    for mode in (mode for reading in readings for mode in reading.modes):
        assert covers(mode.frequency_hz, mode.baseline_hz, 2)
        assert covers(mode.damping_percent, mode.baseline_damping_percent, 2)
    first = readings[-1].modes[0]
    assert first.frequency_hz.high - first.frequency_hz.low < 1e-3 * first.baseline_hz
    assert all(covers(each.size, 0) for each in readings[-1].regions)


def test_outputs_alone_give_the_modes_and_a_shift_of_one():
    def recording(seed, seconds, frequencies_hz):
        return Recording(dict(zip("ab", ambient(seed, seconds, frequencies_hz).T, strict=True)), RATE_HZ)

    model = twin.fit(recording(1, 120, (23.0, 71.0)))
    modes = model.summary.overview.modes
    assert len(modes) == 2
    assert all(
        covers(mode.frequency_hz, hz * np.hypot(1, 0.02)) for mode, hz in zip(modes, (23, 71), strict=True)
    )
    assert all(covers(mode.damping_percent, 2) for mode in modes)
    report = Monitor(model).feed(recording(2, 61, (23.0, 71.0 * 0.95)).channels)
    steady, moved = report.readings[-1].modes
    assert covers(steady.frequency_hz, 23) and covers(moved.frequency_hz, 71 * 0.95)
    shift = report.diagnoses[-1].shifts[0]
    assert (shift.place[:6], shift.quantity) == ("mode 2", "frequency") and covers(shift.size, -5, 1)


def test_wrong_matrices_are_corrected_and_the_softened_region_of_two_is_sized(tmp_path):
    loads, structure = {"force": TRUE.weights(z10=1)}, BELIEVED.write(tmp_path, SHAKER + SENSORS + REGIONS)
    model = twin.fit(TRUE.record(loads, ACCELEROMETERS, 30, seed=1), structure=structure)
    overview = model.summary.overview
    for mode, true, believed in zip(overview.modes, TRUE.modes()[0], BELIEVED.modes()[0], strict=False):
        assert covers(mode.frequency_hz, true / (2 * np.pi)) and covers(mode.damping_percent, 100 * RATIO)
        assert mode.matrices_hz == pytest.approx(believed / (2 * np.pi))
    assert len(overview.modes) == 4 and covers(overview.stiffness_percent, 100 * (400 / 432 - 1))
    assert any("7.4" in line and "softer" in line for line in model.summary.lines())
    for element, region in ((1, "root"), (6, "middle")):
        softer = Beam(softened=(element, 0.1)).record(loads, ACCELEROMETERS, 20, seed=2)
        alarm = twin.replay(model, softer).alarms[0]
        assert alarm.raised.message.startswith(f"{region} stiffness down")
        assert covers(alarm.diagnosis.shifts[0].size, -10, 1)
