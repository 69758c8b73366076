"""Real logs, against the figures of their catalogue."""

import json

import numpy as np
import pytest

from tests.support import run_twin
from twin.flights.review import review
from twin.readers import read
from twin.readers.flight import mavlink, read_log
from twin.readers.summary import summarise_log

pytestmark = pytest.mark.filterwarnings("ignore::twin.errors.DataWarning")


@pytest.fixture
def logs(shared):
    return shared / "data" / "flight"


@pytest.mark.parametrize(
    ("name", "counts", "first_accel_z"),
    [
        (
            "cuav_plane_2018.tlog",
            {"accel_z": 771, "roll": 604, "airspeed": 564, "alpha": 604},
            -1.124 * 9.80665,
        ),
        ("quadplane_sitl.tlog", {"accel_z": 795, "roll": 888, "airspeed": 878}, -9.797),
        ("arduplane_1s.BIN", {"accel_z": 45, "roll": 24, "alpha": 23}, -9.780994),
        ("px4_multicopter.ulg", {"accel_z": 17070}, -9.63039),
        ("px4_vtol_ground.ulg", {"accel_z": 1298, "airspeed": 595}, -9.634),
    ],
)
def test_every_sample_is_read(logs, name, counts, first_accel_z):
    channels = summarise_log(read_log(logs / name))["channels"]
    assert {name: channels[name]["samples"] for name in counts} == counts
    assert channels["accel_z"]["first"] == pytest.approx(first_accel_z, abs=1e-3)


def test_inspect_reports_before_resampling(logs):
    summary = json.loads(run_twin("inspect", logs / "px4_multicopter.ulg", "--rate", 20, "--json").stdout)
    assert (summary["rate"], summary["samples"]) == (250, 17070)
    assert summary["channels"]["accel_x"]["first"] == pytest.approx(1.10714, abs=1e-5)


def test_a_log_without_an_imu_says_so(logs):
    recording = read(logs / "arduplane_no_imu.bin")
    assert "accel_z" not in recording.channels
    assert any("no IMU" in note for note in recording.notes)


def test_negative_airspeed_is_kept_and_a_stray_stamp_does_not_stretch_the_log(logs):
    recording = read(logs / "px4_vtol_ground.ulg", 20)
    assert len(recording) == pytest.approx(130, abs=2)
    assert np.nanmax(recording.channels["airspeed"]) < -1


@pytest.mark.parametrize(("hidden", "errors_deg"), [(["AOA_SSA"], (0.5, 1)), (["AOA_SSA", "WIND"], (1, 3))])
def test_estimated_angles_follow_the_logged_ones(logs, monkeypatch, hidden, errors_deg):
    logged = read(logs / "cuav_plane_2018.tlog", 20)
    for name in hidden:
        monkeypatch.delitem(mavlink.FIELDS, name)
    estimated = read(logs / "cuav_plane_2018.tlog", 20)
    assert not logged.notes
    assert "were estimated" in estimated.notes[0]
    assert np.isfinite(logged.matrix(["airspeed", "alpha", "beta", "pitch_rate"])).all()
    errors = estimated.matrix(["alpha", "beta"]) - logged.matrix(["alpha", "beta"])
    assert (np.degrees(np.sqrt(np.nanmean(errors**2, axis=0))) < errors_deg).all()


def test_six_vehicles_of_system_1_stay_six_and_two_of_them_flew_unremarkably(logs):
    result = review([logs])
    flights = {
        each["file"].rpartition("/")[2]: each
        for airframe in result["airframes"]
        for each in airframe["flights"]
    }
    assert (len(result["airframes"]), len(result["no_flight"]), result["inspect"]) == (6, 4, [])
    assert flights["cuav_plane_2018.tlog"]["seconds"] == pytest.approx(185, abs=1)
    assert flights["quadplane_sitl.tlog"]["landed"]
