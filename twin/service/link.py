"""One connection to the broker, and what it has brought. A message's id means nothing on another one.

paho speaks the protocol, but for the two packets that come by the thousand: it takes four system calls and
20 microseconds to read a PUBLISH, and one more call for each PUBACK.
"""

import io
import logging
import select
import ssl
import struct
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.enums import MessageType, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from twin.wire.mqtt import CONNECT_TIMEOUT_S

MAX_UNLOGGED_BYTES = 64 * 2**20
_MESSAGE_OVERHEAD_BYTES = 1000
_READ_BYTES = 2**16
_LONGEST_READ_S = 0.02
_PUBLISH, _PUBACK = int(MessageType.PUBLISH), int(MessageType.PUBACK)
_RETAIN, _QOS, _DUP = 0x01, 0x06, 0x08
_ACKNOWLEDGEMENT = struct.Struct("!BBH")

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
        self._has_properties = client.protocol == MQTTProtocolVersion.MQTTv5
        self._unparsed, self._size = bytearray(), 0
        self._for_paho = io.BytesIO()
        client._sock_recv = lambda bufsize: self._for_paho.read(bufsize)  # type: ignore[method-assign]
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
            if timeout_s and is_empty and (connection := client.socket()):
                select.select([connection], [], [], timeout_s)
                self.drained_s = time.monotonic()
                self._receive(most_bytes)
            if (client.want_write() and client.loop_write()) or client.loop_misc():
                self.alive = False
        except Exception as error:  # paho too lets the errors of a malformed packet through.
            _log.debug("the connection has failed: %r", error)
            self.alive = False

    def pop(self, most: int) -> list[Message]:
        messages = [self.messages.popleft() for _ in range(min(len(self.messages), most))]
        self._size -= sum(len(each.payload) + _MESSAGE_OVERHEAD_BYTES for each in messages)
        return messages

    def acknowledge(self, messages: Iterable[Message]) -> None:
        packets = b"".join(
            [_ACKNOWLEDGEMENT.pack(_PUBACK, 2, each.packet) for each in messages if each.packet]
        )
        if packets and self.client._packet_queue(_PUBACK, packets, 0, 1):
            self.alive = False

    def _receive(self, most_bytes: int) -> None:
        deadline_s = time.monotonic() + _LONGEST_READ_S
        while self.alive and self._size < most_bytes and (now_s := time.monotonic()) < deadline_s:
            try:
                connection = self.client.socket()
                received = connection.recv(_READ_BYTES) if connection else b""
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                self.drained_s = now_s
                return
            self.alive = bool(received)
            self._unparsed += received
            with memoryview(self._unparsed) as view:
                parsed = self._parse(view)
            del self._unparsed[:parsed]

    def _parse(self, view: memoryview) -> int:
        """The number of bytes in whole packets."""
        first = 0
        while self.alive:
            try:
                length, start = _variable_integer(view, first + 1)
            except IndexError:
                break
            if (end := start + length) > len(view):
                break
            if view[first] & 0xF0 == _PUBLISH:
                self._keep(view[first], view[start:end])
            else:
                self._for_paho = io.BytesIO(view[first:end])
                self.alive = not self.client.loop_read()
            first = end
        return first

    def _keep(self, flags: int, body: memoryview) -> None:
        start = 2 + (body[0] << 8 | body[1])
        topic, packet = str(body[2:start], "utf-8", "replace"), 0
        if flags & _QOS:
            packet, start = body[start] << 8 | body[start + 1], start + 2
        if self._has_properties:
            start = sum(_variable_integer(body, start))
        payload = bytes(body[start:])
        self._size += len(payload) + _MESSAGE_OVERHEAD_BYTES
        self.messages.append(
            Message(topic, payload, bool(flags & _RETAIN), packet, bool(flags & _DUP), self.drained_s)
        )


def _variable_integer(view: memoryview, start: int) -> tuple[int, int]:
    """MQTT's length of one to four bytes, and where it ends."""
    value = 0
    for place in range(4):
        byte = view[start + place]
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    raise ValueError("a length has more than four bytes")
