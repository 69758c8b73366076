import json
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from simulators.rod import RodRun
from tests.service.rig import Mosquitto, Receiver, rod_frames, stamped, write_config
from tests.support import require
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.alarms.outbox import Outbox
from twin.service.clock import Clock
from twin.service.config import load_config
from twin.service.desks.status import LinkState
from twin.service.engine import Engine
from twin.service.link import Message
from twin.service.notices.subscribers import build_subscribers
from twin.service.running import Service
from twin.wire import encode_binary

GROSS = 100
"""A damage level that is critical at once: these tests are not about the detector's speed."""
HOOK = '[[subscriptions]]\nname = "hook"\nurl = "http://127.0.0.1:1/never-called"\n'


@pytest.fixture(scope="session")
def healthy():
    return rod_frames((12, 0))


@pytest.fixture(scope="session")
def damaged():
    """Healthy for 4 s (16 frames), then damaged for 16 s."""
    return stamped(RodRun(seed=2, damage=GROSS, onset_s=4).frames(20, 512))


@pytest.fixture(scope="session")
def story():
    """Damage, a repair that lasts long enough to clear the alarm, and damage again (the last 16 frames)."""
    return rod_frames((4, GROSS), (90, 0), (4, GROSS), seed=3)


class Timeline:
    """An engine on a clock that the test moves. Notices are read from the outbox."""

    def __init__(self, config_path):
        self.config_path, self.now_s, self.journal = config_path, 1_800_000_000.0, None
        self._heard, self.reports = {}, []
        self.restart()

    def restart(self):
        """With no goodbye, like a crash between two transactions."""
        if self.journal:
            self.journal.close()
        self.config, clock = load_config(self.config_path), Clock(lambda: self.now_s, lambda: self.now_s)
        self.journal = Journal(self.config.store.path)
        self.book = AlarmBook(self.journal, clock.wall)
        self.engine = Engine(self.config, self.journal, build_subscribers(self.config, False), clock)
        self.engine.on_report.append(lambda _, timed: self.reports.append(timed.report))

    def take(self, messages, asset="rod-1"):
        (topic,) = self.engine.assets[asset].settings.topic
        self.engine.take(
            Message(topic, each if isinstance(each, bytes) else encode_binary(each)) for each in messages
        )

    def feed(self, messages, asset="rod-1"):
        """Send them, and give up on any that are missing."""
        self.take(messages, asset)
        self.wait(0)
        self.wait(self.config.mqtt.reorder_s)

    def wait(self, seconds):
        self.now_s += seconds
        self.engine.tick(LinkState(since_s=0.0))
        while self.engine.judge():
            self.engine.write_telemetry()
        self.engine.write_telemetry()

    def notices(self, subscriber="hook"):
        outbox, heard = Outbox(self.journal), self._heard.setdefault(subscriber, [])
        while oldest := outbox.oldest(subscriber):
            heard.append(json.loads(oldest[1]))
            outbox.remove_through(subscriber, oldest[0])
        return heard

    def states(self, kind="damage", subscriber="hook"):
        return [notice["state"] for notice in self.notices(subscriber) if notice["kind"] == kind]

    def alarms(self, kind="damage"):
        return [alarm for alarm in reversed(self.book.alarms()) if alarm.kind == kind]

    def status(self, asset="rod-1"):
        return self.engine.assets[asset].status(self.book.alarms(asset, open_only=True))


@pytest.fixture
def make_timeline(tmp_path, rod_model_path):
    with ExitStack() as stack:

        def make(rest="", model=rod_model_path):
            timeline = Timeline(write_config(tmp_path, model, rest=HOOK + rest))
            stack.callback(lambda: timeline.journal.close())
            return timeline

        yield make


@pytest.fixture
def timeline(make_timeline):
    return make_timeline()


@pytest.fixture
def needs_mosquitto():
    require(shutil.which("mosquitto"), "mosquitto is not on PATH")


@pytest.fixture
def broker(tmp_path, needs_mosquitto):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def serve(tmp_path, rod_model_path):
    """A subscribed service within the test's process."""

    @contextmanager
    def running(url, **settings):
        with Service(load_config(write_config(tmp_path, rod_model_path, url, **settings))) as service:
            assert service.wait_subscribed(60)
            yield service

    return running
