"""Notices as alerts of Alertmanager's API v2."""

import orjson

from twin.alarms.wording import format_time
from twin.outputs.http import Endpoint
from twin.outputs.notice import Notice

ALERTS_PATH = "/api/v2/alerts"
REFRESH_S = 60.0
"""Alertmanager forgets its alerts when it restarts, and expects open ones to be sent again."""
_LIFETIME_S = 30 * 86_400.0
"""With no end given it resolves an alert after five quiet minutes, but damage outlasts a stopped monitor."""
_TEST_LIFETIME_S = 300.0


class Alertmanager:
    def __init__(self, endpoint: Endpoint) -> None:
        base = endpoint.url.path.rstrip("/").removesuffix(ALERTS_PATH)
        endpoint.url = endpoint.url.copy_with(path=base + ALERTS_PATH)
        self._endpoint = endpoint

    def send(self, body: bytes) -> None:
        notice = Notice.from_json(body)
        lifetime_s = {"resolved": 0.0, "test": _TEST_LIFETIME_S}.get(notice.state, _LIFETIME_S)
        alerts = [_alert(notice, notice.alarm.severity, lifetime_s)]
        if notice.alarm.severity == "critical" and notice.state in ("escalated", "resolved"):
            # Labels are an alert's identity, so the warning is another alert and has to be ended.
            alerts.append(_alert(notice, "warning", 0.0))
        self._endpoint.post_json(orjson.dumps(alerts))


def _alert(notice: Notice, severity: str, lifetime_s: float) -> dict[str, object]:
    """On the wall clock: Alertmanager compares these times with its own."""
    alarm = notice.alarm
    return {
        "labels": {
            "alertname": "twin_test" if notice.state == "test" else f"twin_{alarm.kind.replace('-', '_')}",
            "asset": alarm.asset,
            "kind": alarm.kind,
            "severity": severity,
            "alarm": alarm.id,
        },
        "annotations": {"summary": alarm.summary, "description": notice.text},
        "startsAt": format_time(min(alarm.raised_at, notice.created_at)),
        "endsAt": format_time(notice.created_at + lifetime_s),
    }
