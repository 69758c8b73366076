"""A condition gives the same steps, however it was logged."""

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from nptdms import ChannelObject, RootObject, TdmsWriter
from scipy.io import savemat

from tests.readers.files import START_S, waveform
from twin.readers import from_columns, read, read_pieces
from twin.sources.source import sources_of

RATE_HZ = 100
TIMES_S = np.arange(12_000) / RATE_HZ
MOTION = np.random.default_rng(0).normal(size=len(TIMES_S))


def gear(times_s):
    return 1 + (times_s // 20 % 2) * 4


def write_csv(path, columns):
    pyarrow.csv.write_csv(
        pa.table({n: pa.array(each, from_pandas=True) for n, each in columns.items()}), path
    )


def sparse(path, every_s=10):
    logged = np.where(np.arange(len(TIMES_S)) % (every_s * RATE_HZ) == 0, gear(TIMES_S), np.nan)
    write_csv(path, {"time": TIMES_S, "x": MOTION, "Gear": logged})


def in_rows_of_its_own(path):
    own_s = np.arange(0, 120, 20) - 0.004
    order = np.argsort(times_s := np.append(TIMES_S, own_s))
    x, logged = np.append(MOTION, own_s * np.nan), np.append(MOTION * np.nan, gear(own_s + 1))
    write_csv(path, {"time": 5 + times_s[order], "x": x[order], "gear": logged[order]})


def tdms(path, slow_hz=0.1):
    with TdmsWriter(path) as file:
        slow = ChannelObject("slow", "gear", gear(np.arange(120 * slow_hz) / slow_hz), waveform(slow_hz, ""))
        file.write_segment([ChannelObject("fast", "x", MOTION, waveform(RATE_HZ)), slow])


def hdf5_on_change(path):
    with h5py.File(path, "w") as file:
        file["fast/x"], file["fast/time"] = MOTION, START_S + TIMES_S
        own_s = np.array([0, 0.3, 20, 20.1, 37, 40, 60, 80, 100])
        file["slow/gear"], file["slow/time"] = gear(own_s), START_S + own_s


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", sparse),
        ("a.csv", in_rows_of_its_own),
        ("a.tdms", tdms),
        ("a.tdms", lambda path: tdms(path, 50)),
        ("a.tdms", lambda path: tdms(path, 400)),
        ("a.h5", hdf5_on_change),
    ],
)
def test_each_value_stands_until_the_next(tmp_path, name, write):
    write(path := tmp_path / name)
    whole, pieces = read(path, None, ["gear"]), list(read_pieces(path, RATE_HZ, 3000, ["gear"]))
    assert whole.rate_hz == RATE_HZ
    for recordings in ([whole], pieces):
        table = np.concatenate([each.matrix(["x", "gear"]) for each in recordings])
        assert np.array_equal(table, np.column_stack([MOTION, gear(TIMES_S)]))


def test_a_single_number_beside_the_arrays_holds_throughout(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"], file["Temperature"], file.attrs["fs"] = MOTION, 68.0, RATE_HZ
        file["Temperature"].attrs["units"] = "degF"
    savemat(tmp_path / "a.mat", {"x": MOTION, "fs": RATE_HZ, "temperature": 20})
    with TdmsWriter(tmp_path / "a.tdms") as file:
        file.write_segment(
            [RootObject({"temperature": 20.0}), ChannelObject("g", "x", MOTION, waveform(100))]
        )
    for path in tmp_path.iterdir():
        recording = read(path, None, ["temperature"]).select(["x", "temperature"], {"temperature": "degC"})
        assert recording.channels["temperature"] == pytest.approx(np.full(len(MOTION), 20))


def test_a_rising_condition_is_no_clock_and_its_first_value_stands_from_the_start():
    rising = np.where(TIMES_S < 1, np.nan, 20 + TIMES_S / 100)
    recording = from_columns({"time": TIMES_S, "x": MOTION, "T": rising}, conditions=["T"])
    assert np.array_equal(recording.channels["T"], np.nan_to_num(rising, nan=20.01))


def test_a_span_starts_with_the_value_that_stood(tmp_path):
    sparse(tmp_path / "a.csv", 20)
    (piece,) = sources_of([tmp_path], 25, 35)[0].pieces(None, conditions=["gear"])
    assert set(piece.channels["Gear"]) == {5}
