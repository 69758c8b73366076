"""Real files, read as they are, against the values that their catalogue gives."""

from datetime import UTC, datetime

import numpy as np
import pytest

from twin.errors import DataWarning
from twin.readers import read

pytestmark = pytest.mark.filterwarnings("error::twin.errors.DataWarning", "ignore:.*skab.*are missing")

OPENLAB = "openlab/MD_2025_05_06_12_05_10.txt"
MICROPHONE = "Mic 01.0Scalar"
CATALOGUE = [
    ("../rod/healthy.csv", 2048, 8192, 5, {"force": -0.0230967993, "v22": -0.0408443785}),
    ("qugs/healthy/00.csv", None, 1024, 1, {"ch1": -0.002392804}),
    ("qugs/damaged/00.csv", None, 1024, 1, {"ch1": 0.00495413}),
    ("dropbear/steps10_test0.txt", 5000, 70000, 3, {"Low G Accel": 0, "Accel": 0.0671387, "PinLoc": 1.22559}),
    ("dropbear/steps10_test1.txt", 5000, 70000, 3, {}),
    ("dropbear/steps10_test2.txt", 5000, 70000, 3, {}),
    ("skab/anomaly-free.csv", 1, 9405, 8, {"Accelerometer1RMS": 0.202394}),
    (OPENLAB, 5, 10398, 13, {"DMS_1 CH=4": 0.3768}),
    ("silverbox/SNLS80mV.mat", None, 131072, 2, {"V1": 0.00577562, "V2": 0.0093978}),
    ("emps/DATA_EMPS.mat", 1000, 24841, 3, {"vir": 2.53863}),
    ("emps/DATA_EMPS_PULSES.mat", 1000, 24841, 4, {"vir": 2.55322, "pulses_N": 0}),
    ("f16/F16Data_FullMSine_Level1.mat", 400, 73728, 5, {"Force": 0.957143}),
    ("boucwen/uval_multisine.mat", None, 8192, 1, {"uval_multisine": -10.8635}),
    ("boucwen/yval_multisine.mat", None, 8192, 1, {"yval_multisine": 0.000189915}),
    ("boucwen/uval_sinesweep.mat", None, 153000, 1, {}),
    ("boucwen/yval_sinesweep.mat", None, 153000, 1, {}),
    ("daq/tdms/raw1.tdms", 50000, 2000, 7, {"First  Channel": -0.18402661, "Seventh Cha": 5.04318369}),
    ("daq/tdms/raw_timestamps.tdms", 1000, 128, 1, {"Untitled": 0}),
    ("daq/uff/Sample_UFF58_ascii.uff", 65536, 79292, 1, {MICROPHONE: -0.0147553}),
    ("daq/uff/Sample_UFF58b_bin.uff", 65536, 79292, 1, {MICROPHONE: -0.01475526}),
    ("daq/uff/time-history-not-all-columns-filled.uff", 20000, 13, 1, {"1x": -3.81956}),
    ("daq/mat/testdouble_7.4_GLNX86.mat", None, 9, 1, {"testdouble": 0}),
    ("daq/mat/testhdf5_7.4_GLNX86.mat", None, 9, 1, {"testdouble": 0}),
    ("daq/mat/testmatrix_7.4_GLNX86.mat", None, 5, 3, {"testmatrix_3": 3}),
    ("daq/lvm/short.lvm", 25600, 10, 2, {"Excitation (Trigger)": 0.914018, "Response (Trigger)": 1.204792}),
    ("daq/lvm/multi_time_column.lvm", 51200, 3, 2, {"Voltage": -0.035229, "Acceleration": 0.532608}),
    ("daq/toa5/TestLogger_Hourly_1.dat", 1 / 3600, 3, 6, {"RECORD": 10, "BattV": 13.23, "AirT_C(42)": 26.29}),
]
UNITS = {
    OPENLAB: {
        "DMS_1 CH=4": "µm/m",
        "Kraft_N CH=23": "kN",
        "IWA CH=25": "mm",
        "Temperatur_Brücke CH=26": "°C",
    },
    "daq/tdms/raw1.tdms": {"First  Channel": "Volts"},
    "daq/uff/Sample_UFF58_ascii.uff": {MICROPHONE: "Pa"},
    "daq/uff/Sample_UFF58b_bin.uff": {MICROPHONE: "Pa"},
    "daq/uff/time-history-not-all-columns-filled.uff": {"1x": "m/s²"},
    "daq/lvm/short.lvm": {"Excitation (Trigger)": "Newtons", "Response (Trigger)": "m/s^2"},
    "daq/lvm/multi_time_column.lvm": {"Voltage": "Volts", "Acceleration": "g"},
}


@pytest.fixture
def data(shared):
    return shared / "data"


@pytest.mark.parametrize(("name", "rate_hz", "samples", "width", "first"), CATALOGUE)
def test_rate_size_first_values_and_units(data, inspected, name, rate_hz, samples, width, first):
    summary = inspected(data / name)
    channels, units = summary["channels"], UNITS.get(name, {})
    assert (summary["rate"], summary["samples"], len(channels)) == (rate_hz, samples, width)
    assert {name: channels[name]["first"] for name in first} == pytest.approx(first, rel=1e-5)
    assert {name: channels[name]["unit"] for name in units} == units


@pytest.mark.parametrize(
    ("name", "channel", "values"),
    [
        ("qugs/healthy/00.csv", "ch1", [-0.002392804, 0.001335593]),
        ("daq/tdms/raw_timestamps.tdms", "Untitled", [0, 0.04906767]),
        ("daq/uff/time-history-not-all-columns-filled.uff", "1x", [-3.81956, -3.56616]),
        ("daq/mat/testdouble_7.4_GLNX86.mat", "testdouble", np.arange(9) * np.pi / 4),
        ("daq/mat/testhdf5_7.4_GLNX86.mat", "testdouble", np.arange(9) * np.pi / 4),
        ("daq/mat/testmatrix_7.4_GLNX86.mat", "testmatrix_1", [1, 2, 3, 4, 5]),
        ("daq/mat/testmatrix_7.4_GLNX86.mat", "testmatrix_2", [2, 0, 0, 0, 0]),
    ],
)
def test_later_values(data, name, channel, values):
    assert read(data / name).channels[channel][: len(values)] == pytest.approx(values, rel=1e-6)


def test_peaks_and_times(data):
    bridge, beam = read(data / OPENLAB), read(data / "dropbear/steps10_test0.txt")
    assert bridge.channels["F gesamt"].max() == pytest.approx(213.39, abs=0.005)
    assert np.isnan(bridge.channels["NMA_5 CH=47"]).all()
    assert [(len(each) - 1) / each.rate_hz for each in (bridge, beam)] == [2079.4, 13.9998]
    assert bridge.start_s == datetime(2025, 5, 6, 11, 30, 30, tzinfo=UTC).timestamp()
    hourly = read(data / "daq/toa5/TestLogger_Hourly_1.dat")
    assert hourly.start_s == datetime(2021, 6, 18, 21, tzinfo=UTC).timestamp()


def test_the_force_of_each_f16_level(data, inspected):
    forces = [inspected(path)["channels"]["Force"] for path in sorted((data / "f16").glob("*.mat"))]
    deviations = [np.sqrt(force["rms"] ** 2 - force["mean"] ** 2) for force in forces]
    assert deviations == pytest.approx([12.36, 24.65, 36.84, 61.36, 73.58, 85.72, 97.75], abs=0.006)


def test_the_offset_of_the_silverbox_input(data, inspected):
    assert inspected(data / "silverbox/SNLS80mV.mat")["channels"]["V1"]["mean"] == pytest.approx(
        0.0062, abs=5e-5
    )


@pytest.mark.parametrize(
    ("name", "rows", "anomalous", "first"),
    [
        ("other_5", 1155, 410, 572),
        ("other_6", 1147, 402, 573),
        ("other_7", 1090, 347, 572),
        ("valve1_0", 1147, 401, 573),
        ("valve2_0", 1125, 394, 562),
    ],
)
def test_skab_is_one_hertz_with_gaps(data, inspected, name, rows, anomalous, first):
    path = data / f"skab/{name}.csv"
    with pytest.warns(DataWarning, match="are missing"):
        recording, summary = read(path), inspected(path)
    lines = [line.split(";") for line in path.read_text().splitlines()[1:]]
    times_s = np.array([datetime.fromisoformat(line[0]).replace(tzinfo=UTC).timestamp() for line in lines])
    assert (summary["rate"], summary["samples"], recording.start_s) == (1, rows, times_s[0])
    assert np.array_equal(recording.rows, times_s - times_s[0])
    assert recording.channels["Current"][recording.rows].tolist() == [float(line[3]) for line in lines]
    labels = recording.channels["anomaly"][recording.rows]
    assert (labels.sum(), labels.argmax()) == (anomalous, first)


def test_mat_with_mixed_structs(data):
    with pytest.warns(DataWarning, match="left out"):
        assert read(data / "daq/mat/v73_testfile1.mat").channels["secondvar"].tolist() == [1, 2, 3, 4]


def test_lvm_with_comments_and_stamps_that_disagree(data, inspected):
    with pytest.warns(DataWarning, match="disagrees with its Delta_X|are missing"):
        summary = inspected(data / "daq/lvm/with_comments.lvm")
    assert (summary["samples"], summary["channels"]["Pressão ABS. (MPa)"]["first"]) == (9, 1.833787)
