"""What the pages show of a running monitor."""

import io
import time
from itertools import repeat
from typing import Any

from twin.alarms.alarm import Alarm
from twin.outputs.plots.plot_data import Json
from twin.outputs.trend_table import write_trends
from twin.service.desks.front_desk import FrontDesk
from twin.service.desks.status import AssetStatus
from twin.web.trend_view import trend_view

ASSET_ALARMS = 20
ASSET_FLIGHTS = 20
LISTED_ALARMS = 2000
LISTED_ASSETS = 1000


class Live:
    """Answers each page's question. An unknown asset is a KeyError."""

    def __init__(self, front: FrontDesk) -> None:
        self._front = front

    def fleet(self, containing: str) -> Json:
        overview = self._front.overview(containing, LISTED_ASSETS)
        return self._page(
            counts=dict(overview.counts), limit=LISTED_ASSETS, assets=[_row(*row) for row in overview.rows]
        )

    def asset(self, name: str, span: int) -> Json:
        desk = self._front.of(name)
        status, (false_alarm_hours,) = desk.asset(name), desk.false_alarm_hours(name)
        conditions = [
            {"name": each, "value": value, "unit": unit, "age_s": int(age_s)}
            for each, value, unit, age_s in desk.conditions(name)
        ]
        return self._page(
            asset=vars(status)
            | {"quiet_s": _quiet_s(status), "false_alarm_hours": false_alarm_hours, "conditions": conditions},
            alarms=[shown(alarm) for alarm in desk.alarms(name, False, ASSET_ALARMS)],
            flights=[each.as_dict() for each in desk.flights(name, ASSET_FLIGHTS)] if status.fatigue else [],
            view=desk.plots(name, span),
        )

    def scores(self, name: str, seconds: int) -> Json:
        times_s, scores = self._front.of(name).history(name, seconds, 1200)
        return self._page(times_s=times_s.tolist(), scores=scores.tolist())

    def trends(self, name: str, seconds: int) -> Json:
        desk = self._front.of(name)
        trends = desk.trends(name, seconds)
        return self._page(**trend_view(trends, desk.limits(name)), has_any=bool(trends.series))

    def trends_csv(self, name: str, seconds: int) -> bytes:
        trends, file = self._front.of(name).trends(name, seconds), io.BytesIO()
        write_trends(file, "asset", trends.series, zip(repeat(name), trends.times_s.tolist(), trends.figures))
        return file.getvalue()

    def alarms(self) -> Json:
        return self._page(alarms=[shown(alarm) for alarm in self._front.alarms(limit=LISTED_ALARMS)])

    def _page(self, **content: Any) -> Json:
        return {"problems": self._front.health().problems, **content}


def _row(asset: AssetStatus, trend: list[float | None]) -> Json:
    return {
        "name": asset.name,
        "status": asset.status,
        "severity": asset.severity,
        "score": asset.score,
        "trend": trend,
        "quiet_s": _quiet_s(asset),
        "problem": asset.problem,
        "faulty_channels": asset.faulty_channels,
    } | ({"fatigue": asset.fatigue, "flying": asset.flying} if asset.fatigue else {})


def shown(alarm: Alarm) -> Json:
    """An alarm without the path of its telemetry, which is the server's own business."""
    return vars(alarm) | {"telemetry": alarm.telemetry is not None, "cleared": alarm.resolved_time}


def _quiet_s(asset: AssetStatus) -> float | None:
    return None if asset.heard_at is None else round(time.time() - asset.heard_at, 1)
