"""Files of each format, written by its own library."""

import datetime
import warnings
from contextlib import suppress

import h5py
import hdf5storage
import numpy as np
import pytest
import soundfile
import xlwt
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from tests.readers.files import (
    START,
    START_S,
    WRITERS,
    function_58,
    waveform,
    write_sets,
    write_sheets,
    write_tdms,
    write_uff,
)
from twin.errors import DataWarning, InputError
from twin.readers import read

pytestmark = pytest.mark.filterwarnings("error::twin.errors.DataWarning")

VALUES = np.random.default_rng(0).uniform(-1, 1, size=(300, 2))
A, B = VALUES.T.copy()
CHANNELS = {"a": A, "b": B}


def matrix(recording):
    return recording.matrix(list(recording.channels))


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_its_samples_and_rate_under_any_name(tmp_path, name):
    WRITERS[name](tmp_path / name, CHANNELS, 2560.0)
    recording = read((tmp_path / name).rename(tmp_path / "run.001"))
    assert recording.rate_hz == (None if name == "a.npy" else 2560)
    assert list(recording.channels) == (["ch1", "ch2"] if name in ("a.npy", "a.wav") else ["a", "b"])
    np.testing.assert_allclose(matrix(recording), VALUES, rtol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in WRITERS if name != "a.csv"])
def test_a_cut_file_gives_only_written_samples_or_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name, CHANNELS, 2560.0)
    content = path.read_bytes()
    for size in np.linspace(3, len(content) - 100, 12, dtype=int):
        path.write_bytes(content[:size])
        with suppress(InputError), warnings.catch_warnings(record=True, action="always") as said:
            found = matrix(read(path))
            assert any("cut short" in str(each.message) for each in said)
            np.testing.assert_allclose(found, VALUES[: len(found), : found.shape[1]], rtol=1e-6)


def write_segments(path, *segments):
    with TdmsWriter(path) as file:
        for segment in segments:
            file.write_segment([ChannelObject(*each) for each in segment])
    return path


def test_tdms_groups_scaling_and_start(tmp_path):
    scale = {
        "NI_Number_Of_Scales": 1,
        "NI_Scale[0]_Scale_Type": "Linear",
        "NI_Scale[0]_Linear_Slope": 0.5,
        "NI_Scale[0]_Linear_Y_Intercept": 10.0,
    }
    counts = np.arange(300, dtype=np.int16)
    channels = [
        ("left", "acc", A, waveform(100, wf_start_offset=2.0)),
        ("right", "acc", counts, waveform(100, "N", wf_start_offset=2.0, **scale)),
        ("setup", "gain", [1.0, 2.0]),
        ("setup", "who", ["x"]),
    ]
    with pytest.warns(DataWarning, match="left out '(gain|who)'"):
        recording = read(write_segments(tmp_path / "a.tdms", channels))
    assert (recording.start_s, recording.units) == (START_S + 2, {"left/acc": "g", "right/acc": "N"})
    assert np.array_equal(recording.channels["right/acc"], 10 + counts / 2)


@pytest.mark.parametrize("stamps", [START + np.arange(300) * 10_000, START_S + np.arange(300) / 100])
def test_tdms_with_a_time_channel(tmp_path, stamps):
    recording = read(write_segments(tmp_path / "a.tdms", [("g", "a", A), ("g", "Time", stamps)]))
    assert (recording.rate_hz, recording.start_s, list(recording.channels)) == (100, START_S, ["a"])


def test_tdms_cut_in_its_last_segment_is_not_padded(tmp_path, inspected):
    write_tdms(path := tmp_path / "a.tdms", CHANNELS, 100, rows=100)
    path.write_bytes(path.read_bytes()[: -(8 * 30 + 3)])
    with pytest.warns(DataWarning, match="truncated"):
        recording, summary = read(path), inspected(path)
    assert np.array_equal(matrix(recording), VALUES[:269])
    assert [channel["samples"] for channel in summary["channels"].values()] == [300, 269]


def test_uff_text_binary_and_a_stray_newline_agree(tmp_path):
    write_uff(tmp_path / "text.uff", CHANNELS, 2048)
    write_uff(tmp_path / "binary.uff", CHANNELS, 2048, binary=1)
    content = (tmp_path / "binary.uff").read_bytes()
    for values in (A, B):
        assert values.tobytes() + b"    -1" in content
        content = content.replace(values.tobytes(), values.tobytes() + b"\r\n")
    (tmp_path / "stray.uff").write_bytes(content)
    for name in ("text.uff", "binary.uff", "stray.uff"):
        recording = read(tmp_path / name)
        assert (recording.rate_hz, recording.start_s, recording.units) == (
            2048,
            START_S,
            {"a": "g", "b": "g"},
        )
        np.testing.assert_allclose(matrix(recording), VALUES, rtol=1e-10)


def test_uff_names_the_set_that_cannot_be_read(tmp_path):
    write_uff(path := tmp_path / "a.uff", CHANNELS, 2048)
    content = path.read_bytes()
    path.write_bytes(content[:-200] + b"oops" + content[-196:])
    with pytest.raises(InputError, match=r"a\.uff: its data set 2 of 2"):
        read(path)


def test_uff_points_latin_units_and_an_uneven_axis(tmp_path):
    common = {"ordinate_axis_units_lab": "m/s#", "abscissa_spacing": 0}
    sets = [
        function_58("NONE", A, 100, rsp_node=7, rsp_dir=-1, **common),
        function_58("NONE", B, 100, **common),
    ]
    write_sets(path := tmp_path / "a.unv", sets)
    path.write_bytes(path.read_bytes().replace(b"#", b"\xb2"))
    recording = read(path)
    assert (recording.rate_hz, recording.units) == (100, {"7-X": "m/s²", "1+Z": "m/s²"})


def test_spectra_are_refused_by_name(tmp_path):
    response = function_58("H1", A + 1j * B, 1, func_type=4, abscissa_spec_data_type=18)
    write_sets(tmp_path / "a.uff", [response])
    write_segments(tmp_path / "a.tdms", [("g", "a", A, {"wf_increment": 0.5, "wf_xname": "Frequency"})])
    (tmp_path / "a.csv").write_text(
        "Frequency [Hz],PSD\n" + "".join(f"{n / 2},{a}\n" for n, a in enumerate(A))
    )
    savemat(tmp_path / "a.mat", {"f": np.arange(300) / 2, "Pxx": A, "Fs": 300})
    (tmp_path / "a.lvm").write_text(lvm("No").replace("X_Dimension\tTime", "X_Dimension\tFrequency"))
    np.savez(tmp_path / "a.npz", H=A + 1j * B, freq=np.arange(300))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"a spectrum.*not a time history"):
            read(path)
    write_sets(tmp_path / "a.uff", [response, function_58("a", A, 100)])
    with pytest.warns(DataWarning, match="H1, frequency response function"):
        assert list(read(tmp_path / "a.uff").channels) == ["a"]


def test_hdf5_attributes_groups_and_channels_in_rows(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = file.create_dataset("run/data", data=VALUES.T.astype(">f8"), compression="gzip")
        data.attrs.update(channel_names=["x", "y"], units=[b"g", b"N"])
        file["run"].attrs.update(dt=np.float32(0.001), start_time="2024-03-01T12:00:00Z")
        file["run/operator"] = "abc"
        file["run/again"] = file["run"]
    recording = read(tmp_path / "a.h5")
    assert (recording.rate_hz, recording.start_s, recording.units) == (1000, START_S, {"x": "g", "y": "N"})
    assert np.array_equal(matrix(recording), VALUES)


def test_records_in_hdf5_and_npy(tmp_path):
    records = np.rec.fromarrays([A, np.arange(300) * 4], names="a [g],time_ms")
    np.save(tmp_path / "a.npy", records)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["table"] = records
    for recording in map(read, tmp_path.iterdir()):
        assert (recording.rate_hz, recording.units) == (250, {"a": "g"})
        assert np.array_equal(recording.channels["a"], A)


@pytest.mark.parametrize("save", [savemat, hdf5storage.savemat])
def test_mat_names_units_and_a_rate_among_settings(tmp_path, save):
    names = np.array(["top", "base"], object)
    save(str(tmp_path / "a.mat"), {"data": VALUES, "names": names, "unit": "m/s^2", "setup": {"Fs": 512.0}})
    recording = read(tmp_path / "a.mat")
    assert (recording.rate_hz, recording.units) == (512, {"top": "m/s^2", "base": "m/s^2"})
    assert np.array_equal(matrix(recording), VALUES)


@pytest.mark.parametrize(
    "array", [VALUES, VALUES.T, VALUES.T.copy(), np.asfortranarray(VALUES), VALUES[None]]
)
def test_npy_lies_any_way(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert np.array_equal(read(tmp_path / "a.npy").matrix(["ch1", "ch2"]), VALUES)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", a=A, setup=np.array([Trap()]))
    with pytest.raises(InputError, match="pickled"):
        read(tmp_path / "a.npy")
    with pytest.warns(DataWarning, match="left out 'setup': pickled"):
        assert list(read(tmp_path / "a.npz").channels) == ["a"]


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize(
    ("subtype", "bits"), [("PCM_U8", 8), ("PCM_16", 16), ("PCM_24", 24), ("PCM_32", 32), ("DOUBLE", 50)]
)
def test_wav_of_every_width_spans_minus_one_to_one(tmp_path, kind, subtype, bits):
    soundfile.write(tmp_path / "a.wav", VALUES, 8000, subtype, format=kind)
    np.testing.assert_allclose(matrix(read(tmp_path / "a.wav")), VALUES, atol=2.0 ** (2 - bits))


def test_a_ramp_in_a_wav_is_no_clock_and_floats_are_not_clipped(tmp_path):
    wavfile.write(tmp_path / "a.wav", 8000, np.column_stack([np.arange(300) / 2, A]).astype(np.float32))
    assert read(tmp_path / "a.wav").channels["ch1"][-1] == 149.5


def test_a_workbook_with_a_cover_a_title_units_dates_and_empty_cells(tmp_path):
    moments = [datetime.datetime(2024, 3, 1, 12) + datetime.timedelta(seconds=n / 100) for n in range(300)]
    rows = [
        [moment, a, None if n == 250 else b]
        for n, (moment, a, b) in enumerate(zip(moments, A, B, strict=True))
    ]
    head = [["Bridge test"], [], ["Time", "a", "b"], ["", "m/s²", "kN"]]
    write_sheets(tmp_path / "a.xlsx", {"About": [["Operator", "x"], ["Span", 12.5]], "Data": head + rows})
    with pytest.warns(DataWarning, match="left out") as said:
        recording = read(tmp_path / "a.xlsx")
    assert [str(each.message).partition("left out ")[2][:7] for each in said] == ["'About'"]
    assert (recording.rate_hz, recording.start_s, recording.units) == (100, START_S, {"a": "m/s²", "b": "kN"})
    np.testing.assert_allclose(recording.channels["b"], np.where(np.arange(300) == 250, np.nan, B))


def test_old_workbooks_and_channels_in_rows(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([["time [ms]", *range(0, 400, 4)], ["a [g]", *A[:100]], ["b", *B[:100]]]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(tmp_path / "a.xls")
    recording = read(tmp_path / "a.xls")
    assert (recording.rate_hz, recording.units) == (250, {"a": "g"})
    assert np.array_equal(matrix(recording), VALUES[:100])


def lvm(x_columns, starts=(0, 100, 200), headers=True, restarting=False):
    """At 2560 Hz, laid out as LabVIEW does: three segments of 100 rows."""
    text = (
        f"LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\n"
        f"Decimal_Separator\t.\nX_Columns\t{x_columns}\n"
        "Date\t2024/03/01\nTime\t11:59:58\n***End_of_Header***\t\n"
    )
    skip = "\t" * (x_columns == "Multi")
    for segment, start in enumerate(starts):
        if headers or not segment:
            facts = {"Samples": 100, "Date": "2024/03/01", "Time": f"12:00:{start / 2560:012.9f}"}
            facts |= {"Y_Unit_Label": "g", "X_Dimension": "Time", "X0": "0.0E+0", "Delta_X": "0.000391"}
            text += "\t\nChannels\t2\t\t\n" + "".join(f"{k}\t{v}\t{skip}{v}\t\n" for k, v in facts.items())
            text += (
                "***End_of_Header***\t\t\t\nX_Value\ta\t" + ("X_Value" + skip) * bool(skip) + "b\tComment\n"
            )
        for row, (a, b) in enumerate(VALUES[100 * segment :][:100]):
            x = "" if x_columns == "No" else f"{(row + start * (not restarting)) / 2560:.6f}"
            text += f"{x}\t{a:.6f}\t{(x + skip) * bool(skip)}{b:.6f}" + "\tfirst" * (not row) + "\n"
    return text


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize("options", [{}, {"headers": False}, {"restarting": True}])
@pytest.mark.parametrize(
    "changes", [{}, {"\t": ",", "Tab": "Comma"}, {".": ",", "\n": "\r\n"}], ids=["tabs", "commas", "German"]
)
def test_lvm_layouts(read_text, x_columns, options, changes):
    text = lvm(x_columns, **options)
    for old, new in changes.items():
        text = text.replace(old, new)
    recording = read_text(text)
    assert (recording.rate_hz, recording.start_s, recording.units) == (2560, START_S, {"a": "g", "b": "g"})
    np.testing.assert_allclose(matrix(recording), VALUES, atol=1e-6)


@pytest.mark.parametrize("x_columns", ["No", "One"])
def test_a_pause_between_lvm_segments_is_a_gap(read_text, x_columns):
    with pytest.warns(DataWarning, match="500 of 800 samples"):
        recording = read_text(lvm(x_columns, starts=(0, 100, 700)))
    assert recording.channels["a"][700] == pytest.approx(A[200], abs=1e-6)


def test_toa5_markers_and_fractions_of_seconds(read_text):
    text = '"TOA5","a","CR6","1","OS","CPU:a","2","Fast"\n'
    text += '"TIMESTAMP","RECORD","s"\n"TS","RN","mV"\n"","","Smp"\n'
    cells = ["1.5", '"NAN"', "-7999", "2.5", "3"]
    text += "".join(f'"2024-03-01 12:00:0{n / 4:g}",{n},{cell}\n' for n, cell in enumerate(cells))
    with pytest.warns(DataWarning, match="1 values of -7999"):
        recording = read_text(text)
    assert (recording.rate_hz, recording.start_s, recording.auxiliary) == (4, START_S, {"RECORD"})
    np.testing.assert_equal(recording.channels["s"], [1.5, np.nan, np.nan, 2.5, 3])


@pytest.mark.parametrize("marker", [-999, -9999, -1e6, 9.9e37, np.finfo(np.float32).min])
def test_no_value_markers_are_missing_but_a_signal_may_pass_through_one(tmp_path, marker):
    marked, passing = np.where(np.arange(300) == 7, marker, A), np.linspace(0, float(marker), 300)
    np.savez(tmp_path / "a.npz", marked=marked, passing=passing)
    with pytest.warns(DataWarning, match="'marked' has 1 .* count as missing"):
        recording = read(tmp_path / "a.npz")
    assert np.argwhere(np.isnan(matrix(recording))).tolist() == [[7, 0]]


def test_lvm_with_an_empty_channel_comments_and_no_decimal_tag(read_text):
    head = "LabVIEW Measurement\nSeparator\tTab\n***End_of_Header***\n\nNotes\tx\nChannels\t2\n"
    head += "Delta_X\t1,000000\t0,010000\n***End_of_Header***\nX_Value\tUntitled\ta\tComment\n"
    rows = "".join(f"{n / 100:.6f}\t\t{a:.3f}\tOK\n".replace(".", ",") for n, a in enumerate(A))
    with pytest.warns(DataWarning, match="left out 'Untitled': empty"):
        recording = read_text(head + rows)
    assert recording.rate_hz == 100
    np.testing.assert_allclose(recording.channels["a"], A, atol=1e-3)


def test_lvm_with_a_header_for_each_sample_takes_the_headers_times(read_text):
    segment = "\t\nChannels\t1\nDate\t2024/03/01\nTime\t12:00:{:05.2f}\nDelta_X\t1.000000\n"
    segment += "***End_of_Header***\nX_Value\ta\tComment\n\t{}\n"
    rows = "".join(segment.format(n / 4, a) for n, a in enumerate(A[:20]))
    recording = read_text("LabVIEW Measurement\n***End_of_Header***\n" + rows)
    assert (recording.rate_hz, recording.channels["a"].tolist()) == (4, A[:20].tolist())


def test_a_given_rate_overrules_only_labviews_default(tmp_path):
    write_tdms(tmp_path / "default.tdms", CHANNELS, 1)
    write_tdms(tmp_path / "stated.tdms", CHANNELS, 2)
    assert read(tmp_path / "default.tdms").rate_hz == 1
    with pytest.warns(DataWarning, match="LabVIEW's default"):
        assert read(tmp_path / "default.tdms", 500).rate_hz == 500
    with pytest.raises(InputError, match="2 Hz, not the 500 Hz"):
        read(tmp_path / "stated.tdms", 500)


def test_tdms_with_a_time_channel_that_is_cut(tmp_path):
    segments = [
        [("g", "time", np.arange(n, n + 100) / 50), ("g", "a", A[n : n + 100])] for n in (0, 100, 200)
    ]
    path = write_segments(tmp_path / "a.tdms", *segments)
    path.write_bytes(path.read_bytes()[:-80])
    with pytest.warns(DataWarning, match="truncated"):
        recording = read(path)
    assert (recording.rate_hz, recording.channels["a"].tolist()) == (50, A[:290].tolist())


def test_packed_values_and_time_since_a_date(tmp_path):
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file["a"], file["time"] = np.array([2, -32767, 6, 8], np.int16), np.arange(4)
        file["a"].attrs.update(scale_factor=0.5, add_offset=10, _FillValue=-32767)
        file["time"].attrs["units"] = "minutes since 2024-03-01 12:00:00"
    recording = read(tmp_path / "a.nc")
    assert (recording.rate_hz, recording.start_s) == (1 / 60, START_S)
    np.testing.assert_equal(recording.channels["a"], [11, np.nan, 13, 14])


@pytest.mark.parametrize("day", [45352.5, 739312.5], ids=["Excel", "MATLAB"])
def test_serial_days_are_told_from_seconds(tmp_path, day):
    savemat(tmp_path / "days.mat", {"time": day + np.arange(300) / 86400 / 20, "a": A})
    savemat(tmp_path / "seconds.mat", {"time": day + np.arange(300) / 2048, "a": A})
    with pytest.warns(DataWarning, match="was read as .* days"):
        recording = read(tmp_path / "days.mat")
    assert (recording.rate_hz, recording.start_s) == (20, START_S)
    assert read(tmp_path / "seconds.mat").rate_hz == 2048


def test_time_vectors_go_with_their_channels_by_name(tmp_path, inspected):
    np.savez(tmp_path / "a.npz", t1=np.arange(300) / 100, t2=np.arange(300) / 50, x1=A, x2=B)
    assert [channel["rate"] for channel in inspected(tmp_path / "a.npz")["channels"].values()] == [100, 50]


@pytest.mark.parametrize("save", [savemat, hdf5storage.savemat])
def test_mat_cells_and_arrays_of_structs(tmp_path, save):
    cells = np.empty(2, object)
    cells[:] = A, B
    structs = np.array([(A, "g", 50.0), (B, "N", 50.0)], [(name, object) for name in ("y", "unit", "fs")])
    save(str(tmp_path / "cells.mat"), {"y": cells})
    save(str(tmp_path / "structs.mat"), {"ch": structs})
    assert np.array_equal(read(tmp_path / "cells.mat").matrix(["y_1", "y_2"]), VALUES)
    recording = read(tmp_path / "structs.mat")
    assert (recording.rate_hz, recording.units) == (50, {"ch_1.y": "g", "ch_2.y": "N"})
    assert np.array_equal(matrix(recording), VALUES)


def test_dates_as_text_in_hdf5_and_plain_properties_in_tdms(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["time"], file["a [g]"] = (START + np.arange(300) * 2000).astype("S"), A
    write_segments(tmp_path / "a.tdms", [("g", "a", A, {"Sample Rate": 500, "Unit": "g"})])
    for recording in map(read, tmp_path.iterdir()):
        assert (recording.rate_hz, recording.units) == (500, {"a": "g"})
