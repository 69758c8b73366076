"""A running monitor with its dashboard, and a browser to look at it."""

import shutil
import time
from contextlib import contextmanager
from dataclasses import replace

from playwright.sync_api import sync_playwright

from tests.support import wait_until
from twin.demo.broker import embedded_broker
from twin.service.config import Config
from twin.service.running import Service
from twin.web import create_app
from twin.wire import encode_binary
from twin.wire.mqtt import Broker


class Plant:
    def __init__(self, service, client, topics):
        self.url, self.desk = service.dashboard_url, service.desk
        self._client, self._topics = client, topics
        self._origin_s = int(time.time()) - 60

    def publish(self, name, run, seconds):
        """Send the next `seconds` of a rod run, and wait until they are judged."""
        self.send(name, run.frames(seconds), run.rod.rate_hz)

    def send(self, name, frames, rate_hz):
        for frame in frames:
            stamped = replace(frame, time_s=self._origin_s + frame.index / rate_hz)
            self._client.publish(self._topics[name], encode_binary(stamped), qos=1).wait_for_publish()
        wait_until(lambda: self.desk.asset(name).samples >= frame.index + len(frame))


@contextmanager
def running_plant(folder, model_path, names, **web):
    topics = {name: f"rigs/{number}" for number, name in enumerate(names)}
    with embedded_broker() as url:
        settings = {
            "mqtt": {"url": url, "protocol": "3.1.1"},
            "store": {"path": str(folder)},
            "web": {"port": 0, **web},
            "alarms": {"no_data_s": 3600},
            "assets": [{"name": name, "model": str(model_path), "topic": topics[name]} for name in names],
        }
        with Service(Config.model_validate(settings), create_app) as service:
            assert service.wait_subscribed(60)
            client = Broker.at(url).connect()
            try:
                yield Plant(service, client, topics)
            finally:
                client.disconnect()
                client.loop_stop()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
