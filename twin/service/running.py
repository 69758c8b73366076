"""A running monitor: its store, its connections and their threads."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, Timeout

from twin.alarms.alarm import Alarm, Change
from twin.alarms.journal import Journal
from twin.alarms.outbox import Outbox
from twin.errors import InputError
from twin.outputs.courier import Courier
from twin.outputs.mqtt import MqttOutput
from twin.outputs.timed import TimedReport
from twin.service.beacons import send_heartbeats, show_statuses
from twin.service.clock import Clock
from twin.service.config import Config, about
from twin.service.desk import Desk
from twin.service.engine import Engine
from twin.service.listener import Listener
from twin.service.pump import Pump
from twin.service.subscribers import DATABASE, build_database, build_heartbeat, build_subscribers
from twin.service.web_server import WebServer
from twin.service.workers import Workers, join_within

FLUSH_S = 5.0
_DATABASE_BATCH_BYTES = 1_000_000
_PREDECESSOR_EXIT_S = 1.0

_log = logging.getLogger(__name__)


class Service:
    """Entering it starts the monitor. Leaving it finishes, flushes, and raises what a worker died of."""

    desk: Desk

    def __init__(
        self,
        config: Config,
        create_app: Callable[..., Any] | None = None,
        on_report: Callable[[str, TimedReport], None] | None = None,
        on_change: Callable[[Alarm, Change], None] | None = None,
    ) -> None:
        """`create_app(desk, host=, token=)` gives the dashboard. The callbacks run on the engine's thread."""
        self._config, self._create_app = config, create_app if config.web.enabled else None
        self._on_report, self._on_change = on_report, on_change
        self._workers = Workers()
        self.dashboard_url: str | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            self.stop()
            self._pump.join()
            self._flushing.set()
            if self._web:
                self._web.stop()
            for courier in self._couriers:
                courier.wake()
            join_within(FLUSH_S, self._threads)
            failure = self._workers.failure
        if failure:
            raise failure

    def stop(self) -> None:
        self._workers.ending.set()

    def wait(self, timeout_s: float | None = None) -> bool:
        """True once it was told to stop, or a worker has died."""
        return self._workers.ending.wait(timeout_s)

    def wait_subscribed(self, timeout_s: float | None = None) -> bool:
        return not self._listener or self._listener.subscribed.wait(timeout_s)

    def _start(self, stack: ExitStack) -> None:
        """All that can be refused comes before the first thread."""
        config, start = self._config, self._workers.start
        with about("mqtt"):
            broker = config.mqtt.broker() if config.mqtt else None
        subscribers = build_subscribers(config, monitoring=True)
        database, heartbeat = build_database(config), build_heartbeat(config)
        journal = stack.enter_context(closing(Journal(config.store.path)))
        stack.callback(_lock(config.store.path).release)
        self._web = web = None
        if self._create_app:
            with about("web"):
                self._web = web = stack.enter_context(closing(WebServer(config.web)))

        engine = Engine(config, journal, subscribers, Clock())
        engine.on_report += filter(None, [self._on_report])
        engine.on_change += filter(None, [self._on_change])
        outbox = Outbox(journal)
        self._couriers = [Courier(subscriber.name, subscriber.sink, outbox) for subscriber in subscribers]
        if database and config.influxdb:
            stack.callback(database.close)
            linger_s = config.influxdb.flush_s
            self._couriers.append(Courier(DATABASE, database, outbox, _DATABASE_BATCH_BYTES, linger_s))
        for name in outbox.depths().keys() - {courier.name for courier in self._couriers}:
            _log.warning("the outbox holds messages for %s, which is no longer configured", name)
        self._listener: Listener | None = None
        if config.mqtt and broker and (filters := engine.routes.filters):
            client_id = config.mqtt.client_id or journal.value("SELECT client_id FROM identity")
            named = {topic for asset in config.assets for topic in asset.topic}
            needed = {each: each in named for each in filters}
            former = engine.routes.former_filters(journal)
            self._listener = Listener(broker, client_id, config.mqtt.protocol, needed, former)
        folders = None
        if any(asset.folder for asset in config.assets):
            from twin.service.folders import Folders  # The readers are slow to import.

            folders = Folders(engine.assets, journal)
        pump = Pump(engine, self._listener, folders.take if folders else bool, self._couriers)
        own_journal = stack.enter_context(closing(Journal(config.store.path)))
        self.desk = Desk(engine, own_journal, self._couriers, pump.health)

        ending, self._flushing = self._workers.ending, threading.Event()
        self._threads = []
        if web and self._create_app:
            web.load(self._create_app(self.desk, host=web.host, token=web.token))
            self.dashboard_url = web.url
            self._threads.append(start("dashboard", web.serve))
        self._threads += [start(courier.name, courier.run, self._flushing) for courier in self._couriers]
        for subscriber in subscribers:
            if isinstance(output := subscriber.sink, MqttOutput):
                stack.callback(output.close)
                self._threads.append(
                    start("status", show_statuses, output, subscriber.follows, self.desk, ending)
                )
        if heartbeat and config.heartbeat:
            start("heartbeat", send_heartbeats, heartbeat, config.heartbeat.every_s, self.desk, ending)
        if self._listener:
            start("broker", self._listener.keep_connected, ending)
        if folders:
            start("folders", folders.watch, ending)
        self._pump = start("engine", pump.run, ending)


def _lock(store: Path) -> BaseFileLock:
    """The system frees it when the process ends, however that happens."""
    lock = FileLock(store / "monitor.lock", thread_local=False)
    try:
        lock.acquire(timeout=_PREDECESSOR_EXIT_S)
    except Timeout:
        raise InputError(f"the store {store} is in use: another monitor is already running on it") from None
    return lock
