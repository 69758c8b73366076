"""Threads that live and die together."""

import threading
import time
from collections.abc import Callable, Iterable


class Threads:
    """When one fails, `ending` is set, and `failure` keeps the first error for the main thread to raise."""

    def __init__(self) -> None:
        self.ending = threading.Event()
        self.failure: BaseException | None = None

    def start(self, name: str, work: Callable[..., None], *arguments: object) -> threading.Thread:
        def run() -> None:
            try:
                work(*arguments)
            except BaseException as error:
                self.failure = self.failure or error
                self.ending.set()

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        return thread


def join_within(seconds: float, threads: Iterable[threading.Thread]) -> None:
    """Whatever still waits on the network after that is left behind; its work is in the outbox."""
    deadline_s = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0.0, deadline_s - time.monotonic()))
