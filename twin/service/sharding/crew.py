"""The workers of one monitor, as the head sees them. No sample passes through here."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import cast

from twin.alarms.alarm import Alarm, Change
from twin.service.desks.desk import Desk
from twin.service.desks.status import Health
from twin.service.sharding.plan import Job
from twin.service.sharding.post import DistantDesk, Hire, Post
from twin.service.threads import Threads, join_within

STOP_S = 20.0
_LOOK_S = 0.05

_log = logging.getLogger(__name__)


class Crew:
    """Closing `stack` lets the workers finish and flush, and leaves none behind."""

    def __init__(
        self,
        jobs: Sequence[Job],
        hire: Hire,
        stack: ExitStack,
        threads: Threads,
        on_change: Callable[[Alarm, Change], None] | None,
    ) -> None:
        one_at_a_time = threading.Lock()

        def tell(alarm: Alarm, change: Change) -> None:
            with one_at_a_time:
                if on_change:
                    on_change(alarm, change)

        self._posts = [Post(f"worker {number}", job, hire, tell) for number, job in enumerate(jobs, 1)]
        self.desks = [cast(Desk, DistantDesk(post)) for post in self._posts]
        self._threads = threads
        self._keepers = [threads.start(post.name, post.keep_filled, threads.ending) for post in self._posts]
        for post in self._posts:
            stack.callback(post.dismiss)
        stack.callback(join_within, STOP_S, self._keepers)
        stack.callback(threads.ending.set)

    def wait_started(self, interrupted: Callable[[], bool]) -> None:
        self._wait(lambda: all(post.has_started for post in self._posts), interrupted)

    def wait_connected(self, interrupted: Callable[[], bool]) -> None:
        self._wait(lambda: self.health().broker_connected, interrupted)

    def leave(self, interrupted: Callable[[], bool]) -> None:
        """Draining workers unsubscribe. It returns when they have stored what was left."""
        for post in self._posts:
            post.ask("leave")
        self._wait(lambda: not any(keeper.is_alive() for keeper in self._keepers), interrupted)

    def health(self) -> Health:
        healths = [
            post.health or Health(False, False, (f"{post.name} is away, so its assets wait",))
            for post in self._posts
        ]
        problems = dict.fromkeys(problem for health in healths for problem in health.problems)
        return Health(
            all(health.ok for health in healths),
            all(health.broker_connected for health in healths),
            tuple(problems),
        )

    def announce_subscriptions(self, broker: str) -> None:
        connected = False
        while not self._threads.ending.wait(_LOOK_S):
            if connected < (connected := self.health().broker_connected):
                _log.info("all workers are connected to %s and subscribed", broker)

    def _wait(self, condition: Callable[[], bool], interrupted: Callable[[], bool]) -> None:
        while not (condition() or self._threads.ending.wait(_LOOK_S)):
            if interrupted():
                raise InterruptedError
        if self._threads.failure:
            raise self._threads.failure
