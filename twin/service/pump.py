"""The engine's thread: from the broker's socket through the engine, for as long as the monitor runs."""

import threading
import time
from collections.abc import Callable, Sequence

from twin.outputs.courier import Courier
from twin.service.engine import Engine
from twin.service.intake import Message
from twin.service.listener import Listener
from twin.service.status import Health, LinkState

TICK_S = 0.25
FINISH_S = 3.0
"""How long a stopping monitor goes on judging. What is left stays on disk for the next start."""
_STUCK_S = 60.0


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
        self._ticked_s = time.monotonic()

    def run(self, ending: threading.Event) -> None:
        busy = True
        while not ending.is_set():
            busy = self._turn(0.0 if busy else TICK_S / 2)
        deadline_s = time.monotonic() + FINISH_S
        while self._turn(0.0) and time.monotonic() < deadline_s:
            pass
        if self._listener:
            self._listener.close()
        self._engine.write_telemetry(stopping=True)

    def health(self) -> Health:
        connected = not self._listener or self._listener.subscribed.is_set()
        stuck = time.monotonic() - self._ticked_s > _STUCK_S
        problems = {
            "the broker is out of reach": not connected,
            "the monitor has stopped judging": stuck,
            "the backlog is full, so messages wait at the broker": self._engine.backlog_full,
            "a fleet is at its max_assets, so further assets are not monitored": self._engine.routes.full,
        } | {f"{courier.name} takes no deliveries": bool(courier.problem) for courier in self._couriers}
        return Health(connected and not stuck, connected, tuple(text for text in problems if problems[text]))

    def _turn(self, patience_s: float) -> bool:
        """True if there was something to do."""
        engine, listener = self._engine, self._listener
        logged = not engine.backlog_full and self._take_files()
        if not listener:
            time.sleep(0.0 if logged else patience_s)
        elif engine.backlog_full:
            listener.idle()
        else:
            self._take(listener, 0.0 if logged else patience_s)
        unread = bool(listener and listener.waiting)
        if ticking := time.monotonic() - self._ticked_s >= TICK_S:
            engine.tick(LinkState(listener.since_s, listener.problem, unread) if listener else LinkState(0.0))
            self._ticked_s = time.monotonic()
        # In a burst, logging comes first: the broker drops what it cannot queue.
        judged = (ticking or not unread) and engine.judge()
        if judged or ticking:
            for courier in self._couriers:
                courier.wake()
            engine.write_telemetry()
        return judged or unread or logged

    def _take(self, listener: Listener, patience_s: float) -> None:
        if not (received := listener.receive(patience_s)):
            return
        if listener.connections != self._connections:
            self._connections = listener.connections
            for asset in self._engine.assets.values():
                asset.intake.decoder.was_away = True
        messages = [
            Message(each.topic, bytes(each.payload), each.retain, each.mid, each.dup) for each in received
        ]
        rebirths = self._engine.take(messages)
        routes = self._engine.routes
        listener.acknowledge(received, [t for t in {each.topic for each in messages} if not routes.hears(t)])
        for topic in rebirths:
            from twin.wire.sparkplug_messages import rebirth_command

            listener.publish(topic, rebirth_command(time.time()))
