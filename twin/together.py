"""Jobs that take turns on one thread, so that the steps which they have in common are done as one batch.

Each job is ordinary code on a stack of its own. It waits in `batched` until the others have come as far.
"""

import math
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from twin.threads import single_threaded

FULL_CPU_BATCH = 16
"""So many fill the vector lanes. To start more jobs would only crowd the cache."""

_Result = TypeVar("_Result")
_Request = TypeVar("_Request")


class _Job(greenlet):  # type: ignore[misc]
    def __init__(self, name: object, work: Callable[[], object]) -> None:
        super().__init__()
        self.name, self._work = name, work
        self.outcome: Any = None

    def run(self, _: None) -> None:
        try:
            self.outcome = self._work()
        except Exception as error:
            self.outcome = error


def batched(
    serve: Callable[[list[_Request], str], list[_Result]], kind: Hashable, request: _Request
) -> _Result:
    """The answer to one request. `serve` gets it among others of its kind, and the device."""
    job = getcurrent()
    if not isinstance(job, _Job):
        return serve([request], "cpu")[0]
    answer: _Result = job.parent.switch((serve, kind), request)
    return answer


class Team(Generic[_Result]):
    """For a caller that cannot wait for the slowest job: it may stop between steps, and add more."""

    def __init__(self, device: str = "cpu") -> None:
        self._device, self._full = device, FULL_CPU_BATCH if device == "cpu" else math.inf
        self._unstarted = deque[_Job]()
        self._waiting: dict[Any, dict[_Job, Any]] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._unstarted or self._waiting)

    def add(self, name: Any, work: Callable[[], _Result]) -> None:
        self._unstarted.append(_Job(name, work))

    def step(self) -> list[tuple[Any, _Result | Exception]]:
        """Start a job or serve a batch. Gives the jobs that ended, with their results or errors."""
        waiting = self._waiting
        # The largest batch goes first, which brings jobs that are out of step back into it.
        key: Any = max(waiting, key=lambda key: len(waiting[key]), default=None)
        with single_threaded():
            if self._unstarted and len(waiting.get(key, ())) < self._full:
                answers = {self._unstarted.popleft(): None}
            else:
                batch = waiting.pop(key)
                answers = dict(zip(batch, key[0](list(batch.values()), self._device), strict=True))
            for job, answer in answers.items():
                if stop := job.switch(answer):
                    waiting.setdefault(stop[0], {})[job] = stop[1]
        return [(job.name, job.outcome) for job in answers if job.dead]


def together(jobs: Sequence[Callable[[], _Result]], device: str = "cpu") -> list[_Result | Exception]:
    """What each job returns, or else the error that it raises."""
    team, outcomes = Team[_Result](device), dict[int, _Result | Exception]()
    for number, job in enumerate(jobs):
        team.add(number, job)
    with single_threaded():
        while team.is_busy:
            outcomes.update(team.step())
    return [outcomes[number] for number in range(len(jobs))]
