"""A broker drops what it cannot queue, so messages must be logged even while a twin's step takes long."""

import math
import threading
import time
from collections.abc import Callable

HELD_UP_S = 0.1


class Relief:
    """Within `with`, the engine's thread touches only monitors. If it stays there, another takes over."""

    def __init__(self) -> None:
        self._lock, self._since_s = threading.Lock(), math.inf
        self._failure: Exception | None = None

    def __enter__(self) -> None:
        self._since_s = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._since_s = math.inf
        with self._lock:
            if self._failure:
                raise self._failure

    def stand_by(self, take: Callable[[], object], ended: threading.Event) -> None:
        while not ended.wait(HELD_UP_S):
            with self._lock:
                try:
                    while time.monotonic() - self._since_s > HELD_UP_S:
                        take()
                except Exception as error:  # It is the engine's, which must not go on after it.
                    self._failure = error
                    return
