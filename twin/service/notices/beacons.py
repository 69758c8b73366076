"""What the monitor says of itself without being asked. It is the present state, so none of it is queued."""

import logging
import threading
import time
from collections.abc import Callable

import orjson

from twin.outputs.http import Endpoint
from twin.outputs.mqtt import MqttOutput
from twin.outputs.sink import DeliveryError
from twin.service.desks.status import AssetStatus, Health

_STATUS_EVERY_S = 0.25
_STATUS_SHARE = 0.02
"""Of the processor's time, at most: a large fleet's statuses follow more slowly."""
_RETRY_S = 1.0

_log = logging.getLogger(__name__)


def send_heartbeats(
    endpoint: Endpoint, every_s: float, health: Callable[[], Health], stopping: threading.Event
) -> None:
    """Only while the monitor works: it is their absence that tells others."""
    problem = None
    while not stopping.is_set():
        if healthy := health().ok:
            try:
                endpoint.post_json(orjson.dumps({"state": "heartbeat", "created_at": time.time()}))
                problem = None
            except DeliveryError as error:
                if problem != (problem := str(error)):
                    _log.warning("heartbeat: %s", problem)
        stopping.wait(every_s if healthy else min(every_s, _RETRY_S))


def _faults(asset: AssetStatus) -> dict[str, object]:
    return {"faulty_channels": asset.faulty_channels, "monitoring": asset.score is not None}


def show_statuses(
    output: MqttOutput,
    follows: Callable[[str], bool],
    assets: Callable[[], list[AssetStatus]],
    stopping: threading.Event,
) -> None:
    pause_s = 0.0
    while not stopping.wait(pause_s):
        began_s = time.thread_time()
        statuses = {
            asset.name: orjson.dumps(
                {
                    "asset": asset.name,
                    "status": asset.status,
                    "severity": asset.severity,
                    "alarms": asset.alarms,
                }
                | (_faults(asset) if asset.faulty_channels else {})
            )
            for asset in assets()
            if follows(asset.name)
        }
        try:
            output.show(statuses)
            pause_s = max(_STATUS_EVERY_S, (time.thread_time() - began_s) / _STATUS_SHARE)
        except DeliveryError as error:
            if pause_s != _RETRY_S:
                _log.warning("cannot publish the assets' status: %s", error)
            pause_s = _RETRY_S
