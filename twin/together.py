"""Jobs that take turns on one thread, so that the steps which they have in common are done as one batch.

Each job is ordinary code on a stack of its own. It waits in `batched` until the others have come as far.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from twin.threads import single_threaded

FULL_BATCH = {"cpu": 16, "cuda": 4096}
"""Sixteen fill the vector lanes. To start more jobs would only crowd the cache."""

_Result = TypeVar("_Result")
_Request = TypeVar("_Request")


class _Hand(greenlet):  # type: ignore[misc]
    """Does one job after another, since a new stack costs more than a small job."""

    def run(self, job: tuple[Any, Callable[[], object]]) -> None:
        while True:
            outcome = [_outcome(*job)]
            del job  # An idle hand keeps nothing alive.
            job = self.parent.switch(None, outcome)


def _outcome(name: Any, work: Callable[[], object]) -> tuple[Any, object]:
    try:
        return name, work()
    except Exception as error:
        return name, error


def batched(
    serve: Callable[[list[_Request], str], list[_Result]], kind: Hashable, request: _Request
) -> _Result:
    """The answer to one request. `serve` gets it among others of its kind, and the device."""
    hand = getcurrent()
    if type(hand) is not _Hand:
        return serve([request], "cpu")[0]
    answer: _Result = hand.parent.switch((serve, kind), request)
    return answer


def pause() -> None:
    """In the middle of long work, lets the team go on with other jobs. Outside a job it does nothing."""
    batched(_nothing, getcurrent(), None)


def _nothing(requests: list[None], _: str) -> list[None]:
    return requests


class Team(Generic[_Result]):
    """For a caller that cannot wait for the slowest job: it may stop between steps, and add more."""

    def __init__(self, device: str = "cpu") -> None:
        self._device = device
        self._unstarted = deque[tuple[Any, Callable[[], _Result]]]()
        self._waiting: dict[Any, dict[_Hand, Any]] = {}
        self._idle: list[_Hand] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._unstarted or self._waiting)

    def add(self, name: Any, work: Callable[[], _Result]) -> None:
        self._unstarted.append((name, work))

    def step(self) -> list[tuple[Any, _Result | Exception]]:
        """Start some jobs or serve a batch. Gives the jobs that ended, with their results or errors."""
        waiting, idle, ended = self._waiting, self._idle, []
        # The largest batch goes first, which brings jobs that are out of step back into it.
        key: Any = max(waiting, key=lambda key: len(waiting[key]), default=None)
        room = min(FULL_BATCH[self._device] - len(waiting.get(key, ())), len(self._unstarted))
        with single_threaded():
            if room > 0:
                answers = {idle.pop() if idle else _Hand(): self._unstarted.popleft() for _ in range(room)}
            else:
                batch = waiting.pop(key)
                answers = dict(zip(batch, key[0](list(batch.values()), self._device), strict=True))
            for hand, answer in answers.items():
                key, message = hand.switch(answer)
                if key is None:
                    idle.append(hand)
                    ended.append(message.pop())
                else:
                    waiting.setdefault(key, {})[hand] = message
        return ended


def together(jobs: Sequence[Callable[[], _Result]], device: str = "cpu") -> list[_Result | Exception]:
    """What each job returns, or else the error that it raises."""
    team, outcomes = Team[_Result](device), dict[int, _Result | Exception]()
    for number, job in enumerate(jobs):
        team.add(number, job)
    while team.is_busy:
        outcomes.update(team.step())
    return [outcomes[number] for number in range(len(jobs))]
