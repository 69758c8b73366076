"""Jobs that take turns on one thread, so that the steps which they have in common are done as one batch.

Each job is ordinary code on a stack of its own. It waits in `batched` until the others have come as far.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from twin.compute.threads import single_threaded

FULL_BATCH = {"cpu": 16, "cuda": 4096}
"""Sixteen fill the vector lanes. To start more jobs would only crowd the cache."""

_ENDED, _PAUSED = object(), object()
_Result = TypeVar("_Result")
_Request = TypeVar("_Request")


class _Hand(greenlet):  # type: ignore[misc]
    """Does one job after another, since a new stack costs more than a small job."""

    @staticmethod
    def run(job: tuple[Any, Callable[[], object]]) -> None:
        """It must not hold its own greenlet: Python never collects a suspended one that is in a cycle."""
        while True:
            outcome = [_outcome(*job)]
            del job  # An idle hand keeps nothing alive.
            job = getcurrent().parent.switch(_ENDED, outcome)


def _outcome(name: Any, work: Callable[[], object]) -> tuple[Any, object]:
    try:
        return name, work()
    except Exception as error:
        return name, error


def batched(
    serve: Callable[[list[_Request], str], list[_Result]], kind: Hashable, requests: list[_Request]
) -> list[_Result]:
    """The answers to these requests. `serve` gets them among others of their kind, and the device."""
    hand = getcurrent()
    if type(hand) is not _Hand:
        return serve(requests, "cpu")
    answers: list[_Result] = hand.parent.switch((serve, kind), requests)
    return answers


def pause() -> None:
    """Before and during long work: lets the team's other jobs go first. Outside a job it does nothing."""
    if type(hand := getcurrent()) is _Hand:
        hand.parent.switch(_PAUSED, None)


class Team(Generic[_Result]):
    """For a caller that cannot wait for the slowest job: it may stop between steps, and add more."""

    def __init__(self, device: str = "cpu") -> None:
        self._device = device
        self._unstarted = deque[tuple[Any, Callable[[], _Result]]]()
        self._waiting: dict[Any, dict[_Hand, Any]] = {}
        self._long: dict[_Hand, None] = {}
        """Those that have paused. Each runs to its end before the next goes on, which bounds their memory."""
        self._idle: list[_Hand] = []

    @property
    def is_busy(self) -> bool:
        return self.has_short_work or bool(self._long)

    @property
    def has_short_work(self) -> bool:
        """False once every job has ended or paused."""
        return bool(self._unstarted or self._waiting)

    def add(self, name: Any, work: Callable[[], _Result]) -> None:
        self._unstarted.append((name, work))

    def step(self) -> list[tuple[Any, _Result | Exception]]:
        """Does a little. Gives the jobs that ended, with their results or errors."""
        ended = []
        with single_threaded():
            for hand, answer in self._next().items():
                key, message = hand.switch(answer)
                if key is _ENDED:
                    self._long.pop(hand, None)
                    self._idle.append(hand)
                    ended.append(message.pop())
                elif key is _PAUSED:
                    self._long[hand] = None
                else:
                    self._waiting.setdefault(key, {})[hand] = message
        return ended

    def _next(self) -> dict[_Hand, Any]:
        """The hands to go on, and what each is given."""
        waiting, idle = self._waiting, self._idle
        # The largest batch goes first, which brings jobs that are out of step back into it.
        key: Any = max(waiting, key=lambda key: len(waiting[key]), default=None)
        room = min(FULL_BATCH[self._device] - len(waiting.get(key, ())), len(self._unstarted))
        if room > 0:
            return {idle.pop() if idle else _Hand(): self._unstarted.popleft() for _ in range(room)}
        if key is None:
            return {next(iter(self._long)): None}
        (serve, _), batch = key, waiting.pop(key)
        answers = iter(serve(list(chain(*batch.values())), self._device))
        return {hand: list(islice(answers, len(requests))) for hand, requests in batch.items()}


def together(jobs: Sequence[Callable[[], _Result]], device: str = "cpu") -> list[_Result | Exception]:
    """What each job returns, or else the error that it raises."""
    team, outcomes = Team[_Result](device), dict[int, _Result | Exception]()
    for number, job in enumerate(jobs):
        team.add(number, job)
    while team.is_busy:
        outcomes.update(team.step())
    return [outcomes[number] for number in range(len(jobs))]
