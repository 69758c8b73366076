"""Made-up logs of each format, whole and damaged."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from pymavlink import DFReader
from pymavlink.dialects.v10 import ardupilotmega as version_1
from pymavlink.dialects.v20 import ardupilotmega as version_2
from pyulog import ULog

import twin
from tests.flights.logs import mavlink_stream, telemetry, write, write_streams
from tests.flights.made_up import Sortie
from twin.errors import DataWarning, InputError
from twin.readers import read
from twin.readers.flight import framing, read_log, read_logs

pytestmark = pytest.mark.filterwarnings("ignore::twin.errors.DataWarning")

SORTIE = Sortie(seconds=40, serial="0034005A4E4E500520363553", vibration=0.5)
TOLERANCES = {"accel_x": 0.05, "accel_z": 0.1, "roll_rate": 0.01, "yaw_rate": 0.005, "airspeed": 0.05}
TOLERANCES |= {"alpha": 0.01, "beta": 0.01, "roll": 0.005, "altitude": 0.05, "climb_rate": 0.1}
SUFFIXES = [".bin", ".log", ".ulg", ".tlog"]


def told(path, rate_hz=None):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        return read(path, rate_hz), [str(each.message) for each in caught]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {"old": old}) for name in ("a.BIN", "a.log") for old in (False, True)),
        ("a.ulg", {}),
        *(("a.tlog", {"imu": imu, "imu_hz": 50}) for imu in ("RAW_IMU", "SCALED_IMU", "HIGHRES_IMU")),
    ],
)
def test_every_format_gives_the_flight_in_si_units_whatever_its_name(tmp_path, name, options):
    recording = read(write(tmp_path / name, SORTIE, **options).rename(tmp_path / "nameless"), 50)
    truth = SORTIE.fly()
    truth |= {"altitude": truth["height"], "climb_rate": -truth["down"]}
    aloft = slice(30 * 50, 60 * 50)
    for channel, tolerance in TOLERANCES.items():
        assert np.sqrt(np.mean((recording.channels[channel][aloft] - truth[channel][aloft]) ** 2)) < tolerance
    assert recording.start_s == pytest.approx(SORTIE.start_s, abs=0.1)
    assert recording.units["accel_z"] == "m/s^2"
    logs_alpha = options == {"old": False}
    assert any("alpha and beta" in note for note in recording.notes) != logs_alpha
    assert max(np.nanmax(np.abs(values)) for values in recording.channels.values()) < 30  # no position


def test_the_samples_are_those_that_the_autopilots_libraries_read(tmp_path, monkeypatch):
    monkeypatch.setattr(framing, "PIECE_BYTES", 150_001)
    sortie = replace(SORTIE, seconds=20)
    theirs = ULog(str(write(tmp_path / "a.ulg", sortie))).get_dataset("sensor_combined").data
    assert np.array_equal(
        read_log(tmp_path / "a.ulg").channels["accel_y"].values, theirs["accelerometer_m_s2[1]"]
    )
    with DFReader.DFReader_binary(str(write(tmp_path / "a.bin", sortie))) as log:
        rolls = [message.Roll for message in iter(lambda: log.recv_match(type="ATT"), None)]
    assert np.degrees(read_log(tmp_path / "a.bin").channels["roll"].values) == pytest.approx(rolls)
    packet = bytearray(telemetry(sortie)[2][1][0, 8:])
    assert version_2.MAVLink(None).decode(packet).zacc == pytest.approx(-1000, abs=2)


@pytest.mark.parametrize(("dialect", "signed"), [(version_1, False), (version_2, False), (version_2, True)])
def test_packets_of_both_versions_signed_and_with_their_zeros_dropped(tmp_path, dialect, signed):
    link, data = dialect.MAVLink(None, 1, 1), b""
    link.signing.secret_key, link.signing.sign_outgoing = bytes(32), signed
    for step in range(30):
        message = link.raw_imu_encode(250_000 * step, step, 0, -1000, 0, 0, 0, 0, 0, 0)
        data += (1_780_000_000_000_000 + 250_000 * step).to_bytes(8, "big") + message.pack(link)
    (tmp_path / "a.tlog").write_bytes(data)
    recording, messages = told(tmp_path / "a.tlog")
    assert recording.channels["accel_x"] == pytest.approx(np.arange(30) * 9.80665e-3)
    assert (recording.rate_hz, messages) == (4, [])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_cut_file_gives_its_whole_samples_and_says_so(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", SORTIE)
    whole, data = read_log(path).channels["accel_z"].values, path.read_bytes()
    path.write_bytes(data[: len(data) // 2 + 3])
    log = read_log(path)
    part = log.channels["accel_z"].values
    assert len(part) == pytest.approx(len(whole) / 2, rel=0.03)
    assert np.array_equal(part, whole[: len(part)])
    assert any("cut short" in note for note in log.notes)


@pytest.mark.parametrize("suffix", [".bin", ".ulg", ".tlog"])
def test_damage_in_the_middle_loses_only_what_it_covers(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", SORTIE)
    whole, data = read(path), bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 700] = np.random.default_rng(1).bytes(500)
    path.write_bytes(data)
    damaged, messages = told(path)
    assert np.mean(damaged.channels["accel_z"] == whole.channels["accel_z"]) > 0.98
    assert any("damaged bytes" in message for message in messages)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_bytes_give_a_recording_or_a_plain_error(tmp_path, suffix):
    path, random = write(tmp_path / f"a{suffix}", SORTIE), np.random.default_rng(2)
    data, outcomes = np.frombuffer(path.read_bytes()[:20_000], np.uint8), set()
    for trial in range(30):
        broken = data[: random.integers(1, 200 if trial % 5 == 0 else len(data))].copy()
        broken[random.integers(len(broken), size=trial)] = random.integers(256, size=trial)
        path.write_bytes(broken.tobytes())
        try:
            outcomes.add(len(read(path)) > 0)
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_a_damaged_time_of_arrival_and_an_impossible_value_do_no_harm(tmp_path):
    streams = telemetry(SORTIE, imu="HIGHRES_IMU")
    streams[3][1][100, 2] ^= 0x40
    blow = mavlink_stream("HIGHRES_IMU", streams[2][0][50:51], time_usec=52.6e6, zacc=3e7)
    recording = read(write_streams(tmp_path / "a.tlog", [*streams, blow]), 20)
    assert len(recording) == pytest.approx(90 * 20, abs=5)
    assert np.abs(recording.channels["accel_z"]).max() < 20


def test_undecodable_text_changes_no_sample_and_adds_one_warning(tmp_path):
    clean, before = told(write(tmp_path / "a.ulg", SORTIE))
    garbled, after = told(write(tmp_path / "a.ulg", SORTIE, text=b"Take\xffff"))
    np.testing.assert_equal(garbled.channels, clean.channels)
    assert len(after) == len(before) + 1


@pytest.mark.parametrize("suffix", [".ulg", ".bin"])
def test_a_hole_of_a_fifth_biases_neither_the_rate_nor_a_tone(tmp_path, suffix, monkeypatch):
    fly = Sortie.fly
    monkeypatch.setattr("tests.flights.made_up.RATE_HZ", 250)
    monkeypatch.setattr(
        Sortie, "fly", lambda self: (f := fly(self)) | {"accel_x": np.sin(80 * np.pi * f["t"])}
    )
    path = write(
        tmp_path / f"a{suffix}", SORTIE, imu_hz=250, keep=lambda n: np.abs(np.arange(n) / n - 0.5) > 0.1
    )
    recording = read(path)
    values = recording.channels["accel_x"]
    assert recording.rate_hz == 250
    assert np.isnan(values).mean() == pytest.approx(0.2, abs=0.001)
    assert np.abs(np.fft.rfft(np.nan_to_num(values))).argmax() == pytest.approx(40 * len(values) / 250, abs=1)


def test_losing_every_tenth_sample_is_reported_as_loss_and_is_no_damage(tmp_path):
    def flight(seed, **options):
        return write(tmp_path / f"{seed}.bin", Sortie(seed, seconds=200), **options)

    model = twin.fit([flight(1), flight(2)])
    assert len(model.outputs) == 6
    lossy, messages = told(flight(3, keep=lambda n: np.arange(n) % 10 != 9), model.rate_hz)
    assert any("10.0% of the IMU's samples are missing" in message for message in messages)
    assert np.isnan(lossy.channels["accel_z"][9::10]).all()
    assert twin.replay(model, lossy).verdict in ("healthy", "no-verdict")


def test_a_lossy_bursty_link_gives_a_usable_recording_and_an_outage_stays_a_hole(tmp_path):
    streams = telemetry(SORTIE, loss=0.15, delay_s=0.9)
    kept = [np.abs(times - 1e6 * (SORTIE.start_s + 80)) > 3e6 for times, _ in streams]
    path = write_streams(
        tmp_path / "a.tlog", [(t[k], rows[k]) for (t, rows), k in zip(streams, kept, strict=True)]
    )
    recording = read(path, 20)
    times_s = recording.start_s - SORTIE.start_s + np.arange(len(recording)) / 20
    table = recording.matrix(["accel_z", "airspeed", "alpha"])
    assert np.isfinite(table[(times_s > 2) & (times_s < 75)]).all()
    assert np.isnan(table[np.abs(times_s - 80) < 2]).all()
    assert recording.logged_rates_hz["accel_z"] == 4


def test_restarts_and_the_wrap_of_a_32_bit_clock_keep_the_time(tmp_path):
    later = replace(SORTIE, start_s=SORTIE.start_s + 300, boot_s=5)
    path = write_streams(tmp_path / "a.tlog", telemetry(replace(SORTIE, boot_s=4250)) + telemetry(later))
    log = read_log(path)
    for series in (log.channels["accel_z"], log.controls["elevator"]):
        assert len(series) == 720
        assert log.epoch_s + series.times_s[[0, -1]] - SORTIE.start_s == pytest.approx([0, 389.75], abs=0.1)


def test_other_vehicles_and_a_gimbal_stay_out_of_the_channels(tmp_path):
    gimbal = mavlink_stream("ATTITUDE", 1e6 * (SORTIE.start_s + np.arange(0, 90, 0.01)), (1, 154), roll=3.0)
    other = telemetry(replace(SORTIE, cruise_m_s=30), imu_hz=2, system=2)
    path = write_streams(tmp_path / "a.tlog", [*telemetry(SORTIE), *other, gimbal])
    recording, messages = told(path)
    assert np.nanmax(recording.channels["airspeed"]) < 18
    assert np.nanmax(recording.channels["roll"]) < 1
    assert any("left out 2" in message for message in messages)
    assert [log.system for log in read_logs(path)] == [1, 2]
