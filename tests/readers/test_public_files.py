"""Real files, read as they are, against the values that their catalogue gives."""

from datetime import UTC, datetime

import numpy as np
import pytest

from twin.errors import DataWarning, InputError
from twin.readers import read

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("name", "rate_hz", "samples", "channels", "first"),
    [
        ("rod/healthy.csv", 2048, 8192, 5, {"force": -0.0230967993, "v22": -0.0408443785}),
        ("data/qugs/healthy/00.csv", None, 1024, 1, {"ch1": -0.002392804}),
        ("data/qugs/damaged/00.csv", None, 1024, 1, {"ch1": 0.00495413}),
        ("data/dropbear/steps10_test0.txt", 5000, 70000, 3, {"Low G Accel": 0, "PinLoc": 1.22559}),
        ("data/openlab/MD_2025_05_06_12_05_10.txt", 5, 10398, 13, {"DMS_1 CH=4": 0.3768}),
        ("data/silverbox/SNLS80mV.mat", None, 131072, 2, {"V1": 0.00577562, "V2": 0.0093978}),
        ("data/emps/DATA_EMPS.mat", 1000, 24841, 3, {"vir": 2.53863}),
        ("data/emps/DATA_EMPS_PULSES.mat", 1000, 24841, 4, {"vir": 2.55322}),
        ("data/f16/F16Data_FullMSine_Level1.mat", 400, 73728, 5, {"Force": 0.957143}),
        ("data/boucwen/uval_multisine.mat", None, 8192, 1, {"uval_multisine": -10.8635}),
        ("data/boucwen/yval_multisine.mat", None, 8192, 1, {"yval_multisine": 0.000189915}),
        ("data/daq/mat/testmatrix_7.4_GLNX86.mat", None, 5, 3, {"testmatrix_3": 3}),
        ("data/daq/toa5/TestLogger_Hourly_1.dat", 1 / 3600, 3, 6, {"BattV": 13.23, "AirT_C(42)": 26.29}),
    ],
)
def test_rate_size_and_first_values(shared, name, rate_hz, samples, channels, first):
    recording = read(shared / name)
    assert (recording.rate_hz, len(recording), len(recording.channels)) == (rate_hz, samples, channels)
    assert {name: recording.channels[name][0] for name in first} == pytest.approx(first, rel=1e-5)


def test_catman_has_latin_names_units_and_a_dead_channel(shared):
    recording = read(shared / "data/openlab/MD_2025_05_06_12_05_10.txt")
    assert recording.units["Temperatur_Brücke CH=26"] == "°C"
    assert recording.channels["F gesamt"].max() == pytest.approx(213.39, abs=0.005)
    assert np.isnan(recording.channels["NMA_5 CH=47"]).all()


@pytest.mark.parametrize(("name", "rows"), [("other_5", 1155), ("other_6", 1147), ("valve2_0", 1125)])
def test_skab_is_one_hertz_with_gaps(shared, name, rows):
    path = shared / f"data/skab/{name}.csv"
    with pytest.warns(DataWarning, match="are missing"):
        recording = read(path)
    lines = [line.split(";") for line in path.read_text().splitlines()[1:]]
    times_s = np.array([datetime.fromisoformat(line[0]).replace(tzinfo=UTC).timestamp() for line in lines])
    assert (recording.rate_hz, len(recording.rows), recording.start_s) == (1, rows, times_s[0])
    assert np.array_equal(recording.rows, times_s - times_s[0])
    assert recording.channels["Current"][recording.rows].tolist() == [float(line[3]) for line in lines]


@pytest.mark.parametrize("name", ["testdouble_7.4_GLNX86.mat", "testhdf5_7.4_GLNX86.mat"])
def test_both_mat_versions_agree(shared, name):
    assert read(shared / "data/daq/mat" / name).channels["testdouble"] == pytest.approx(
        np.arange(9) * np.pi / 4
    )


def test_mat_with_mixed_structs(shared):
    with pytest.warns(DataWarning, match="left out"):
        assert read(shared / "data/daq/mat/v73_testfile1.mat").channels["secondvar"].tolist() == [1, 2, 3, 4]
