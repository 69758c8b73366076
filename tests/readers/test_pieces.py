"""Large and growing files, and files with several clocks."""

import json
import tracemalloc

import h5py
import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from tests.readers.files import WRITERS, function_58, waveform, write_sets, write_sheets
from twin.errors import DataWarning, InputError
from twin.readers import delimited, read, read_more, read_pieces

VALUES = np.random.default_rng(0).uniform(-1, 1, size=(2, 6000))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 1 << 13)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1 << 13)


def peak_bytes(pieces):
    tracemalloc.start()
    assert sum(map(len, pieces))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def assert_joined(pieces, whole):
    assert len(pieces) > 2
    firsts = np.cumsum([0, *map(len, pieces[:-1])])
    assert [piece.start_s for piece in pieces] == pytest.approx(
        whole.start_s + firsts / whole.rate_hz, abs=1e-6
    )
    assert all((piece.rate_hz, piece.units) == (whole.rate_hz, whole.units) for piece in pieces)
    for name, values in whole.channels.items():
        np.testing.assert_allclose(
            np.concatenate([each.channels[name] for each in pieces]), values, atol=1e-3
        )


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.tdms", "a.h5", "v73.mat", "a.npy", "a.wav"])
def test_pieces_join_to_the_whole_and_memory_stays_small(tmp_path, name):
    values = np.tile(VALUES, 10)
    WRITERS[name](path := tmp_path / name, dict(zip("ab", values, strict=True)), 2048.0)
    assert_joined(list(read_pieces(path, 2048, 4000)), read(path, 2048))
    assert peak_bytes(read_pieces(path, 2048, 4000)) < values.nbytes


@pytest.mark.filterwarnings("ignore:.*cut short")
@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("cut_bytes", [0, 1001])
def test_tdms_in_one_huge_block_is_read_a_stretch_at_a_time(tmp_path, interleaved, cut_bytes):
    scale = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Linear"}
    scale |= {"NI_Scale[0]_Linear_Slope": 0.5, "NI_Scale[0]_Linear_Y_Intercept": 1.0}
    a, b = np.tile(VALUES[0], 20), np.tile(1000 * VALUES[1], 20).astype(np.int16)
    with TdmsWriter(path := tmp_path / "a.tdms") as file:
        file.write_segment(
            [ChannelObject("g", "a", a, waveform(100)), ChannelObject("g", "b", b, waveform(100, **scale))]
        )
    content = bytearray(path.read_bytes())
    if interleaved:
        content[4] |= 1 << 5
        content[-10 * len(a) :] = np.rec.fromarrays([a, b]).tobytes()
    path.write_bytes(content[: len(content) - cut_bytes])
    whole = read(path)
    assert len(whole) > len(a) - 600 and np.array_equal(whole.channels["b"], 1 + b[: len(whole)] / 2)
    assert_joined(list(read_pieces(path, None, 4000)), whole)
    assert peak_bytes(read_pieces(path, None, 4000)) < a.nbytes / 2


def flawed_text(seed, stamp=lambda time_s: f"{time_s:.5f}"):
    """200 Hz with jitter, lost rows, a long hole and repeated rows."""
    random = np.random.default_rng(seed)
    rows = np.flatnonzero(random.random(6000) > 0.02)
    times_s = (rows + 9000 * (rows > 3000) + random.uniform(-0.1, 0.1, len(rows)) + 1) / 200
    lines = [f"{stamp(time_s)};{VALUES[0, row]:.4f}\n" for time_s, row in zip(times_s, rows, strict=True)]
    return "Test 4\ntime;a [g]\n" + "".join(line * (1 + (random.random() < 0.05)) for line in lines)


def around_midnight(time_s):
    return str(np.datetime64("2024-01-02T23:59:50") + np.timedelta64(int(time_s * 1e6), "us"))[11:]


@pytest.mark.parametrize("text", [flawed_text(0), flawed_text(1, around_midnight)], ids=["seconds", "clock"])
def test_gaps_repeats_and_their_warnings_do_not_depend_on_the_pieces(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.warns(DataWarning) as of_whole:
        whole = read(path)
    with pytest.warns(DataWarning) as of_pieces:
        assert_joined(list(read_pieces(path, None, 1000)), whole)
    assert [str(each.message) for each in of_pieces] == [str(each.message) for each in of_whole]


@pytest.mark.parametrize(("step", "cause"), [(-1, "backwards"), (0.5, "rate|evenly")])
def test_a_fault_in_a_later_piece_is_found(tmp_path, step, cause):
    times_s = np.append(np.arange(4000), 4000 + step * np.arange(40_000)) / 100
    np.savez(tmp_path / "a.npz", time=times_s, a=np.sin(times_s))
    with pytest.raises(InputError, match=rf"a\.npz: .*({cause})"):
        list(read_pieces(tmp_path / "a.npz", None, 2000))


def test_a_large_file_with_its_newest_row_first(tmp_path):
    np.savez(tmp_path / "a.npz", time=np.arange(6000)[::-1] / 100, a=VALUES[0])
    pieces = read_pieces(tmp_path / "a.npz", None, 2000)
    assert np.array_equal(np.concatenate([piece.channels["a"] for piece in pieces]), VALUES[0, ::-1])


@pytest.mark.filterwarnings("ignore::twin.errors.DataWarning")
def test_a_growing_file_gives_each_row_once(tmp_path):
    content, path, place, pieces = flawed_text(2).encode().rstrip(), tmp_path / "a.csv", None, []
    for size in (3, 60, 5001, 5002, 5020, 48_000, 70_000, len(content), len(content) + 1):
        path.write_bytes(content[:size])
        piece, place = read_more(path, json.loads(json.dumps(place)), 200, finished=size > len(content))
        pieces += [piece] if piece else []
    assert_joined(pieces, read(path))


def tones(rate_hz, *frequencies_hz):
    return sum(np.sin(2 * np.pi * each * np.arange(4 * rate_hz) / rate_hz) for each in frequencies_hz)


RATES_HZ = {"fast": 1000, "half": 400, "slow": 5}
MIXED = {"fast": tones(1000, 30, 370), "half": tones(400, 30), "slow": 20 + np.arange(20) / 5}
TIMES = {name: np.arange(4 * rate_hz) / rate_hz for name, rate_hz in RATES_HZ.items()}


def padded(columns):
    return [[column[row] if row < len(column) else "" for column in columns] for row in range(4000)]


def write_mixed(path):
    pairs = [column for name in MIXED for column in (TIMES[name], MIXED[name])]
    if path.suffix == ".tdms":
        with TdmsWriter(path) as file:
            file.write_segment([ChannelObject(n, n, v, waveform(RATES_HZ[n])) for n, v in MIXED.items()])
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            for name, values in MIXED.items():
                file.create_dataset(name, data=values).attrs["fs"] = RATES_HZ[name]
    elif path.name == "rates.mat":
        savemat(path, MIXED | {f"Fs_{name}": rate_hz for name, rate_hz in RATES_HZ.items()})
    elif path.name == "times.mat":
        savemat(path, MIXED | {f"t_{name}": times_s for name, times_s in TIMES.items()})
    elif path.suffix == ".uff":
        write_sets(path, [function_58(name, each, RATES_HZ[name], binary=1) for name, each in MIXED.items()])
    elif path.suffix == ".xlsx":
        write_sheets(path, {n: [["time", n], *zip(TIMES[n], v, strict=True)] for n, v in MIXED.items()})
    else:
        head = [[label for name in MIXED for label in ("Time [s]", name)]]
        if path.name == "catman.txt":
            steps = [f"dt ={1000 / rate_hz:g} ms" for rate_hz in RATES_HZ.values()]
            head, pairs = (
                [
                    ["HBM_CATMAN_DATAFILE_40"],
                    ["MAXLINES: 4000"],
                    [],
                    list(MIXED),
                    ["g", "g", "°C"],
                    steps,
                    [],
                ],
                pairs[1::2],
            )
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in head + padded(pairs)))


@pytest.mark.filterwarnings("ignore:.*resampled")
@pytest.mark.parametrize(
    "name", ["a.tdms", "a.h5", "rates.mat", "times.mat", "a.uff", "a.xlsx", "a.txt", "catman.txt"]
)
def test_mixed_rates_are_shown_as_logged_and_resampled_without_aliases(tmp_path, inspected, name):
    write_mixed(path := tmp_path / name)
    summary = inspected(path)
    assert (summary["rate"], summary["samples"]) == (1000, 4000)
    assert {name: channel["rate"] for name, channel in summary["channels"].items()} == RATES_HZ
    assert summary["channels"]["slow"]["mean"] == pytest.approx(21.9)

    with pytest.warns(DataWarning, match="resampled 'half' from 400 Hz to 1000 Hz"):
        recording = read(path)
    assert (recording.logged_rates_hz, recording.auxiliary) == (RATES_HZ, {"slow"})
    np.testing.assert_allclose(recording.channels["fast"], MIXED["fast"], atol=1e-9)
    np.testing.assert_allclose(recording.channels["half"][50:-50], tones(1000, 30)[50:-50], atol=3e-3)
    np.testing.assert_allclose(recording.channels["slow"][:3800], 20 + TIMES["fast"][:3800])

    recording = read(path, 400)  # where 370 Hz would look like 30 Hz
    assert "anti-alias" in recording.notes[0]
    np.testing.assert_allclose(recording.channels["fast"][20:-20], MIXED["half"][20:-20], atol=3e-3)
    assert_joined(list(read_pieces(path, 400, 3000)), recording)


def test_a_slow_channel_among_empty_cells(read_text):
    rows = (f"{row / 100},{row % 7},{'' if row % 50 else row}\n" for row in range(1001))
    with pytest.warns(DataWarning, match="resampled 'heat' from 2 Hz to 100 Hz"):
        recording = read_text("time,a,heat\n" + "".join(rows))
    np.testing.assert_allclose(recording.channels["heat"], np.arange(1001), atol=1e-9)


def test_a_channel_that_starts_later_is_put_at_its_own_time(read_text):
    recording = read_text(
        "a,t1,b,t2\n" + "".join(f"{row % 7},{row / 10},{row % 5},{row / 10 + 2}\n" for row in range(50))
    )
    np.testing.assert_equal(recording.channels["b"], np.append(np.full(20, np.nan), np.arange(50) % 5))


def test_dropouts_leave_the_rate_and_a_tone_where_they_were(tmp_path):
    times_s = np.delete(np.arange(2500), np.s_[1000:1500]) / 250
    np.savez(tmp_path / "a.npz", t=times_s, a=np.sin(2 * np.pi * 40 * times_s))
    with pytest.warns(DataWarning, match=r"20\.0%"):
        recording = read(tmp_path / "a.npz")
    spectrum = np.abs(np.fft.rfft(np.nan_to_num(recording.channels["a"])))
    assert (recording.rate_hz, np.fft.rfftfreq(len(recording), 1 / 250)[spectrum.argmax()]) == (250, 40)
