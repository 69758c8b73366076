"""The subscription to the broker: a persistent session at QoS 1, acknowledged by hand.

One thread makes each connection, since that can block. The engine's thread then reads it, because a second
Python thread would wait for the interpreter's lock at every packet.
"""

import logging
import select
import ssl
import threading
import time
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from twin.errors import InputError
from twin.wire.mqtt import CONNECT_TIMEOUT_S, KEEPALIVE_S, Broker

MAX_UNLOGGED_BYTES = 64 * 2**20
BATCH_MESSAGES = 256
WINDOW_MESSAGES = 900
"""Mosquitto's own is 20. Past 1,000 unsent packets it drops any packet, even its answer to a subscription."""
SESSION_EXPIRY_S = 30 * 86_400
_MESSAGE_OVERHEAD_BYTES = 1000
_RETRY_S = (0.1, 2.0)
_PROBE_S = 1.5
_SMALL_BYTES = 1024
_GATHERING_S = 0.05
_GATHERING_STEP_S = {MQTTProtocolVersion.MQTTv5: 0.005, MQTTProtocolVersion.MQTTv311: 0.001}
_PROTOCOLS = {"5": [MQTTProtocolVersion.MQTTv5], "3.1.1": [MQTTProtocolVersion.MQTTv311]}
_PROTOCOLS["auto"] = _PROTOCOLS["5"] + _PROTOCOLS["3.1.1"]
_WRONG_CREDENTIALS = ("Not authorized", "Bad user name or password")

_log = logging.getLogger(__name__)


class _RefusedError(ConnectionError):
    """Trying again with the same settings is unlikely to help."""


@dataclass
class _Link:
    """One connection, and what it has brought. A message's id means nothing on another connection."""

    client: Client
    answers: list[list[ReasonCode]] = field(default_factory=list)
    messages: deque[MQTTMessage] = field(default_factory=deque)
    size: int = 0

    def __post_init__(self) -> None:
        self.client.on_connect = lambda _client, _data, _flags, reason, _: self.answers.append([reason])
        self.client.on_subscribe = lambda _client, _data, _id, reasons, _: self.answers.append(reasons)
        self.client.on_message = lambda _client, _data, message: self._keep(message)

    def answer(self, patience_s: float = CONNECT_TIMEOUT_S) -> list[ReasonCode]:
        """It may stand behind a whole window of messages, so each of those renews our patience."""
        deadline_s, size = time.monotonic() + patience_s, self.size
        while not self.answers and time.monotonic() < deadline_s and self.loop(0.1):
            if self.size > size:
                deadline_s, size = time.monotonic() + patience_s, self.size
        if not self.answers:
            raise ConnectionError("it does not answer as an MQTT broker, or wants TLS or a certificate")
        return self.answers.pop(0)

    def loop(self, timeout_s: float) -> bool:
        """Move one packet. False once the connection is lost."""
        client = self.client
        try:
            # paho's own loop makes twice the system calls for each packet.
            if timeout_s and (connection := client.socket()):
                select.select([connection], [], [], timeout_s)
            return not (
                client.loop_read() or (client.want_write() and client.loop_write()) or client.loop_misc()
            )
        except Exception as error:  # paho lets the errors of a malformed packet through.
            _log.debug("unreadable packet: %r", error)
            return False

    def read(self, timeout_s: float) -> bool:
        """Move the packets that have come. False once the connection is lost."""
        size = -1
        while size < self.size < MAX_UNLOGGED_BYTES:
            size = self.size
            if not self.loop(timeout_s):
                return False
            timeout_s = 0
        return True

    def pop(self) -> MQTTMessage:
        self.size -= len(self.messages[0].payload) + _MESSAGE_OVERHEAD_BYTES
        return self.messages.popleft()

    def _keep(self, message: MQTTMessage) -> None:
        self.size += len(message.payload) + _MESSAGE_OVERHEAD_BYTES
        self.messages.append(message)


class Listener:
    def __init__(
        self,
        broker: Broker,
        client_id: str,
        protocol: str,
        topics: Mapping[str, bool],
        former: Collection[str] = (),
    ) -> None:
        """Each topic with whether it is needed. The session may remember `former` ones."""
        self._broker, self._client_id, self._topics, self._former = broker, client_id, topics, former
        self._protocols = _PROTOCOLS[protocol]
        self._link: _Link | None = None
        self.subscribed = threading.Event()
        self.since_s: float | None = None
        """The steady time at which this connection was made."""
        self.problem: str | None = None
        self.connections = 0

    def keep_connected(self, stopping: threading.Event) -> None:
        """A broker that is away is waited for. One that refuses our first attempt is an InputError."""
        pause_s = _RETRY_S[0]
        while not stopping.is_set():
            started_s = time.monotonic()
            self._try_to_connect()
            while self.subscribed.is_set() and not stopping.wait(_RETRY_S[0]):
                pass
            # A connection that ends at once, as when another client has our id, counts as a failure.
            lasted = time.monotonic() - started_s > _RETRY_S[1]
            pause_s = _RETRY_S[0] if lasted else min(2 * pause_s, _RETRY_S[1])
            stopping.wait(pause_s)

    def receive(self, timeout_s: float) -> list[MQTTMessage]:
        """The next messages, which must be acknowledged before this is called again."""
        if not self.subscribed.wait(timeout_s) or not (link := self._link):
            return []
        alive = link.read(0 if link.messages else timeout_s)
        # Small messages are worth gathering, since each batch costs a write to the disk. At QoS 1 a step that
        # brings none ends it: the broker may be waiting for our acknowledgements.
        count, deadline_s = 0, time.monotonic() + _GATHERING_S
        while alive and 0 < len(link.messages) < BATCH_MESSAGES and time.monotonic() < deadline_s:
            last = link.messages[-1]
            if len(last.payload) > _SMALL_BYTES or (last.qos and count == len(link.messages)):
                break
            count = len(link.messages)
            time.sleep(_GATHERING_STEP_S[link.client.protocol])
            alive = link.read(0)
        if not (alive or link.messages):
            self._drop(link)
        return [link.pop() for _ in range(min(len(link.messages), BATCH_MESSAGES))]

    def acknowledge(self, messages: list[MQTTMessage], unwanted: Collection[str] = ()) -> None:
        if link := self._link:
            for message in messages:
                link.client.ack(message.mid, message.qos)
            if former := set(unwanted).difference(self._topics):
                link.client.unsubscribe(list(former))

    def publish(self, topic: str, payload: bytes) -> None:
        if link := self._link:
            link.client.publish(topic, payload)

    def idle(self) -> None:
        """Keep the connection alive without taking from it."""
        if link := self._link:
            link.client.loop_misc()

    @property
    def waiting(self) -> bool:
        return bool((link := self._link) and link.messages)

    def close(self) -> None:
        if link := self._link:
            link.client.disconnect()

    def _drop(self, link: _Link) -> None:
        link.client.disconnect()
        self._link = self.since_s = None
        self._report("the connection was lost")
        self.subscribed.clear()

    def _report(self, reason: str) -> None:
        problem = f"the broker {self._broker} is out of reach: {reason}"
        if problem != self.problem:
            _log.warning("%s; trying again", problem)
        self.problem = problem

    def _try_to_connect(self) -> None:
        for protocol in self._protocols:
            try:
                self._link = self._connect(protocol)
            except (_RefusedError, ssl.SSLCertVerificationError) as error:
                if not self.connections:
                    raise InputError(f"cannot use the broker {self._broker}: {error}") from None
                reason = str(error)
            except OSError as error:
                reason = error.strerror or str(error)
            else:
                self.since_s, self.problem = time.monotonic(), None
                self.connections += 1
                topics = next(iter(self._topics)) if len(self._topics) == 1 else f"{len(self._topics)} topics"
                _log.info("connected to %s and subscribed to %s", self._broker, topics)
                self.subscribed.set()
                return
        self._report(reason)

    def _connect(self, protocol: MQTTProtocolVersion) -> _Link:
        options = {"client_id": self._client_id, "manual_ack": True, "reconnect_on_failure": False}
        address = self._broker.host, self._broker.port, KEEPALIVE_S
        if protocol == MQTTProtocolVersion.MQTTv5:
            link = _Link(self._broker.new_client(protocol=protocol, **options))
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = SESSION_EXPIRY_S
            properties.ReceiveMaximum = WINDOW_MESSAGES
            link.client.connect(*address, clean_start=False, properties=properties)
        else:
            link = _Link(self._broker.new_client(protocol=protocol, clean_session=False, **options))
            link.client.connect(*address)
        try:
            # Some brokers meet a version that they do not know with silence.
            (reason,) = link.answer() if protocol == self._protocols[-1] else link.answer(_PROBE_S)
            if reason.is_failure:
                failure = _RefusedError if str(reason) in _WRONG_CREDENTIALS else ConnectionError
                raise failure(f"it answered: {reason}")
            if self._former:
                link.client.unsubscribe(list(self._former))
            link.client.subscribe([(topic, 1) for topic in self._topics])
            for topic, reason in zip(self._topics, link.answer(), strict=False):
                if reason.is_failure and self._topics[topic]:
                    raise _RefusedError(f"it refused the subscription to {topic}: {reason}")
        except OSError:
            link.client.disconnect()
            raise
        return link
