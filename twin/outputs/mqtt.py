"""Notices on PREFIX/ASSET/alarms, with the retained PREFIX/ASSET/status and PREFIX/monitor."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote

from paho.mqtt.client import Client

from twin.outputs.notice import Notice
from twin.outputs.sink import DeliveryError
from twin.wire.mqtt import CONNECT_TIMEOUT_S, Broker


class MqttOutput:
    """Only a monitor `announces` itself: a test notice must not mark a running one offline."""

    def __init__(self, broker: Broker, prefix: str, announces: bool) -> None:
        self._broker, self._prefix, self._announces = broker, prefix, announces
        self._lock = threading.Lock()
        self._client: Client | None = None
        self._retained: dict[str, bytes] = {}

    def send(self, body: bytes) -> None:
        with self._lock:
            self._connect()
            self._publish({self._topic(Notice.from_json(body).alarm.asset, "alarms"): body}, retain=False)

    def show(self, statuses: Mapping[str, bytes]) -> None:
        """Publish the assets' statuses that have changed; all of them on a new connection."""
        wanted = {self._topic(asset, "status"): status for asset, status in statuses.items()}
        wanted[f"{self._prefix}/monitor"] = b"online"
        with self._lock:
            self._connect()
            changed = {topic: body for topic, body in wanted.items() if self._retained.get(topic) != body}
            self._publish(changed, retain=True)
            self._retained = wanted

    def close(self) -> None:
        with self._lock:
            if self._announces and self._client:
                with suppress(DeliveryError):
                    self._publish({f"{self._prefix}/monitor": b"offline"}, retain=True)
            self._disconnect()

    def _topic(self, asset: str, leaf: str) -> str:
        return f"{self._prefix}/{quote(asset, safe='')}/{leaf}"

    def _connect(self) -> None:
        if self._client and self._client.is_connected():
            return
        self._disconnect()
        # Retries are the outbox's: paho's own on top of them would deliver twice.
        client = self._broker.new_client(reconnect_on_failure=False)
        if self._announces:
            client.will_set(f"{self._prefix}/monitor", b"offline", qos=1, retain=True)
        try:
            self._client = self._broker.connect(client)
        except ConnectionError as error:
            raise DeliveryError(str(error)) from None

    def _publish(self, messages: Mapping[str, bytes], retain: bool) -> None:
        assert self._client
        sent = [self._client.publish(topic, body, qos=1, retain=retain) for topic, body in messages.items()]
        for message in sent:
            with suppress(RuntimeError):  # Raised when the connection is gone.
                message.wait_for_publish(CONNECT_TIMEOUT_S)
                if message.is_published():
                    continue
            self._disconnect()
            raise DeliveryError(f"{self._broker} did not confirm the message")

    def _disconnect(self) -> None:
        if self._client:
            self._client.disconnect()
            self._client.loop_stop()
        self._client, self._retained = None, {}
