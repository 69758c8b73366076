"""Workers as actors on the nodes of a Ray cluster."""

import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from twin.compute.ray_link import connected
from twin.errors import InputError
from twin.service.desks.front_desk import AwayError
from twin.service.sharding.plan import Job
from twin.service.sharding.worker import Worker

_VISIT_S = 120.0

_Result = TypeVar("_Result")


class Cluster:
    def __init__(self, ray: Any) -> None:
        self.ray, self.address = ray, ray.get_runtime_context().gcs_address
        self._lock = threading.Lock()
        self._placed: dict[object, str] = {}

    @classmethod
    @contextmanager
    def joined(cls, address: str) -> Iterator["Cluster"]:
        ours = signal.getsignal(signal.SIGTERM)
        with connected(address) as ray:
            if signal.getsignal(signal.SIGTERM) is not ours:  # Ray's own would exit at once.
                signal.signal(signal.SIGTERM, ours)
            yield cls(ray)

    def cores(self) -> dict[str, float]:
        """Of each living node that has any."""
        alive = (node for node in self.ray.nodes() if node["Alive"])
        return {node["NodeID"]: cores for node in alive if (cores := node["Resources"].get("CPU"))}

    def hire(self, job: Job) -> "Actor":
        """On the node with the most cores to spare. None is reserved, so a dead node's work always fits."""
        with self._lock:
            if not (cores := self.cores()):
                raise AwayError("no node of the cluster has a core")
            self._placed.pop(job.config.store.path, None)
            busy = Counter(self._placed.values())
            node = min(cores, key=lambda node: (busy[node] + 1) / cores[node])
            self._placed[job.config.store.path] = node
        actor = self.ray.remote(max_concurrency=4, **_on(node))(Worker)
        return Actor(self.ray, actor.remote(job, self.address, node))


class Actor:
    def __init__(self, ray: Any, handle: Any) -> None:
        self._ray, self._handle = ray, handle

    def call(self, method: str, arguments: tuple[object, ...], patience_s: float) -> Any:
        try:
            return self._ray.get(getattr(self._handle, method).remote(*arguments), timeout=patience_s)
        except self._ray.exceptions.GetTimeoutError:
            raise AwayError(f"it did not answer for {patience_s:g} s") from None
        except self._ray.exceptions.RayError as error:
            raise AwayError(f"Ray has lost it: {str(error).strip().splitlines()[-1][:300]}") from None

    def kill(self) -> None:
        with suppress(self._ray.exceptions.RayError):
            self._ray.kill(self._handle)


def run_on_nodes(address: str, jobs: Sequence[tuple[str, Callable[[], _Result]]]) -> list[_Result]:
    with connected(address) as ray:
        tasks = [ray.remote(max_retries=0, **_on(node))(lambda job: job()).remote(job) for node, job in jobs]
        try:
            return list(ray.get(tasks, timeout=_VISIT_S))
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), InputError | OSError):
                raise cause from None
            raise AwayError(f"a worker's node does not answer; try again soon ({error})") from None


def _on(node: str) -> dict[str, object]:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}
