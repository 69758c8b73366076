"""The parts around a monitor: a real Mosquitto, an HTTP receiver, a publisher and `twin run` itself."""

import getpass
import http.server
import json
import signal
import socket
import subprocess
import threading
import time
from collections import namedtuple
from contextlib import contextmanager, suppress
from dataclasses import replace

import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from simulators.rod import RodRun
from tests.support import TWIN, free_port, wait_until
from twin.signals import Recording
from twin.wire import encode_binary
from twin.wire.mqtt import Broker

RATE_HZ = 2048
START_S = 1_900_000_000.0
"""Years ahead of the wall clock, as a publisher that outruns real time soon is."""
TOPIC = "twin/rod-1/telemetry"

Request = namedtuple("Request", "path headers body at_s")


def stamped(frames, start_s=START_S):
    return [replace(frame, time_s=start_s + frame.index / RATE_HZ) for frame in frames]


def rod_frames(*stretches, seed=1, samples=512):
    """Stretches of (seconds, damage level). Each is a run of its own, so a gap of 1 s lies between them."""
    frames, index = [], 0
    for number, (seconds, damage) in enumerate(stretches):
        recording = RodRun(seed=seed + number, damage=damage).record(seconds)
        frames += recording.frames(samples, index)
        index += len(recording) + RATE_HZ
    return stamped(frames)


def repeated(frames, times):
    """The same frames over and over, with a gap of 1 s where they join."""
    period = frames[-1].index + len(frames[-1]) + RATE_HZ
    for turn in range(times):
        yield from stamped(replace(frame, index=frame.index + turn * period) for frame in frames)


def as_recording(frames):
    """What a file of these frames would hold: NaN where there is none."""
    length = max(frame.index + len(frame) for frame in frames)
    channels = {name: np.full(length, np.nan) for name in frames[0].channels}
    for frame in frames:
        for name, values in frame.channels.items():
            channels[name][frame.index : frame.index + len(frame)] = values
    return Recording(channels, RATE_HZ)


def write_config(folder, model, url="mqtt://127.0.0.1:1", mqtt="", web="port = 0", rest=""):
    path = folder / "twin.toml"
    path.write_text(
        f'[mqtt]\nurl = "{url}"\n{mqtt}\n[web]\n{web}\n'
        f'[[assets]]\nname = "rod-1"\nmodel = "{model}"\ntopic = "{TOPIC}"\n{rest}\n'
    )
    return path


class Mosquitto:
    """With Mosquitto's defaults: a window of 20 messages, a queue of 1,000, nothing kept on disk."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port, self._file = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._file.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\nset_tcp_nodelay true\n{settings}\n"
        )

    def start(self):
        self._process = subprocess.Popen(["mosquitto", "-c", self._file], stderr=subprocess.DEVNULL)
        self.pid = self._process.pid
        wait_until(self._listens)
        return self

    def stop(self, *_):
        self._process.terminate()
        self._process.wait()

    __enter__, __exit__ = start, stop

    def _listens(self):
        assert self._process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def connected(url, **credentials):
    client = Broker.at(url, **credentials).connect()
    try:
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def publish(url, messages, topic=TOPIC, **credentials):
    """Frames or payloads, as fast as the broker takes them."""
    with connected(url, **credentials) as client:
        payloads = [each if isinstance(each, bytes) else encode_binary(each) for each in messages]
        for sent in [client.publish(topic, payload, qos=1) for payload in payloads]:
            sent.wait_for_publish(60)


class Receiver:
    """Answers each POST with `status`, and keeps those that it accepted."""

    def __init__(self, status=204):
        self.status, self.requests, self.refused = status, [], []
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                length, status = int(self.headers["Content-Length"]), receiver.status
                if len(body := self.rfile.read(length)) == length:
                    request = Request(self.path, self.headers, body, time.monotonic())
                    (receiver.requests if status < 300 else receiver.refused).append(request)
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("Content-Length", "0")
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def notices(self):
        return [json.loads(request.body) for request in self.requests]

    def states(self, kind="damage"):
        return [notice["state"] for notice in self.notices if notice["kind"] == kind]


class Process:
    """`twin run`, with its output in files beside the configuration."""

    def __init__(self, config, **options):
        self._files = config.with_name("stdout.txt"), config.with_name("stderr.txt")
        self._client = httpx.Client(trust_env=False, timeout=60)
        with self._files[0].open("w") as out, self._files[1].open("w") as errors:
            self.popen = subprocess.Popen([TWIN, "run", config], stdout=out, stderr=errors, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.kill()
        self.popen.wait()
        self._client.close()

    @property
    def output(self):
        return self._files[0].read_text()

    @property
    def errors(self):
        return self._files[1].read_text()

    def wait_for(self, condition, timeout_s=120):
        def met():
            assert self.popen.poll() is None, self.errors
            return condition()

        return wait_until(met, timeout_s)

    def ready(self):
        self.wait_for(lambda: "subscribed" in self.errors and "dashboard: " in self.errors)
        self.url = self.errors.split("dashboard: ")[1].split()[0]
        return self

    def get(self, path):
        return self._client.get(self.url + path).raise_for_status()

    def metric(self, name):
        text = self.get("/metrics").text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return sum(sample.value for sample in samples if sample.name == name)

    def terminate(self):
        self.popen.send_signal(signal.SIGTERM)
        return self.popen.wait(60)
