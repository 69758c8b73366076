"""What the pages show of a running monitor."""

import io
import time
from itertools import repeat
from typing import Any

from twin.alarms.alarm import Alarm
from twin.outputs.timed import TimedReport
from twin.outputs.trend_table import write_trends
from twin.service.desk import Desk
from twin.service.status import WORST_FIRST, AssetStatus
from twin.web.history import History
from twin.web.plot_data import Json
from twin.web.trend_view import trend_view

ASSET_ALARMS = 20
ASSET_FLIGHTS = 20
LISTED_ALARMS = 2000


class Live:
    """Follows the desk's reports, and answers each page's question. An unknown asset is a KeyError."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._histories: dict[str, History] = {}
        desk.watch(self._add)

    def fleet(self) -> Json:
        rows = [self._fleet_row(asset) for asset in self._desk.assets()]
        return self._page(assets=sorted(rows, key=_worst_first))

    def asset(self, name: str, span: int) -> Json:
        status, model = self._desk.asset(name), self._desk.model(name)
        history = self._histories.get(name) or History(model)
        conditions = [
            {"name": each, "value": value, "unit": model.units.get(each, ""), "age_s": int(age_s)}
            for each, value, age_s in self._desk.conditions(name)
        ]
        return self._page(
            asset=vars(status)
            | {
                "quiet_s": _quiet_s(status),
                "false_alarm_hours": model.false_alarm_hours,
                "conditions": conditions,
            },
            alarms=[shown(alarm) for alarm in self._desk.alarms(name, limit=ASSET_ALARMS)],
            flights=[each.as_dict() for each in self._desk.flights(name, ASSET_FLIGHTS)]
            if status.fatigue
            else [],
            view=history.view(span),
        )

    def scores(self, name: str, seconds: int) -> Json:
        times_s, scores = self._desk.history(name, seconds=seconds, points=1200)
        return self._page(times_s=times_s.tolist(), scores=scores.tolist())

    def trends(self, name: str, seconds: int) -> Json:
        trends = self._desk.trends(name, seconds)
        return self._page(**trend_view(trends, self._desk.limits(name)), has_any=bool(trends.series))

    def trends_csv(self, name: str, seconds: int) -> bytes:
        trends, file = self._desk.trends(name, seconds), io.BytesIO()
        write_trends(file, "asset", trends.series, zip(repeat(name), trends.times_s.tolist(), trends.figures))
        return file.getvalue()

    def alarms(self) -> Json:
        return self._page(alarms=[shown(alarm) for alarm in self._desk.alarms(limit=LISTED_ALARMS)])

    def _page(self, **content: Any) -> Json:
        return {"problems": self._desk.health().problems, **content}

    def _add(self, name: str, timed: TimedReport) -> None:
        model = self._desk.model(name)
        if name not in self._histories or self._histories[name].model is not model:
            self._histories[name] = History(model)
        self._histories[name].add(timed)

    def _fleet_row(self, asset: AssetStatus) -> Json:
        history = self._histories.get(asset.name)
        return {
            "name": asset.name,
            "status": asset.status,
            "severity": asset.severity,
            "score": asset.score,
            "trend": history.trend() if history else [],
            "quiet_s": _quiet_s(asset),
            "problem": asset.problem,
            "faulty_channels": asset.faulty_channels,
        } | ({"fatigue": asset.fatigue, "flying": asset.flying} if asset.fatigue else {})


def shown(alarm: Alarm) -> Json:
    """An alarm without the path of its telemetry, which is the server's own business."""
    return vars(alarm) | {"telemetry": alarm.telemetry is not None, "cleared": alarm.resolved_time}


def _quiet_s(asset: AssetStatus) -> float | None:
    return None if asset.heard_at is None else round(time.time() - asset.heard_at, 1)


def _worst_first(row: Json) -> tuple[int, bool, float]:
    # The recent peak, rounded, so that rows do not trade places with every block.
    peak = max(filter(None, row["trend"]), default=0.0)
    return WORST_FIRST.index(row["status"]), row["severity"] != "critical", -round(peak, 1)
