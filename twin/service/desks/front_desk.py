"""The desks of all workers as one. Any thread may call it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

from twin.alarms.alarm import Alarm
from twin.errors import InputError
from twin.outputs.timed import TimedReport
from twin.service.desks.desk import Desk
from twin.service.desks.metrics import render_metrics
from twin.service.desks.overview import Overview
from twin.service.desks.status import AssetStatus, Health

METERED_ASSETS = 5000
"""Beyond so many, only the worst have metrics of their own."""
_ASKED_AT_ONCE = 16

_Answer = TypeVar("_Answer")


class AwayError(OSError):
    """A worker does not answer."""


class FrontDesk:
    """Lists leave out a worker that is away, and `health` says so."""

    def __init__(self, desks: Sequence[Desk], health: Callable[[], Health]) -> None:
        self._desks, self.health = desks, health
        self._known: dict[str, Desk] = {}
        self._askers = ThreadPoolExecutor(_ASKED_AT_ONCE, "asker")

    def of(self, name: str) -> Desk:
        """An unknown asset is a KeyError."""
        if name not in self._known:
            self._known[name] = self._find(lambda desk: desk.has(name), KeyError(name))
        return self._known[name]

    def of_alarm(self, alarm_id: str) -> Desk:
        unknown = InputError(f"there is no alarm with the id {alarm_id!r}")
        return self._find(lambda desk: desk.has_alarm(alarm_id), unknown)

    def asset(self, name: str) -> AssetStatus:
        return self.of(name).asset(name)

    def alarm(self, alarm_id: str) -> Alarm:
        return self.of_alarm(alarm_id).alarm(alarm_id)

    def assets(self) -> list[AssetStatus]:
        return list(chain.from_iterable(self._ask(lambda desk: desk.assets())))

    def false_alarm_hours(self) -> list[float | None]:
        return list(chain.from_iterable(self._ask(lambda desk: desk.false_alarm_hours())))

    def alarms(self, asset: str | None = None, open_only: bool = False, limit: int = 500) -> list[Alarm]:
        """Open ones first, then newest first."""
        alarms = chain.from_iterable(self._ask(lambda desk: desk.alarms(asset, open_only, limit)))
        return sorted(alarms, key=lambda alarm: (alarm.state == "resolved", -alarm.raised_at))[:limit]

    def overview(self, containing: str, limit: int) -> Overview:
        return Overview.joined(self._ask(lambda desk: desk.overview(containing, limit)), limit)

    def metrics(self) -> bytes:
        totals = defaultdict[tuple[str, str], float](float)
        for counts in self._ask(lambda desk: desk.counts()):
            for key, count in counts.items():
                totals[key] += count
        return render_metrics(self.health(), self.overview("", METERED_ASSETS), totals)

    def watch(self, callback: Callable[[str, TimedReport], None]) -> None:
        """Only for a monitor in one process: reports do not leave their worker."""
        (desk,) = self._desks
        desk.watch(callback)

    def _ask(self, question: Callable[[Desk], _Answer]) -> list[_Answer]:
        def ask(desk: Desk) -> list[_Answer]:
            try:
                return [question(desk)]
            except AwayError:
                return []

        answers = (self._askers.map if len(self._desks) > 1 else map)(ask, self._desks)
        return list(chain.from_iterable(answers))

    def _find(self, has: Callable[[Desk], bool], unknown: Exception) -> Desk:
        answers = self._ask(lambda desk: [desk] * has(desk))
        for desk in chain.from_iterable(answers):
            return desk
        raise unknown if len(answers) == len(self._desks) else AwayError("a worker is away; try again soon")
