"""A worker, as a process or a Ray actor. It never calls the head: the head keeps asking it for news."""

import gc
import logging
import os
import queue
import socket
import time
import traceback
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from twin.alarms.alarm import Alarm, Change
from twin.errors import InputError
from twin.service.desks.front_desk import AwayError
from twin.service.desks.status import Health
from twin.service.shard import Shard
from twin.service.sharding.layout import holding
from twin.service.sharding.plan import Job
from twin.service.threads import Threads

NEWS_S = 0.25
"""The longest that the head waits for news when nothing happens."""

Event = tuple[Alarm, Change] | tuple[int, str]
"""A change of an alarm, or a line of the log with its level."""


@dataclass(frozen=True)
class News:
    place: str
    events: list[Event]
    health: Health | None
    """None until it is at work."""
    ended: bool
    failure: Exception | None


class _Forwarder(logging.Handler):
    def __init__(self, events: queue.SimpleQueue[Event]) -> None:
        super().__init__()
        self._events = events

    def emit(self, record: logging.LogRecord) -> None:
        # The head announces the subscription, once all workers have theirs.
        if record.levelno > logging.INFO or record.module != "listener":
            self._events.put((record.levelno, record.getMessage()))


class Worker:
    def __init__(self, job: Job, cluster: str | None = None, node: str | None = None) -> None:
        gc.set_threshold(job.young_objects)
        self._events = queue.SimpleQueue[Event]()
        log = logging.getLogger("twin")
        log.handlers, log.propagate = [_Forwarder(self._events)], False
        log.setLevel(logging.INFO)
        self._shard: Shard | None = None
        self._threads, self._asked_s = Threads(), time.monotonic()
        self._threads.start("lease", self._keep_lease, job.lease_s)
        self._main = self._threads.start("worker", self._work, job, cluster, node)

    def stop(self) -> None:
        self._threads.ending.set()

    def news(self, stopping: bool) -> News:
        self._asked_s = time.monotonic()
        if stopping:
            self.stop()
        events = []
        with suppress(queue.Empty):
            events.append(self._events.get(timeout=NEWS_S / 10 if stopping else NEWS_S))
        ended = not self._main.is_alive() or (stopping and not self._shard)
        events += [self._events.get() for _ in range(self._events.qsize())]
        place = f"process {os.getpid()} on {socket.gethostname()}"
        health = self._shard.health() if self._shard else None
        return News(place, events, health, ended, _portable(self._threads.failure))

    def ask(self, question: str, *arguments: object) -> tuple[Any, Exception | None]:
        """What the desk's method of that name returns, or raises. A draining worker is told to `leave`."""
        if not self._shard or self._threads.ending.is_set():
            return None, AwayError("a worker is starting or stopping; try again soon")
        try:
            asked = self._shard if question == "leave" else self._shard.desks[0]
            return getattr(asked, question)(*arguments), None
        except Exception as error:
            return None, error if isinstance(error, KeyError) else _portable(error)

    def _work(self, job: Job, cluster: str | None, node: str | None) -> None:
        with holding(job.config.store.path, cluster, node), ExitStack() as stack:
            shard = Shard(job.config, stack, self._tell, None, job.routes, job.draining)
            (shard.drain if job.draining else shard.start)(self._threads)
            self._shard = shard
            self._threads.ending.wait()

    def _tell(self, alarm: Alarm, change: Change) -> None:
        self._events.put((alarm, change))

    def _keep_lease(self, lease_s: float) -> None:
        """Its successor waits for the folder's lock, so one that is cut off must make way."""
        while time.monotonic() - self._asked_s < lease_s:
            time.sleep(NEWS_S)
        os._exit(1)


def _portable(error: BaseException | None) -> Exception | None:
    if error is None or isinstance(error, InputError | OSError):
        return error
    return RuntimeError("in a worker:\n" + "".join(traceback.format_exception(error)).rstrip())
