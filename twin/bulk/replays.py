"""A model over many recordings. The outcomes do not depend on how the work is shared out."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np

from twin.bulk.exports import Exports
from twin.compute.devices import Device
from twin.compute.pool import Pool
from twin.compute.together import FULL_BATCH, together
from twin.errors import InputError
from twin.findings import Report
from twin.models import Model
from twin.monitor import Monitor
from twin.replaying import Outcome, reports
from twin.signals.wiring import Sensor
from twin.sources.source import InMemory, Source, nothing_within

if TYPE_CHECKING:
    from twin.alarms.limits import Limit
    from twin.backtesting.result import Backtest

COST_S_PER_BYTE, COST_S_PER_FILE = 1.5e-8, 0.01
MOST_HELD_BYTES = 200_000_000
"""Of files that can only be read whole, no more are under way at once."""
KEPT_BYTES = 30 << 20
"""Once so large a block has been freed, glibc stops handing each step's memory back to the system."""

Group = Sequence[Source | InMemory]
"""Recordings that are joined end to end."""
Tell = Callable[[str], None]
_Ending = Outcome | Exception


def quiet(_: str) -> None:
    pass


@dataclass(frozen=True)
class Replays:
    model: Model
    groups: Sequence[Group]
    table: tuple[Sensor, ...] = ()
    device: Device = "cpu"
    limits: Sequence["Limit"] = ()
    exports: Exports = field(default_factory=Exports)

    def outcomes(self, pool: Pool, tell: Tell = quiet) -> Iterator[Outcome]:
        """In order, up to the first recording that cannot be read."""
        if pool.ray and (self.exports or self.device == "cuda"):
            raise InputError("--report, --trends, --influxdb and --device cuda work here only, without --ray")
        with self.exports.opened(self.model, self.limits):
            in_turn = self._in_turn(self._monitor, tell)
            yield from self._until_error(in_turn if self.exports else self._shared_out(pool, tell))
        self.exports.write_page()

    def backtest(self, tell: Tell = quiet) -> "Backtest":
        from twin.backtesting.history import History

        history = History(self.model, self.device)
        with self.exports.opened(self.model, self.limits, "Back-test of "):
            outcomes = list(self._until_error(self._in_turn(lambda: history.monitor(self._monitor()), tell)))
        tell("Adding synthetic changes")
        return history.conclude(outcomes)

    def _until_error(self, endings: Iterable[_Ending]) -> Iterator[Outcome]:
        """Without the recordings that lie outside the span asked for, and so were never named."""
        is_empty = True
        for ending in endings:
            if isinstance(ending, Exception):
                raise ending
            if ending.name or ending.samples:
                is_empty = False
                yield ending
        if is_empty:
            raise nothing_within(list(chain(*self.groups)))

    def _in_turn(self, monitor: Callable[[], Monitor], tell: Tell) -> Iterator[_Ending]:
        for group in self.groups:
            outcome = Outcome("", self.model.rate_hz)
            steps = self._reports(group, monitor(), outcome, tell)
            job = partial(self.exports.take, self.model, steps, outcome, len(group))
            yield together([job], self.device)[0] or outcome

    def _shared_out(self, pool: Pool, tell: Tell) -> Iterator[_Ending]:
        sources = list(chain(*self.groups))
        cost_s = sum(COST_S_PER_FILE + COST_S_PER_BYTE * source.size_bytes for source in sources)
        held_bytes = max((source.held_bytes(self.model) for source in sources), default=0)
        most = min(FULL_BATCH["cpu"], max(1, MOST_HELD_BYTES // (held_bytes + 1)))
        cost_s *= self.device == "cpu"  # one process is enough for one GPU
        with pool.sized(len(self.groups), cost_s) as sized:
            batches = _batches(self.groups, most, sized.workers or 1)
            if sized == Pool(1):
                yield from chain.from_iterable(self._side_by_side(batch, tell) for batch in batches)
                return
            tell(f"Replaying {len(self.groups):,} recordings on {sized.workers} workers")
            yield from chain.from_iterable(pool.map(replace(self, groups=())._endings, batches, cost_s))

    def _endings(self, batch: Sequence[Group]) -> list[_Ending]:
        return list(self._side_by_side(batch, quiet))

    def _side_by_side(self, batch: Sequence[Group], tell: Tell) -> Iterator[_Ending]:
        """All advance in step, so that their twins share the vector lanes."""
        np.empty(KEPT_BYTES, np.uint8)
        outcomes = [Outcome("", self.model.rate_hz) for _ in batch]
        running = {
            number: self._reports(group, self._monitor(), outcomes[number], tell)
            for number, group in enumerate(batch)
        }
        errors = dict[int, Exception]()
        for number, outcome in enumerate(outcomes):
            while number in running:
                steps = together([partial(next, each, None) for each in running.values()], self.device)
                for place, step in zip(list(running), steps, strict=True):
                    if not isinstance(step, Report):
                        del running[place]
                    if isinstance(step, Exception):
                        errors[place] = step
            yield errors.get(number, outcome)
            if number in errors:
                return

    def _reports(self, group: Group, monitor: Monitor, outcome: Outcome, tell: Tell) -> Iterator[Report]:
        tell("Reading")
        for report in reports(monitor, (each.for_model(self.model, self.table) for each in group), outcome):
            tell(f"Replaying: {outcome.samples / outcome.rate_hz:.0f} s")
            yield report

    def _monitor(self) -> Monitor:
        if not self.limits:
            return Monitor(self.model)
        from twin.alarms.crossings import LimitedMonitor

        return LimitedMonitor(self.model, self.limits)


def _batches(groups: Sequence[Group], most: int, workers: int) -> list[Sequence[Group]]:
    """Consecutive and about equally long, as few as give each worker the same number."""
    count = min(len(groups), workers * math.ceil(len(groups) / most / workers))
    edges = [len(groups) * number // max(count, 1) for number in range(count + 1)]
    return [groups[start:stop] for start, stop in pairwise(edges)]


def limits_of(texts: Sequence[str], model: Model) -> list["Limit"]:
    if not texts:
        return []
    from twin.alarms.limits import Limit, check_limits

    check_limits(limits := [Limit.parse(text) for text in texts], model)
    return limits
