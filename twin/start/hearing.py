"""Listening in on a broker, under an id of its own and leaving no session behind."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from twin.errors import InputError
from twin.wire.mqtt import CONNECT_TIMEOUT_S, Broker

MOST_WAITING_BYTES = 64 * 2**20
_MESSAGE_OVERHEAD_BYTES = 300


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    steady_s: float
    packet: int
    again: bool


class Ear:
    """Entering it connects and subscribes. It does both again when the connection is lost."""

    def __init__(self, broker: Broker, filters: Iterable[str]) -> None:
        self._broker, self._filters = broker, list(dict.fromkeys(filters))
        self._waiting: deque[Message] = deque()
        self._waiting_bytes, self._closed = 0, False
        self._answers: list[list[ReasonCode]] = []
        self._changed = threading.Condition()
        self.client = broker.new_client(client_id=f"twin-{secrets.token_hex(8)}")
        self.client.on_message, self.client.on_subscribe = self._keep, self._note_answer

    def __enter__(self) -> Self:
        self._broker.connect(self.client)
        self.client.on_connect = lambda *_: self._subscribe()
        try:
            self._subscribe()
            with self._changed:
                if not self._changed.wait_for(lambda: self._answers, CONNECT_TIMEOUT_S):
                    raise ConnectionError(f"{self._broker} did not confirm the subscription")
            for name, reason in zip(self._filters, self._answers[0], strict=False):
                if reason.is_failure:
                    raise InputError(f"{self._broker} refused the subscription to {name}: {reason}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self.client.disconnect()
        self.client.loop_stop()

    @property
    def reconnections(self) -> int:
        return len(self._answers) - 1

    def take(self, patience_s: float) -> list[Message]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, patience_s)
            messages, self._waiting, self._waiting_bytes = list(self._waiting), deque(), 0
            self._changed.notify_all()
        return messages

    def unsubscribe(self) -> None:
        """What the broker has already queued still comes."""
        self.client.unsubscribe(self._filters)

    def _subscribe(self) -> None:
        try:
            self.client.subscribe([(name, 1) for name in self._filters])
        except ValueError:
            raise InputError(f"{', '.join(self._filters)}: that is no MQTT topic or topic filter") from None

    def _note_answer(
        self, _client: Client, _data: object, _id: int, reasons: list[ReasonCode], _: object
    ) -> None:
        with self._changed:
            self._answers.append(reasons)
            self._changed.notify_all()

    def _keep(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._waiting_bytes < MOST_WAITING_BYTES)
            if not self._closed:
                now_s = time.monotonic()
                self._waiting.append(
                    Message(
                        message.topic, bytes(message.payload), message.retain, now_s, message.mid, message.dup
                    )
                )
                self._waiting_bytes += len(message.payload) + _MESSAGE_OVERHEAD_BYTES
                self._changed.notify_all()
