"""One job, and the succession of workers that hold it."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, Protocol

from twin.alarms.alarm import Alarm, Change
from twin.errors import InputError
from twin.service.desks.front_desk import AwayError
from twin.service.desks.status import Health
from twin.service.sharding.plan import Job
from twin.service.sharding.worker import News

ANSWER_S = 20.0
"""A worker that is silent for so long is replaced."""
LAUNCH_S = 120.0
_OVERDUE_S = 5.0
_FIRST_ATTEMPTS = 3
_PAUSE_S = (0.2, 30.0)

_log = logging.getLogger(__name__)


class Hand(Protocol):
    """A process or an actor in which a `Worker` runs."""

    def call(self, method: str, arguments: tuple[object, ...], patience_s: float) -> Any:
        """AwayError if it is gone, or silent."""

    def kill(self) -> None: ...


Hire = Callable[[Job], Hand]


class Post:
    def __init__(self, name: str, job: Job, hire: Hire, on_change: Callable[[Alarm, Change], None]) -> None:
        self.name, self._job, self._hire, self._on_change = name, job, hire, on_change
        self._hand: Hand | None = None
        self._health: Health | None = None
        self._heard_s = 0.0
        self.has_started = False

    @property
    def health(self) -> Health | None:
        """None while no worker is at work."""
        return self._health if time.monotonic() - self._heard_s < _OVERDUE_S else None

    def ask(self, question: str, *arguments: object) -> Any:
        if not (self.health and (hand := self._hand)):
            raise AwayError(f"{self.name} is away; try again soon")
        answer, error = hand.call("ask", (question, *arguments), ANSWER_S)
        if error:
            raise error
        return answer

    def keep_filled(self, ending: threading.Event) -> None:
        """What keeps the first worker from starting is raised. Later failures must not stop the others."""
        pause_s = _PAUSE_S[0]
        for attempt in count(1):
            problem: Exception | None
            try:
                problem = self._follow(ending)
            except AwayError as error:
                if self._job.draining or (attempt == _FIRST_ATTEMPTS and not self.has_started):
                    raise OSError(f"{self.name} has failed: {error}") from None
                problem, pause_s = error, _PAUSE_S[0] if self._health else pause_s
            else:
                is_refusal = attempt == 1 and isinstance(problem, InputError)
                if problem and (is_refusal or self._job.draining or ending.is_set() or not self.has_started):
                    raise problem
                if self._job.draining:
                    return
            finally:
                self.dismiss()
            if ending.wait(_PAUSE_S[0]):
                return
            _log.warning("%s: %s; another takes over its assets", self.name, problem or "it was stopped")
            if ending.wait(pause_s - _PAUSE_S[0]):
                return
            pause_s = min(2 * pause_s, _PAUSE_S[1])

    def dismiss(self) -> None:
        hand, self._hand, self._health = self._hand, None, None
        if hand:
            hand.kill()

    def _follow(self, ending: threading.Event) -> Exception | None:
        """One worker's life. Returns what it failed of."""
        self._hand = hand = self._hire(self._job)
        patience_s = LAUNCH_S
        while True:
            news: News = hand.call("news", (ending.is_set(),), patience_s)
            if news.health and not (self._health or self._job.draining):
                _log.info("%s runs as %s", self.name, news.place)
            self._health, self._heard_s, patience_s = news.health, time.monotonic(), ANSWER_S
            self.has_started |= bool(news.health)
            for event in news.events:
                match event:
                    case int(level), text:
                        _log.log(level, "%s", text)
                    case Alarm() as alarm, change:
                        self._on_change(alarm, change)
            if news.ended:
                return news.failure


class DistantDesk:
    """Stands in for the `Desk` of whichever worker holds the post."""

    def __init__(self, post: Post) -> None:
        self._post = post

    def __getattr__(self, question: str) -> Callable[..., Any]:
        return partial(self._post.ask, question)
