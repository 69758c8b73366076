"""Carries one destination's part of the outbox to it, in order, for as long as that takes."""

import logging
import threading

from twin.alarms.outbox import Outbox
from twin.outputs.sink import DeliveryError, RejectedError, Sink

FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 60.0
REJECTIONS_ALLOWED = 3

_log = logging.getLogger(__name__)


class Courier:
    """With `batch_bytes`, bodies are joined, and a batch that is not full waits `linger_s` for the next."""

    def __init__(
        self, name: str, sink: Sink, outbox: Outbox, batch_bytes: int = 0, linger_s: float = 0.0
    ) -> None:
        self.name, self._sink, self._outbox = name, sink, outbox
        self._batch_bytes, self._linger_s = batch_bytes, linger_s
        self._work = threading.Event()
        self._retry_s, self._rejections = 0.0, 0
        self.delivered = self.failures = self.abandoned = 0
        self.problem: str | None = None

    def wake(self) -> None:
        self._work.set()

    def attempt(self) -> float | None:
        """Try the oldest body once. Returns the seconds to pause, or None where nothing waits."""
        if not (oldest := self._outbox.oldest(self.name, self._batch_bytes)):
            return None
        last_id, body = oldest
        try:
            self._sink.send(body)
        except DeliveryError as error:
            self.failures += 1
            self._rejections += isinstance(error, RejectedError)
            if self._rejections < REJECTIONS_ALLOWED:
                if self.problem != str(error):
                    _log.warning("%s: %s; it will be tried again", self.name, error)
                self.problem = str(error)
                self._retry_s = min(max(2 * self._retry_s, FIRST_RETRY_S), LONGEST_RETRY_S)
                return self._retry_s
            _log.warning("%s: %s; giving up on that message", self.name, error)
            self.abandoned += 1
        else:
            if self.problem:
                _log.info("%s: delivering again", self.name)
            self.delivered += 1
        self._outbox.remove_through(self.name, last_id)
        self._retry_s, self._rejections, self.problem = 0.0, 0, None
        return self._linger_s if len(body) < self._batch_bytes else 0.0

    def run(self, stopping: threading.Event) -> None:
        """Until `stopping` is set and `wake` is called; then once more through what waits."""
        while True:
            self._work.clear()
            if stopping.is_set():
                break
            if (pause_s := self.attempt()) is None:
                self._work.wait()
            else:
                stopping.wait(pause_s)
        while self.attempt() is not None and not self.problem:
            pass
