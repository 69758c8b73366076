"""The engine's thread: from the broker's socket through the engine, for as long as the monitor runs."""

import gc
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from twin.compute.heap import release_free_memory
from twin.outputs.courier import Courier
from twin.service.desks.status import Health, LinkState
from twin.service.engine import Engine
from twin.service.listener import Listener

TICK_S = 0.25
FINISH_S = 3.0
"""How long a stopping monitor goes on judging. What is left stays on disk for the next start."""
DRAINED_S = 2.0
_LEAVING_S = 0.002
"""Short, since the next session collects the same messages until this one has left."""
_STUCK_S = 60.0
_RELIEVING_S = 0.02
_OBJECTS_A_COLLECTION = 20_000
_RELEASE_MEMORY_EVERY_S = 20.0


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Else Python's collector walks through each batch several times, and now and then through all models."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


class Pump:
    def __init__(
        self,
        engine: Engine,
        listener: Listener | None,
        take_files: Callable[[], bool],
        couriers: Sequence[Courier],
    ) -> None:
        self._engine, self._listener, self._couriers = engine, listener, couriers
        self._take_files = take_files
        self._connections = 1
        self._ticked_s = self._released_s = time.monotonic()
        self._has_news = False
        engine.on_change.append(lambda *_: setattr(self, "_has_news", True))

    def run(self, ending: threading.Event) -> None:
        with _rare_collections(), ThreadPoolExecutor(2, "helper") as helpers:
            ended = threading.Event()
            helpers.submit(self._engine.relief.stand_by, self._relieve, ended)
            try:
                self._work(ending, helpers)
            finally:
                ended.set()
        if self._listener:
            self._listener.close()
        self._engine.finish()

    def drain(self, ending: threading.Event, leaving: threading.Event, filters: list[str]) -> None:
        """Only log what comes. Once `leaving` is set, give up those filters, and end when all is quiet."""
        if not (listener := self._listener):
            return
        while not (ending.is_set() or leaving.is_set()):
            self._take(listener, _LEAVING_S)
        if leaving.is_set():  # If it is only stopped, no other session collects yet.
            listener.leave(filters)
        heard_s = time.monotonic()
        while not ending.is_set():
            if self._take(listener, TICK_S) or listener.since_s is None:
                heard_s = time.monotonic()
            elif time.monotonic() - heard_s >= DRAINED_S:
                break
        listener.close()

    def health(self) -> Health:
        connected = not self._listener or self._listener.subscribed.is_set()
        stuck = time.monotonic() - self._ticked_s > _STUCK_S
        problems = {
            "the broker is out of reach": not connected,
            "the monitor has stopped judging": stuck,
            "judging has fallen behind, so samples wait on the disk": self._engine.backlog.is_late,
            "the backlog is full, so messages wait at the broker": self._engine.backlog.is_full,
            "a fleet is at its max_assets, so further assets are not monitored": self._engine.routes.full,
        } | {f"{courier.name} takes no deliveries": bool(courier.problem) for courier in self._couriers}
        return Health(connected and not stuck, connected, tuple(text for text in problems if problems[text]))

    def _work(self, ending: threading.Event, helpers: Executor) -> None:
        """An alarm's file may take a second to write, so a helper does that."""
        writing, busy = helpers.submit(self._engine.write_telemetry), True
        while not ending.is_set():
            busy = self._turn(0.0 if busy else TICK_S / 2)
            if not busy and self._ticked_s - self._released_s >= _RELEASE_MEMORY_EVERY_S:
                self._released_s = self._ticked_s
                release_free_memory()
            if self._has_news:
                self._has_news = False
                for courier in self._couriers:
                    courier.wake()
                if writing.done():
                    writing.result()
                    writing = helpers.submit(self._engine.write_telemetry)
        deadline_s = time.monotonic() + FINISH_S
        while self._turn(0.0) and time.monotonic() < deadline_s:
            pass
        writing.result()

    def _relieve(self) -> None:
        if self._listener and not self._engine.backlog.is_full:
            self._take(self._listener, _RELIEVING_S)
        else:
            time.sleep(_RELIEVING_S)

    def _turn(self, patience_s: float) -> bool:
        """True if there is more to do at once."""
        engine, listener = self._engine, self._listener
        logged = not engine.backlog.is_full and self._take_files()
        if not listener:
            time.sleep(0.0 if logged else patience_s)
        elif engine.backlog.is_full:
            listener.idle()
            time.sleep(patience_s)
        else:
            self._take(listener, 0.0 if logged else patience_s)
        unread = bool(listener and listener.waiting)
        if ticking := time.monotonic() - self._ticked_s >= TICK_S:
            engine.tick(LinkState(listener.since_s, listener.problem, unread) if listener else LinkState(0.0))
            self._ticked_s, self._has_news = time.monotonic(), True
        # In a burst, logging comes before catching up: the broker drops what it cannot queue.
        engine.judge(prompt_only=unread and not (ticking or engine.backlog.is_full))
        return engine.has_work or logged or (unread and not engine.backlog.is_full)

    def _take(self, listener: Listener, patience_s: float) -> bool:
        if not (messages := listener.receive(patience_s)):
            return False
        if listener.connections != self._connections:
            self._connections = listener.connections
            for asset in self._engine.assets.values():
                asset.intake.decoder.was_away = True
        rebirths = self._engine.take(messages)
        routes = self._engine.routes
        unwanted = [t for t in {each.topic for each in messages} if not (routes.of(t) or routes.hears(t))]
        listener.acknowledge(messages, unwanted)
        for topic in rebirths:
            from twin.wire.sparkplug_messages import rebirth_command

            listener.publish(topic, rebirth_command(time.time()))
        return True
