"""How many workers a configuration is worth, and what each of them is to do."""

import gc
import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heapify, heapreplace
from itertools import accumulate

from twin.models import load
from twin.service.config import Config
from twin.service.routing import Routes, Share, worker_by_name
from twin.service.sharding.layout import ALONE, LEASE_S, folders

ASSETS_A_WORKER = 125
"""Of five channels at 2,048 Hz, which leaves a core room to catch up after an outage."""
_VALUES_A_SECOND = 5 * 2048
_LIGHTEST_LOAD = 0.25
"""However slow its signals, an asset has messages to decode and a silence to watch."""
_MODELS_WEIGHED = 8


@dataclass(frozen=True)
class Job:
    """A worker is a whole monitor of these assets, with a store and a client id of its own."""

    config: Config
    routes: Routes
    draining: bool = False
    """It only stores what waits in its session, and ends."""
    lease_s: float = LEASE_S
    young_objects: int = field(default_factory=lambda: gc.get_threshold()[0])
    """The head's threshold for collecting garbage."""


def workers_for(config: Config, cores: Callable[[], int], nodes: int = 0) -> int:
    """`nodes` are those of a Ray cluster, where even a single worker runs apart from the head."""
    most = sum(entry.max_assets if entry.is_fleet else 1 for entry in config.assets)
    if config.workers != "auto":
        wanted = config.workers
    elif most > 1 and (wanted := max(nodes, math.ceil(_load(config) / ASSETS_A_WORKER))) > 1:
        wanted = min(wanted, cores())
    else:
        wanted = 1
    return max(1, min(wanted, most)) if nodes or min(wanted, most) > 1 else ALONE


def _load(config: Config) -> float:
    """A fleet counts as its `max_assets` where that is given, and else as what has been heard of it."""
    sized = [entry for entry in config.assets if "max_assets" in entry.model_fields_set]
    users = Counter(each.model for each in config.every_asset() if "max_assets" not in each.model_fields_set)
    for fleet in sized:
        users[fleet.model] += fleet.max_assets
    if not users:
        return 0.0
    paths = sorted(users, key=lambda path: -users[path])[:_MODELS_WEIGHED]
    rates = (model.rate_hz * len(model.channels) for model in map(load, paths))
    loads = [max(_LIGHTEST_LOAD, rate / _VALUES_A_SECOND) for rate in rates]
    weighed = sum(users[path] * each for path, each in zip(paths, loads, strict=True))
    return weighed * users.total() / sum(users[path] for path in paths)


class Plan:
    """An asset stays with the worker that `held` names, since its history is there. New ones are dealt."""

    def __init__(self, config: Config, workers: int, held: Mapping[str, int]) -> None:
        self._config, self._workers, self._count = config, workers, max(workers, 1)
        self._fleets = [entry for entry in config.assets if entry.is_fleet]
        self._listed = {entry.name: entry for entry in config.assets if not entry.is_fleet}
        ends = list(accumulate((fleet.max_assets for fleet in self._fleets), initial=0))
        self._spans = {
            fleet.name: (self._count * low / ends[-1], self._count * high / ends[-1])
            for fleet, low, high in zip(self._fleets, ends, ends[1:], strict=False)
        }
        self._owners = dict(held)
        loads = Counter(held[name] for name in self._listed if name in held)
        heapify(turns := [(loads[worker], worker) for worker in range(self._count)])
        # By model, so that each worker gets its part of every kind.
        for entry in sorted(self._listed.values(), key=lambda entry: str(entry.model)):
            if entry.name not in held:
                load, self._owners[entry.name] = turns[0]
                heapreplace(turns, (load + 1, turns[0][1]))

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self._config.assets)

    def owner(self, asset: str, heard_on: str | None) -> int:
        """Of any asset, also one that is no longer configured."""
        if asset in self._owners:
            return self._owners[asset]
        fleet = self._routes.fleet_of(heard_on) if heard_on else None
        return worker_by_name(asset, self._spans[fleet.name] if fleet else (0, self._count))

    def jobs(self, client_id: str, draining: bool = False) -> list[Job]:
        config, names = self._config, [list[str]() for _ in range(self._count)]
        for name, worker in self._owners.items():
            names[worker].append(name)
        jobs = []
        for worker, folder in enumerate(folders(config.store.path, self._workers)):
            listed = [self._listed[name] for name in names[worker] if name in self._listed]
            members = [name for name in names[worker] if name not in self._listed]
            fleets = [
                fleet
                for fleet, (low, high) in zip(self._fleets, self._spans.values(), strict=True)
                if (low < worker + 1 and worker < high) or any(map(fleet.may_name, members))
            ]
            session = f"{client_id}-{folder.name}" if self._workers else client_id
            own = {
                "assets": (*listed, *fleets),
                "store": config.store.model_copy(update={"path": folder}),
                "mqtt": config.mqtt and config.mqtt.model_copy(update={"client_id": session}),
            }
            # Who hears a fleet must know all other entries, since they take topics and names from it.
            share = Share(worker, self._owners, self._spans, {fleet.name for fleet in fleets})
            routes = Routes(config.assets, share) if fleets else Routes(listed)
            jobs.append(Job(config.model_copy(update=own), routes, draining))
        return jobs
