"""One connection to the broker, and what it has brought. A message's id means nothing on another one."""

import logging
import select
import ssl
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from twin.wire.mqtt import CONNECT_TIMEOUT_S

MAX_UNLOGGED_BYTES = 64 * 2**20
_MESSAGE_OVERHEAD_BYTES = 1000
_LONGEST_READ_S = 0.02

_log = logging.getLogger(__name__)


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool = False
    packet: int = 0
    """Its id at QoS 1."""
    again: bool = False
    """The broker may have sent it before."""
    arrived_s: float | None = None
    """The earliest steady time at which it can have reached our socket."""


class Link:
    def __init__(self, client: Client) -> None:
        self.client, self.alive = client, True
        self.messages: deque[Message] = deque()
        self.drained_s = time.monotonic()
        """When the socket was last found empty."""
        self._answers: list[list[ReasonCode]] = []
        self._size = 0
        client.on_message = self._keep
        client.on_connect = lambda _client, _data, _flags, reason, _: self._answers.append([reason])
        client.on_subscribe = lambda _client, _data, _id, reasons, _: self._answers.append(reasons)

    def answer(self, patience_s: float = CONNECT_TIMEOUT_S) -> list[ReasonCode]:
        """It may stand behind a whole window of messages, so each of those renews our patience."""
        deadline_s, size = time.monotonic() + patience_s, self._size
        while not self._answers and self.alive and time.monotonic() < deadline_s:
            self.read(0.1, most_bytes=2**62)
            if self._size > size:
                deadline_s, size = time.monotonic() + patience_s, self._size
        if not self._answers:
            raise ConnectionError("it does not answer as an MQTT broker, or wants TLS or a certificate")
        return self._answers.pop(0)

    def read(self, timeout_s: float, most_bytes: int = MAX_UNLOGGED_BYTES) -> None:
        """Take in the packets that have come, waiting so long for the first."""
        client = self.client
        try:
            self._receive(most_bytes)
            is_empty = self.alive and not (self.messages or self._answers)
            if timeout_s and is_empty:
                self._has_bytes(timeout_s)
                self.drained_s = time.monotonic()
                self._receive(most_bytes)
            if (client.want_write() and client.loop_write()) or client.loop_misc():
                self.alive = False
        except Exception as error:  # paho lets the errors of a malformed packet through.
            _log.debug("the connection has failed: %r", error)
            self.alive = False

    def pop(self, most: int) -> list[Message]:
        messages = [self.messages.popleft() for _ in range(min(len(self.messages), most))]
        self._size -= sum(len(each.payload) + _MESSAGE_OVERHEAD_BYTES for each in messages)
        return messages

    def acknowledge(self, messages: Iterable[Message]) -> None:
        if any(self.client.ack(each.packet, 1) for each in messages if each.packet):
            self.alive = False

    def _receive(self, most_bytes: int) -> None:
        deadline_s = time.monotonic() + _LONGEST_READ_S
        while self.alive and (size := self._size) < most_bytes and (now_s := time.monotonic()) < deadline_s:
            self.alive = not self.client.loop_read()
            if self._size == size and not self._has_bytes(0):
                self.drained_s = now_s
                return

    def _has_bytes(self, patience_s: float) -> bool:
        if not (connection := self.client.socket()):
            return False
        is_decrypted = isinstance(connection, ssl.SSLSocket) and connection.pending() > 0
        return is_decrypted or bool(select.select([connection], [], [], patience_s)[0])

    def _keep(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        self._size += len(message.payload) + _MESSAGE_OVERHEAD_BYTES
        packet = message.mid if message.qos else 0
        self.messages.append(
            Message(
                message.topic,
                bytes(message.payload),
                bool(message.retain),
                packet,
                bool(message.dup),
                self.drained_s,
            )
        )
