"""The engine's thread: from the broker's socket through the engine, for as long as the monitor runs."""

import threading
import time
from collections.abc import Sequence

from twin.outputs.courier import Courier
from twin.service.engine import Engine
from twin.service.listener import Listener
from twin.service.status import Health, LinkState

TICK_S = 0.25
FINISH_S = 3.0
"""How long a stopping monitor goes on judging. What is left stays on disk for the next start."""
_STUCK_S = 60.0


class Pump:
    def __init__(self, engine: Engine, listener: Listener, couriers: Sequence[Courier]) -> None:
        self._engine, self._listener, self._couriers = engine, listener, couriers
        self._asset_of_topic = {asset.topic: asset.name for asset in engine.config.assets}
        self._ticked_s = time.monotonic()

    def run(self, ending: threading.Event) -> None:
        busy = True
        while not ending.is_set():
            busy = self._turn(0.0 if busy else TICK_S / 2)
        deadline_s = time.monotonic() + FINISH_S
        while self._turn(0.0) and time.monotonic() < deadline_s:
            pass
        self._listener.close()
        self._engine.write_telemetry(stopping=True)

    def health(self) -> Health:
        connected = self._listener.subscribed.is_set()
        stuck = time.monotonic() - self._ticked_s > _STUCK_S
        problems = {
            "the broker is out of reach": not connected,
            "the monitor has stopped judging": stuck,
            "the backlog is full, so messages wait at the broker": self._engine.backlog_full,
        } | {f"{courier.name} takes no deliveries": bool(courier.problem) for courier in self._couriers}
        return Health(connected and not stuck, connected, tuple(text for text in problems if problems[text]))

    def _turn(self, patience_s: float) -> bool:
        """True if there was something to do."""
        engine, listener = self._engine, self._listener
        if engine.backlog_full:
            listener.idle()
        elif messages := listener.receive(patience_s):
            # A retained message is an old one, which the broker repeats at each subscription.
            engine.take(
                (name, bytes(message.payload))
                for message in messages
                if not message.retain and (name := self._asset_of_topic.get(message.topic))
            )
            listener.acknowledge(messages)
        if ticking := time.monotonic() - self._ticked_s >= TICK_S:
            engine.tick(LinkState(listener.since_s, listener.problem, listener.waiting))
            self._ticked_s = time.monotonic()
        # In a burst, logging comes first: the broker drops what it cannot queue.
        judged = (ticking or not listener.waiting) and engine.judge()
        if judged or ticking:
            for courier in self._couriers:
                courier.wake()
            engine.write_telemetry()
        return judged or listener.waiting
