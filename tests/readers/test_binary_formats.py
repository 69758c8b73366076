import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from twin.errors import DataWarning, InputError
from twin.readers import from_columns, read

pytestmark = pytest.mark.filterwarnings("error")

VALUES = np.random.default_rng(0).normal(size=(200, 3))


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
@pytest.mark.parametrize("matrix", [VALUES, VALUES.T])
def test_mat_matrices_lie_either_way(tmp_path, matrix, options):
    savemat(tmp_path / "a.MAT", {"acc": matrix, "Fs": 400, "note": "run 1"}, **options)
    recording = read(tmp_path / "a.MAT")
    assert recording.rate_hz == 400
    assert np.array_equal(recording.matrix(["acc_1", "acc_2", "acc_3"]), VALUES)


def test_mat_structs_a_step_and_other_variables(tmp_path):
    run = {"u": VALUES[:, 0], "y": np.arange(200, dtype=np.int16), "dt": 0.01}
    savemat(tmp_path / "a.mat", {"run": run, "u": VALUES[:, 1], "gains": [1.0, 2.0]})
    with pytest.warns(DataWarning, match="left out 'gains'"):
        recording = read(tmp_path / "a.mat")
    assert (recording.rate_hz, list(recording.channels)) == (100, ["run.u", "y", "u"])


def test_mat_links_to_other_files_are_not_followed(tmp_path):
    with (
        h5py.File(tmp_path / "other.h5", "w") as other,
        h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as own,
    ):
        for file in (other, own):
            file.create_dataset("x", data=VALUES[:, :1]).attrs["MATLAB_class"] = np.bytes_("double")
        own["linked"] = h5py.ExternalLink(tmp_path / "other.h5", "x")
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert list(read(tmp_path / "a.mat").channels) == ["x"]


def test_data_frames_in_memory_and_in_parquet(tmp_path):
    index = pd.date_range("2024-03-01 12:00", periods=200, freq="5ms", tz="Europe/Berlin")
    frame = pd.DataFrame(
        {"a [g]": VALUES[:, 0].astype(np.float32), "n": [None, *range(199)], "site": "A"}, index
    )
    frame.to_parquet(tmp_path / "no suffix")
    with pytest.warns(DataWarning, match="left out 'site'"):
        recordings = read(tmp_path / "no suffix"), from_columns(frame)
    for recording in recordings:
        assert (recording.rate_hz, recording.start_s, recording.units) == (
            200,
            index[0].timestamp(),
            {"a": "g"},
        )
        np.testing.assert_equal(recording.matrix(["a", "n"]), frame[["a [g]", "n"]].to_numpy(float))


@pytest.mark.parametrize("kept", [0.01, 0.1, 0.5, 0.99])
@pytest.mark.parametrize("name", ["a.mat", "a.parquet"])
def test_cut_binary_files_are_refused(tmp_path, name, kept):
    savemat(tmp_path / "a.mat", {"x": VALUES}, do_compression=True)
    pd.DataFrame(VALUES, columns=list("abc")).to_parquet(tmp_path / "a.parquet")
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match="not a whole"):
        read(tmp_path / name)


@pytest.mark.parametrize("data", [{"a": [1, 2], "b": [1]}, np.zeros((2, 2, 2)), [], {}, "text"])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError):
        from_columns(data)
