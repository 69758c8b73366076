"""What may be asked of one running engine. Any thread may call it, and each answer can be pickled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from twin.alarms.alarm import Alarm
from twin.alarms.book import AlarmBook
from twin.alarms.journal import Journal
from twin.alarms.limits import Limit
from twin.alarms.outbox import Outbox
from twin.models import Model
from twin.outputs.courier import Courier
from twin.outputs.fatigue import Flight
from twin.outputs.plots.history import Histories
from twin.outputs.plots.plot_data import Json
from twin.outputs.timed import TimedReport
from twin.outputs.trends import Trends
from twin.service.desks.latency import BOUNDS_S
from twin.service.desks.overview import Overview, Row
from twin.service.desks.status import AssetStatus
from twin.service.engine import Engine
from twin.service.store.flight_book import latest_flights
from twin.service.store.scores import Scores
from twin.service.store.trend_book import TrendBook
from twin.signals import Floats


class Desk:
    """An unknown asset is a KeyError, an unknown alarm an InputError."""

    def __init__(self, engine: Engine, journal: Journal, couriers: Sequence[Courier], plots: bool) -> None:
        """With a `journal` of its own, a slow query does not hold up the engine."""
        self._engine, self._journal, self._couriers = engine, journal, couriers
        self._book, self._histories = AlarmBook(journal), Histories()
        self.alarm, self.acknowledge = self._book.get, self._book.acknowledge
        if plots:
            self.watch(lambda name, timed: self._histories.add(name, self.model(name), timed))

    def has(self, name: str) -> bool:
        return name in self._engine.assets

    def has_alarm(self, alarm_id: str) -> bool:
        return bool(self._journal.run("SELECT 1 FROM alarms WHERE id = ?", alarm_id))

    def overview(self, containing: str, limit: int) -> Overview:
        assets, text = self.assets(), containing.strip().lower()
        rows = [Row(each, self._histories.trend(each.name)) for each in assets if text in each.name.lower()]
        return Overview.of(Counter(each.status for each in assets), rows, limit)

    def assets(self) -> list[AssetStatus]:
        open_alarms = defaultdict(list)
        for alarm in self._book.alarms(open_only=True):
            open_alarms[alarm.asset].append(alarm)
        # A copy, since a fleet may grow meanwhile.
        return [asset.status(open_alarms[name]) for name, asset in self._engine.assets.copy().items()]

    def asset(self, name: str) -> AssetStatus:
        return self._engine.assets[name].status(self._book.alarms(name, open_only=True))

    def model(self, name: str) -> Model:
        return self._engine.assets[name].model

    def false_alarm_hours(self, *names: str) -> list[float | None]:
        """Of those assets, or else of all."""
        return [self.model(name).false_alarm_hours for name in names or self._engine.assets.copy()]

    def plots(self, name: str, span: int) -> Json:
        return self._histories.view(name, self.model(name), span)

    def alarms(self, asset: str | None = None, open_only: bool = False, limit: int = 500) -> list[Alarm]:
        return self._book.alarms(asset, open_only, limit)

    def flights(self, name: str, limit: int) -> list[Flight]:
        """Newest first."""
        return latest_flights(self._journal, name, limit)

    def history(self, name: str, seconds: float = 3600, points: int = 1000) -> tuple[Floats, Floats]:
        """Times and peak scores of the last `seconds` of the data's time."""
        asset = self._engine.assets[name]
        # A span shorter than a block would leave holes that look like a lack of verdicts.
        blocks = max(1, int(seconds * asset.model.rate_hz / asset.model.block_samples))
        return Scores(self._journal, name).peaks(asset.tracker.time_s or 0.0, seconds, min(points, blocks))

    def trends(self, name: str, seconds: float) -> Trends:
        """Of the last `seconds` of the data's time."""
        end_s = self._engine.assets[name].tracker.time_s or 0.0
        return TrendBook(self._journal, name).between(end_s - seconds, end_s)

    def limits(self, name: str) -> Sequence[Limit]:
        return self._engine.assets[name].settings.limits

    def conditions(self, name: str) -> list[tuple[str, float, str, float]]:
        """Each one's name, value (NaN before the first), unit and age in seconds."""
        asset = self._engine.assets[name]
        heard, channels = asset.intake.stream.conditions, asset.model.channels
        raw = np.array([heard[each].value if each in heard else None for each in channels], float)
        values = dict(zip(channels, asset.model.wiring.physical(raw).tolist(), strict=True))
        return [(each, values[each], asset.model.units.get(each, ""), heard[each].quiet_s) for each in heard]

    def watch(self, callback: Callable[[str, TimedReport], None]) -> None:
        """The callback gets each report that has blocks, on the engine's thread."""
        self._engine.on_report.append(
            lambda name, timed: callback(name, timed) if len(timed.report.ends) else None
        )

    def counts(self) -> dict[tuple[str, str], float]:
        """By kind, and by destination or bound. Those of several workers add up."""
        depths = Outbox(self._journal).depths()
        latency = self._engine.latency
        counts = {("dropped", ""): self._engine.dropped, ("latency_s", ""): latency.total_s}
        for bound_s, count in zip(BOUNDS_S, accumulate(latency.counts), strict=True):
            counts["latency", str(bound_s).replace("inf", "+Inf")] = count
        for courier in self._couriers:
            counts["waiting", courier.name] = depths.get(courier.name, 0)
            for kind in "delivered", "failures", "abandoned":
                counts[kind, courier.name] = getattr(courier, kind)
        return counts
