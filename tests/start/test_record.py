import json
import signal
import struct
import subprocess
import threading

import numpy as np
import pytest

from tests.service.rig import connected, publish
from tests.start.conftest import RATE_HZ, vibration
from tests.support import TWIN
from twin import readers
from twin.errors import InputError
from twin.signals import Frame
from twin.start import baseline_file
from twin.start.recorder import record
from twin.start.stream import stream_of

pytestmark = pytest.mark.filterwarnings("ignore::twin.errors.DataWarning")
START_S, VALUES = 1_800_000_000, vibration(8, 1).astype(np.float32)


def frame(number, start_s=START_S):
    return Frame(64 * number, {"accel": VALUES[64 * number :][:64]}, start_s + 64 * number / RATE_HZ)


def cp_sens(channel, first, values):
    return f"cpsens/rig/m1/{channel}/acc/raw/data", struct.pack(
        "<HHQQQ", 28, 2, 0, 0, first
    ) + values.tobytes()


METADATA = json.dumps({"Data": {"Type": "float", "Unit": "m/s^2"}, "Analysis chain": [{"Sampling": RATE_HZ}]})


def send(url, messages):
    with connected(url) as client:
        for sent in [client.publish(topic, payload, qos=1) for topic, payload in messages]:
            sent.wait_for_publish(60)


def recorded(stream, out, publishing, seconds=None):
    """Publishes once the recorder listens, and stops it as soon as the broker has everything."""
    done = threading.Event()
    lines = record(stream, out, seconds, done.is_set, lambda _: (publishing(), seconds or done.set()))
    return "\n".join(lines)


@pytest.mark.parametrize("name", ["healthy.parquet", "healthy.csv"])
def test_repeats_disorder_gaps_and_rubbish(broker, tmp_path, name):
    messages = [*map(frame, (0, 1, 1, 3, 2, 4, 6, 7)), b"{"]
    stream = stream_of(broker.url, ["rig"], None, None, None)
    told = recorded(stream, tmp_path / name, lambda: publish(broker.url, messages, "rig"))
    recording, expected = readers.read(tmp_path / name), VALUES[:512].copy()
    expected[320:384] = np.nan
    np.testing.assert_array_equal(recording.channels["accel"], expected)
    assert (recording.rate_hz, recording.start_s) == (RATE_HZ, START_S)
    assert "gaps: 1, samples missing in them: 64, unusable messages: 1" in told
    assert "1 were repeats" in told
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_channels_on_several_topics_keep_their_units_for_an_asset_without_a_model(broker, tmp_path):
    (config := tmp_path / "twin.toml").write_text(
        f'[mqtt]\nurl = "{broker.url}"\n'
        '[[assets]]\nname = "rig"\nmodel = "later.twin"\ntopic = "cpsens/rig/m1/+/acc/raw/data"\n'
    )
    messages = [cp_sens(n, first, n * VALUES[first:][:32]) for first in range(0, 512, 32) for n in (1, 2)]
    messages.insert(3, ("cpsens/rig/m1/1/acc/raw/metadata", METADATA))
    stream = stream_of(str(config), [], None, None, None)
    told = recorded(stream, tmp_path / "out.parquet", lambda: send(broker.url, messages), seconds=4)
    recording = readers.read(tmp_path / "out.parquet")
    np.testing.assert_array_equal(list(recording.channels.values()), [VALUES[:512], 2 * VALUES[:512]])
    assert (recording.rate_hz, list(recording.units.values())) == (RATE_HZ, ["m/s^2"] * 2)
    assert "later.twin" in told


def test_numbers_without_times_get_no_guessed_rate(broker, tmp_path):
    stream = stream_of(broker.url, ["rig/z"], None, None, None)
    messages = [("rig/z", str(value)) for value in range(100, 0, -1)]
    told = recorded(stream, tmp_path / "out.csv", lambda: send(broker.url, messages))
    recording = readers.read(tmp_path / "out.csv")
    np.testing.assert_array_equal(*recording.channels.values(), range(100, 0, -1))
    assert recording.rate_hz is None and "--rate HZ" in told


def test_a_restart_keeps_its_pause_and_a_long_one_begins_a_file(tmp_path):
    with (tmp_path / "spool").open("w+b") as file:
        spool = baseline_file.Spool(file)
        for start_s in (START_S, START_S + 10, START_S + 1e6):
            for number in range(4):
                spool.add(frame(number, start_s), start_s)
        (tmp_path / "out-2.csv").write_text("mine")
        saved = baseline_file.save(spool, tmp_path / "out.csv", RATE_HZ, {}, lambda *_: None)
    first, second = map(readers.read, saved.files)
    np.testing.assert_array_equal(first.channels["accel"][10 * RATE_HZ :], VALUES[:256])
    assert (second.start_s, len(second), saved.restarts) == (START_S + 1e6, 256, 2)
    assert (tmp_path / "out-2.csv").read_text() == "mine"


def test_nothing_is_overwritten_and_silence_writes_nothing(broker, tmp_path):
    stream = stream_of(broker.url, ["rig"], None, None, None)
    with pytest.raises(InputError, match="no message came"):
        recorded(stream, out := tmp_path / "out.csv", lambda: None)
    assert not list(tmp_path.iterdir())
    out.write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        recorded(stream, out, lambda: None)


def test_sigterm_keeps_all_that_the_broker_had(broker, tmp_path):
    command = [TWIN, "record", broker.url, "--topic", "rig", "--out", tmp_path / "out.parquet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Listening" in process.stderr.readline()
            publish(broker.url, map(frame, range(16)), "rig")
        finally:
            process.send_signal(signal.SIGTERM)
        assert "No loss was seen" in process.stdout.read()
    assert process.returncode == 0
    np.testing.assert_array_equal(readers.read(tmp_path / "out.parquet").channels["accel"], VALUES)


def test_a_pause_does_not_change_the_rate(broker, tmp_path):
    messages = [frame(number, START_S + 7 * (number >= 8)) for number in range(16)]
    stream = stream_of(broker.url, ["rig"], None, None, None)
    recorded(stream, tmp_path / "out.parquet", lambda: publish(broker.url, messages, "rig"))
    recording = readers.read(tmp_path / "out.parquet")
    assert (recording.rate_hz, len(recording)) == (RATE_HZ, 15 * RATE_HZ)


def test_a_fleets_asset_is_found_before_any_monitor_has_heard_it(tmp_path):
    (config := tmp_path / "twin.toml").write_text(
        '[mqtt]\nurl = "mqtt://127.0.0.1:1"\n[[assets]]\nname = "pump-{1}"\nmodel = "m"\ntopic = "plant/+/x"'
    )
    assert stream_of(str(config), [], "pump-7", None, None).settings.topics == ("plant/7/x",)


@pytest.mark.parametrize("how", ["own topic", "same topic", "in the message", "rows"])
def test_a_slow_channel_is_told_by_its_pace_and_stands_from_value_to_value(broker, tmp_path, how):
    messages = []
    for number in range(8):
        fast, slow = frame(number), {"temperature": number} if number % 4 == 0 else {}
        own = {
            "index": fast.index,
            "time": fast.time_s,
            "channels": {"accel": fast.channels["accel"].tolist()},
        }
        if how == "in the message":
            own["channels"] |= slow
        elif slow:
            messages.append(
                ("rig/vib" if how == "same topic" else "rig/air", json.dumps(slow | {"t": fast.time_s}))
            )
        rows = [("rig/vib", json.dumps({"accel": value})) for value in own["channels"]["accel"]]
        messages += rows if how == "rows" else [("rig/vib", json.dumps(own))]
    stream = stream_of(broker.url, ["rig/vib" if how == "same topic" else "rig/#"], None, RATE_HZ, None)
    told = recorded(stream, tmp_path / "healthy.csv", lambda: send(broker.url, messages))
    assert "No loss was seen" in told and "--conditions temperature" in told
    channels = readers.read(tmp_path / "healthy.csv").channels
    np.testing.assert_allclose(channels["accel"], VALUES[:512])
    np.testing.assert_array_equal(channels["temperature"], np.repeat([0, 4], 256))
