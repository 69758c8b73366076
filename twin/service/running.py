"""A running monitor: its store, its dashboard, and the engine or the workers that do the judging."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, Self

from twin.alarms.alarm import Alarm, Change
from twin.alarms.journal import Journal
from twin.compute.devices import choose
from twin.errors import InputError
from twin.outputs.timed import TimedReport
from twin.service.config import Config, about
from twin.service.desks.front_desk import FrontDesk
from twin.service.notices.beacons import send_heartbeats
from twin.service.notices.subscribers import build_heartbeat
from twin.service.shard import Shard
from twin.service.sharding.head import start_crew
from twin.service.sharding.layout import locked
from twin.service.threads import Threads
from twin.service.web_server import WebServer

_PREDECESSOR_EXIT_S = 1.0
_LAST_REQUESTS_S = 2.0


class Service:
    """Entering it starts the monitor. Leaving it finishes, flushes, and raises what a thread died of."""

    desk: FrontDesk

    def __init__(
        self,
        config: Config,
        create_app: Callable[..., Any] | None = None,
        on_report: Callable[[str, TimedReport], None] | None = None,
        on_change: Callable[[Alarm, Change], None] | None = None,
        interrupted: Callable[[], bool] = bool,
    ) -> None:
        """`create_app(desk, host=, token=)` gives the dashboard. Workers send no reports to `on_report`.

        Once `interrupted` is true, a start that is waiting for workers ends in an InterruptedError.
        """
        self._config, self._create_app = config, create_app if config.web.enabled else None
        self._on_report, self._on_change, self._interrupted = on_report, on_change, interrupted
        self._threads = Threads()
        self.dashboard_url: str | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._stack.close()
        if failure := self._threads.failure:
            raise failure

    def stop(self) -> None:
        self._threads.ending.set()

    def wait(self, timeout_s: float | None = None) -> bool:
        """True once it was told to stop, or a thread has died."""
        return self._threads.ending.wait(timeout_s)

    def wait_subscribed(self, timeout_s: float) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not (subscribed := self.desk.health().broker_connected) and time.monotonic() < deadline_s:
            time.sleep(0.01)
        return subscribed

    def _start(self, stack: ExitStack) -> None:
        config, threads = self._config, self._threads
        heartbeat, web = build_heartbeat(config), None
        if not config.ray:  # Before the store is touched. On a cluster, only the nodes need a GPU.
            choose(config.device)
        Journal(config.store.path).close()
        in_use = InputError(
            f"the store {config.store.path} is in use: another monitor is already running on it"
        )
        stack.enter_context(locked(config.store.path / "monitor.lock", _PREDECESSOR_EXIT_S, in_use))
        if self._create_app:
            with about("web"):
                web = stack.enter_context(closing(WebServer(config.web)))
        stack.callback(threads.ending.set)
        crew = start_crew(config, stack, threads, self._on_change, self._interrupted)
        judges = crew or (shard := Shard(config, stack, self._on_change, self._on_report))
        self.desk = FrontDesk(judges.desks, judges.health)
        if web and self._create_app:
            web.load(self._create_app(self.desk, host=web.host, token=web.token))
            self.dashboard_url = web.url
            stack.callback(threads.start("dashboard", web.serve).join, _LAST_REQUESTS_S)
            stack.callback(web.stop)
        if not crew:
            shard.start(threads)
        if heartbeat and config.heartbeat:
            every_s = config.heartbeat.every_s
            threads.start("heartbeat", send_heartbeats, heartbeat, every_s, judges.health, threads.ending)
