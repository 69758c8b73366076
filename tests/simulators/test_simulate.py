import queue
import socket
import time

import numpy as np
import pytest

from simulators.rod import RodRun
from tests.support import run_twin
from twin.demo.broker import embedded_broker
from twin.readers import read
from twin.wire import decode, encode_json
from twin.wire.mqtt import Broker
from twin.wire.publishing import publish

TOPIC = "rig/7"


@pytest.fixture
def listener():
    """A broker's URL, and the queue of what arrives on the topic."""
    arrived = queue.Queue()
    with embedded_broker() as url:
        client = Broker.at(url).connect()
        client.on_subscribe = lambda *_: arrived.put("subscribed")
        client.on_message = lambda _client, _data, message: arrived.put(message.payload)
        client.subscribe(TOPIC, qos=1)
        assert arrived.get(timeout=30) == "subscribed"
        yield url, arrived
        client.disconnect()
        client.loop_stop()


def test_a_file_holds_exactly_the_run_that_the_options_name(tmp_path):
    options = "--seconds 40 --damage 10 --onset 3 --noise 0.2 --seed 5 --unmeasured-load"
    run_twin("simulate", "rod", "--out", tmp_path / "a.csv", "--structure", tmp_path / "s", *options.split())
    expected = RodRun(seed=5, damage=10, onset_s=3, noise=0.2, unmeasured_load=True).record(40)
    recording = read(tmp_path / "a.csv")
    assert recording.rate_hz == 2048
    np.testing.assert_equal(dict(recording.channels), dict(expected.channels))
    assert (tmp_path / "s/structure.toml").is_file()


@pytest.mark.parametrize(("payload", "kind"), [("json", np.float64), ("binary", np.float32)])
def test_every_sample_is_published_in_order_and_stamped(listener, payload, kind):
    url, arrived = listener
    options = f"--topic {TOPIC} --payload {payload} --seconds 30 --speed 0 --seed 5"
    run_twin("simulate", "rod", "--mqtt", url, *options.split())
    frames = [decode(arrived.get(timeout=30)) for _ in range(240)]
    assert [frame.index for frame in frames] == list(range(0, 30 * 2048, 256))
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx(0.125, abs=1e-5)
    sent = np.concatenate([frame.channels["v22"] for frame in frames])
    assert np.array_equal(sent, RodRun(seed=5).record(30).channels["v22"].astype(kind))


def test_samples_are_not_sent_before_their_time(listener):
    frames = list(RodRun().frames(2, 256))
    start_s = time.monotonic()
    publish(frames, 2048, Broker.at(listener[0]), TOPIC, encode_json, speed=4)
    assert time.monotonic() - start_s >= 0.5


def test_an_absent_broker_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"mqtt://127.0.0.1:{unused.getsockname()[1]}"
        assert f"cannot connect to {url}" in run_twin("simulate", "rod", "--mqtt", url, status=1).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--out FILE"),
        ("--out a.csv --seconds 0", "--seconds"),
        ("--out a.csv --seconds inf", "endless"),
        ("--out a.csv --noise nan", "--noise"),
        ("--out a.csv --damage -1", "--damage"),
    ],
)
def test_bad_options_are_named(tmp_path, options, cause):
    assert cause in run_twin("simulate", "rod", *options.split(), status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())
