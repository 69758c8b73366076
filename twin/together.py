"""Jobs that take turns on one thread, so that the steps which they have in common are done as one batch.

Each job is ordinary code on a stack of its own. It waits in `batched` until the others have come as far.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

from twin.threads import single_threaded

CPU_JOBS = 16
"""Under way at once: as many as fill the vector lanes. More would only crowd the cache."""

_Result = TypeVar("_Result")
_Request = TypeVar("_Request")


class _Job(greenlet):  # type: ignore[misc]
    def __init__(self, work: Callable[[], object]) -> None:
        super().__init__()
        self._work = work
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


def together(jobs: Sequence[Callable[[], _Result]], device: str = "cpu") -> list[_Result | Exception]:
    """What each job returns, or else the error that it raises."""
    started = [_Job(job) for job in jobs]
    unstarted, room = started[::-1], CPU_JOBS if device == "cpu" else len(jobs)
    waiting: dict[Any, dict[_Job, Any]] = {}

    def resume(job: _Job, answer: object) -> None:
        if stop := job.switch(answer):
            waiting.setdefault(stop[0], {})[job] = stop[1]

    with single_threaded():
        while unstarted or waiting:
            if unstarted and sum(map(len, waiting.values())) < room:
                resume(unstarted.pop(), None)
                continue
            # The largest group goes first, which brings jobs that are out of step back into it.
            serve, _ = key = max(waiting, key=lambda key: len(waiting[key]))
            group = waiting.pop(key)
            for job, answer in zip(group, serve(list(group.values()), device), strict=True):
                resume(job, answer)
    return [job.outcome for job in started]
