"""Shares a store out among another number of workers. A move that is cut short is finished at the next start.

1. The old workers start, and only store what their sessions bring.
2. The new sessions subscribe, and the old ones at once unsubscribe. Their workers end when they are empty.
3. Each asset is copied to its new journal, and only then do the new journals count.
"""

import logging
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from operator import methodcaller

from twin.service.config import Config
from twin.service.shard import listener_for
from twin.service.sharding.copying import clear, copy_assets
from twin.service.sharding.crew import Crew
from twin.service.sharding.layout import ALONE, Layout, folders, holding, in_journal, standing_still
from twin.service.sharding.plan import Job, Plan
from twin.service.sharding.post import Hire
from twin.service.threads import Threads

_log = logging.getLogger(__name__)


class Mover:
    def __init__(self, config: Config, hire: Hire, interrupted: Callable[[], bool]) -> None:
        self._config, self._store = config, config.store.path
        self._hire, self._interrupted = hire, interrupted
        stored = in_journal(self._store, lambda journal: journal.value("SELECT client_id FROM identity"))
        self._client_id = (config.mqtt and config.mqtt.client_id) or stored

    def jobs_for(self, workers: int) -> list[Job]:
        """No job for a monitor that is alone. If no move can begin now, the workers stay as they were."""
        layout = self._finish(Layout.read(self._store))
        if workers != layout.workers:
            if obstacle := self._obstacle(layout.workers, workers):
                _log.warning("the number of workers stays %d for now: %s", layout.workers or 1, obstacle)
            else:
                (layout := replace(layout, next=workers)).write(self._store)
                layout = self._finish(layout)
        return self._jobs(layout.workers) if layout.workers else []

    def _finish(self, layout: Layout) -> Layout:
        if layout.next is not None:
            plan = Plan(self._config, layout.next, {})
            if has_sessions := self._has_sessions(layout.workers):
                self._hand_over_sessions(layout, plan)
            with standing_still(self._store):
                self._copy(layout.workers, layout.next, plan)
                # The new sessions collect already, even if the next move begins before their workers do.
                for job in plan.jobs(self._client_id) if has_sessions else ():
                    in_journal(job.config.store.path, job.routes.former_filters)
                (layout := Layout(layout.next, former=layout.workers)).write(self._store)
        if layout.former is not None:
            for folder in folders(self._store, layout.former):
                clear(folder, self._store)
            (layout := Layout(layout.workers)).write(self._store)
            if layout.workers == ALONE:
                shutil.rmtree(self._store / "workers")
        return layout

    def _read(self, workers: int, query: str) -> list[list[tuple[str, ...]]]:
        """From each journal, once any worker of an earlier run has let go of it."""
        found = []
        for folder in folders(self._store, workers):
            with holding(folder):
                found.append(in_journal(folder, methodcaller("run", query)))
        return found

    def _jobs(self, workers: int, draining: bool = False) -> list[Job]:
        assets = self._read(workers, "SELECT DISTINCT asset FROM baselines")
        held = {name: worker for worker, rows in enumerate(assets) for (name,) in rows}
        return Plan(self._config, workers, held).jobs(self._client_id, draining)

    def _has_sessions(self, workers: int) -> bool:
        return bool(self._config.mqtt) and any(self._read(workers, "SELECT 1 FROM subscribed LIMIT 1"))

    def _obstacle(self, workers: int, new_workers: int) -> str | None:
        files = [path for folder in folders(self._store, workers) for path in folder.rglob("*")]
        needed_mb = sum(path.stat().st_size for path in files if path.is_file()) / 1e6
        if shutil.disk_usage(self._store).free / 1e6 < 1.2 * needed_mb:
            return f"the store's disk has no room for a copy of its {needed_mb:,.0f} MB"
        try:
            if self._has_sessions(workers):
                self._subscribe(Plan(self._config, new_workers, {}).jobs(self._client_id)[0], [])
        except OSError as error:
            return f"messages may be waiting at the broker, which is out of reach ({error})"
        return None

    def _hand_over_sessions(self, layout: Layout, plan: Plan) -> None:
        _log.info("the number of workers changes: storing what waits at the broker, then copying the store")
        new_jobs = plan.jobs(self._client_id)
        with ExitStack() as stack:
            old = Crew(self._jobs(layout.workers, draining=True), self._hire, stack, Threads(), None)
            old.wait_connected(self._interrupted)
            if not layout.subscribed:
                for job in new_jobs:
                    self._subscribe(job, job.routes.filters)
                replace(layout, subscribed=True).write(self._store)
            old.leave(self._interrupted)

    def _subscribe(self, job: Job, filters: list[str]) -> None:
        listener_for(job.config, self._client_id, filters, []).visit()

    def _copy(self, workers: int, new_workers: int, plan: Plan) -> None:
        targets = folders(self._store, new_workers)
        for target in targets:
            clear(target, self._store)
        assets = self._read(
            workers, "SELECT DISTINCT asset, topic FROM baselines LEFT JOIN heard USING (asset)"
        )
        for number, (source, rows) in enumerate(zip(folders(self._store, workers), assets, strict=True)):
            heir = number % len(targets)
            # The first source reaches every target, with the silences that all of them have.
            names = defaultdict(
                list, {each: list[str]() for each in ([heir] if number else range(len(targets)))}
            )
            for name, topic in rows:
                names[plan.owner(name, topic)].append(name)
            for owner in names:
                if self._interrupted():
                    raise InterruptedError
                copy_assets(source, targets[owner], names[owner], with_the_rest=owner == heir)
