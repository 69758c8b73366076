"""Workers as processes of this machine. Each is reached through private pipes, and ends when those do."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from twin.service.desks.front_desk import AwayError
from twin.service.sharding.plan import Job
from twin.service.sharding.worker import Worker


class Process:
    def __init__(self, job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        # A pipe for each method, so that no question waits behind the wait for news.
        pipes = {method: context.Pipe() for method in ("news", "ask")}
        theirs = {method: ends[1] for method, ends in pipes.items()}
        self._pipes = {method: (ends[0], threading.Lock()) for method, ends in pipes.items()}
        self._process = context.Process(target=_serve, args=(job, theirs), daemon=True)
        self._process.start()
        for pipe in theirs.values():
            pipe.close()

    def call(self, method: str, arguments: tuple[object, ...], patience_s: float) -> Any:
        pipe, lock = self._pipes[method]
        with lock:
            try:
                pipe.send(arguments)
                if pipe.poll(patience_s):
                    return pipe.recv()
            except (EOFError, OSError):
                raise AwayError("its process has ended") from None
            self.kill()  # Its late answer would be taken for the next.
            raise AwayError(f"it did not answer for {patience_s:g} s")

    def kill(self) -> None:
        self._process.kill()
        self._process.join(1)


def _serve(job: Job, pipes: dict[str, Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the head's business.
    worker = Worker(job)
    if not job.draining:  # Which must not pass for finished.
        signal.signal(signal.SIGTERM, lambda *_: worker.stop())

    def answer(method: str) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    pipes[method].send(getattr(worker, method)(*pipes[method].recv()))
        finally:
            os._exit(1)

    threading.Thread(target=answer, args=("ask",), daemon=True).start()
    answer("news")
