"""A model over many recordings. The outcomes do not depend on how the work is shared out."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from twin.bulk.exports import Exports
from twin.devices import Device
from twin.errors import InputError
from twin.models import Model
from twin.monitor import Monitor
from twin.pool import Pool
from twin.replaying import Outcome, replay
from twin.signals.wiring import Sensor
from twin.sources.source import InMemory, Source, nothing_within
from twin.together import FULL_CPU_BATCH, Team, together

if TYPE_CHECKING:
    from twin.alarms.limits import Limit
    from twin.backtesting.result import Backtest

COST_S_PER_BYTE, COST_S_PER_FILE = 1.5e-8, 0.01
MOST_HELD_BYTES = 200_000_000
"""Of files that can only be read whole, no more are under way at once."""

Group = Sequence[Source | InMemory]
"""Recordings that are joined end to end."""
Tell = Callable[[str], None]
_Ending = Outcome | Exception | None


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
        ending = None
        for ending in filter(None, endings):
            if isinstance(ending, Exception):
                raise ending
            yield ending
        if ending is None:
            raise nothing_within(list(chain(*self.groups)))

    def _in_turn(self, monitor: Callable[[], Monitor], tell: Tell) -> Iterator[_Ending]:
        for group in self.groups:
            yield from together([partial(self._replayed, group, monitor, tell)], self.device)

    def _shared_out(self, pool: Pool, tell: Tell) -> Iterator[_Ending]:
        sources = list(chain(*self.groups))
        cost_s = sum(COST_S_PER_FILE + COST_S_PER_BYTE * source.size_bytes for source in sources)
        held_bytes = max((source.held_bytes(self.model) for source in sources), default=0)
        most = min(FULL_CPU_BATCH, max(1, MOST_HELD_BYTES // (held_bytes + 1)))
        with pool.sized(len(self.groups), cost_s * (self.device == "cpu")) as pool:
            batches = _batches(self.groups, most, pool.workers or 1)
            if pool == Pool(1):
                yield from chain.from_iterable(self._side_by_side(batch, tell) for batch in batches)
                return
            tell(f"Replaying {len(self.groups):,} recordings on {pool.workers} workers")
            yield from chain.from_iterable(pool.map(replace(self, groups=())._endings, batches))

    def _endings(self, batch: Sequence[Group]) -> list[_Ending]:
        return list(self._side_by_side(batch, quiet))

    def _side_by_side(self, batch: Sequence[Group], tell: Tell) -> Iterator[_Ending]:
        """So that their twins share the vector lanes."""
        team, endings = Team[Outcome | None](self.device), dict[int, _Ending]()
        for number, group in enumerate(batch):
            team.add(number, partial(self._replayed, group, self._monitor, tell))
        for number in range(len(batch)):
            while number not in endings:
                endings.update(team.step())
            yield endings[number]
            if isinstance(endings[number], Exception):
                return

    def _replayed(self, group: Group, monitor: Callable[[], Monitor], tell: Tell) -> Outcome | None:
        """None if there are no samples in the span that was asked for."""
        tell(f"Reading {group[0].name}")
        model, recordings = self.model, (source.for_model(self.model, self.table) for source in group)
        if (begun := next(((piece, rest) for rest in recordings for piece in rest), None)) is None:
            return None
        whole = chain([chain(iter([begun[0]]), begun[1])], recordings)
        first = replace(begun[0], channels={})
        del begun

        def seconds() -> float:
            pieces = (piece for source in group for piece in source.for_model(model))
            return sum(len(piece) / (piece.rate_hz or model.rate_hz) for piece in pieces)

        run = partial(
            replay,
            model,
            whole,
            lambda report: tell(f"Replaying: {report.ends.max(initial=0) / model.rate_hz:.0f} s"),
            monitor=monitor(),
        )
        return self.exports.following(run, model, first, len(group), seconds)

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
