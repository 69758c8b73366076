"""An engine at work on one store folder, with its connections and their threads."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing

from twin.alarms.alarm import Alarm, Change
from twin.alarms.journal import Journal
from twin.alarms.outbox import Outbox
from twin.outputs.courier import Courier
from twin.outputs.mqtt import MqttOutput
from twin.outputs.timed import TimedReport
from twin.service.clock import Clock
from twin.service.config import Config, about
from twin.service.desks.desk import Desk
from twin.service.engine import Engine
from twin.service.listener import Listener
from twin.service.notices.beacons import show_statuses
from twin.service.notices.subscribers import DATABASE, build_database, build_subscribers
from twin.service.pump import Pump
from twin.service.routing import Routes
from twin.service.threads import Threads, join_within

FLUSH_S = 5.0
_DATABASE_BATCH_BYTES = 1_000_000

_log = logging.getLogger(__name__)


def listener_for(config: Config, stored_id: str, wanted: list[str], unwanted: list[str]) -> Listener:
    assert config.mqtt
    with about("mqtt"):
        broker = config.mqtt.broker()
    named = {topic for asset in config.assets for topic in asset.topic}
    needed = {each: each in named for each in wanted}
    return Listener(broker, config.mqtt.client_id or stored_id, config.mqtt.protocol, needed, unwanted)


class Shard:
    """All that can be refused comes before the first thread. Closing `stack` finishes and flushes."""

    def __init__(
        self,
        config: Config,
        stack: ExitStack,
        on_change: Callable[[Alarm, Change], None] | None,
        on_report: Callable[[str, TimedReport], None] | None = None,
        routes: Routes | None = None,
        draining: bool = False,
    ) -> None:
        """`routes` are a worker's part of the assets."""
        self._stack, self._leaving = stack, threading.Event()
        self._subscribers = subscribers = build_subscribers(config, monitoring=routes is None)
        database = build_database(config)
        journal = stack.enter_context(closing(Journal(config.store.path)))
        engine = Engine(config, journal, subscribers, Clock(), routes)
        engine.on_report += filter(None, [on_report])
        engine.on_change += filter(None, [on_change])
        outbox = Outbox(journal)
        self._couriers = [Courier(subscriber.name, subscriber.sink, outbox) for subscriber in subscribers]
        if database and config.influxdb:
            stack.callback(database.close)
            linger_s = config.influxdb.flush_s
            self._couriers.append(Courier(DATABASE, database, outbox, _DATABASE_BATCH_BYTES, linger_s))
        for name in outbox.depths().keys() - {courier.name for courier in self._couriers}:
            _log.warning("the outbox holds messages for %s, which is no longer configured", name)
        self._listener: Listener | None = None
        if (filters := engine.routes.filters) or draining:
            client_id = journal.value("SELECT client_id FROM identity")
            former = engine.routes.former_filters(journal)
            self._every_filter = filters + former
            self._listener = listener_for(config, client_id, *([], []) if draining else (filters, former))
        self._folders = None
        if any(asset.folder for asset in config.assets):
            from twin.service.following.folders import Folders  # The readers are slow to import.

            self._folders = Folders(engine.assets, journal)
        self._pump = Pump(
            engine, self._listener, self._folders.take if self._folders else bool, self._couriers
        )
        own_journal = stack.enter_context(closing(Journal(config.store.path)))
        self.desks = [Desk(engine, own_journal, self._couriers, plots=config.web.enabled)]
        self.health = self._pump.health

    def drain(self, threads: Threads) -> None:
        """Only store what the session brings. After `leave`, end once it is empty."""
        assert self._listener

        def store_all() -> None:
            self._pump.drain(threads.ending, self._leaving, self._every_filter)
            threads.ending.set()

        threads.start("broker", self._listener.keep_connected, threads.ending)
        self._stack.callback(threads.start("engine", store_all).join)

    def leave(self) -> None:
        self._leaving.set()

    def start(self, threads: Threads) -> None:
        start, ending, flushing = threads.start, threads.ending, threading.Event()
        senders = [start(courier.name, courier.run, flushing) for courier in self._couriers]
        for subscriber in self._subscribers:
            if isinstance(output := subscriber.sink, MqttOutput):
                self._stack.callback(output.close)
                assets = self.desks[0].assets
                senders.append(start("status", show_statuses, output, subscriber.follows, assets, ending))
        if self._listener:
            start("broker", self._listener.keep_connected, ending)
        if self._folders:
            start("folders", self._folders.watch, ending)
        pump = start("engine", self._pump.run, ending)

        @self._stack.callback
        def finish() -> None:
            ending.set()
            pump.join()
            flushing.set()
            for courier in self._couriers:
                courier.wake()
            join_within(FLUSH_S, senders)
