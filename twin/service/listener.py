"""The subscription to the broker: a persistent session at QoS 1, acknowledged by hand.

One thread makes each connection, since that can block. The engine's thread then reads it, because a second
Python thread would wait for the interpreter's lock at every packet.
"""

import logging
import math
import ssl
import threading
import time
from collections.abc import Collection, Mapping

from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from twin.errors import InputError
from twin.service.link import Link, Message
from twin.wire.mqtt import KEEPALIVE_S, Broker

BATCH_MESSAGES = 256
WINDOW_MESSAGES = 900
"""Mosquitto's own is 20. Past 1,000 unsent packets it drops any packet, even its answer to a subscription."""
SESSION_EXPIRY_S = 30 * 86_400
_RETRY_S = (0.1, 2.0)
_PROBE_S = 1.5
_GATHERING_S = 0.025
_HIGH_LOAD_HZ = 200
_GATHERING_STEP_S = {MQTTProtocolVersion.MQTTv5: 0.005, MQTTProtocolVersion.MQTTv311: 0.001}
_PROTOCOLS = {"5": [MQTTProtocolVersion.MQTTv5], "3.1.1": [MQTTProtocolVersion.MQTTv311]}
_PROTOCOLS["auto"] = _PROTOCOLS["5"] + _PROTOCOLS["3.1.1"]
_WRONG_CREDENTIALS = ("Not authorized", "Bad user name or password")

_log = logging.getLogger(__name__)


class _RefusedError(ConnectionError):
    """Trying again with the same settings is unlikely to help."""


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
        self._link: Link | None = None
        self.subscribed = threading.Event()
        self.since_s: float | None = None
        """The steady time at which this connection was made."""
        self.problem: str | None = None
        self.connections = 0
        self._rate_hz, self._received_s = 0.0, time.monotonic()

    def keep_connected(self, stopping: threading.Event) -> None:
        """A broker that is away is waited for. One that refuses our first attempt is an InputError."""
        pause_s = _RETRY_S[0]
        while not stopping.is_set():
            started_s = time.monotonic()
            self._try_to_connect()
            if self.subscribed.is_set():
                topics = next(iter(self._topics)) if len(self._topics) == 1 else f"{len(self._topics)} topics"
                _log.info("connected to %s and subscribed to %s", self._broker, topics)
            while self.subscribed.is_set() and not stopping.wait(_RETRY_S[0]):
                pass
            # A connection that ends at once, as when another client has our id, counts as a failure.
            lasted = time.monotonic() - started_s > _RETRY_S[1]
            pause_s = _RETRY_S[0] if lasted else min(2 * pause_s, _RETRY_S[1])
            stopping.wait(pause_s)

    def visit(self) -> None:
        """Only bring the session's subscriptions up to date. What it holds stays with the broker."""
        self._try_to_connect()
        if not self._link:
            raise ConnectionError(self.problem)
        self.close()

    def leave(self, filters: Collection[str]) -> None:
        """Unsubscribe, also on any later connection."""
        self._topics = {topic: self._topics[topic] for topic in self._topics.keys() - set(filters)}
        self._former = [*self._former, *filters]
        if filters and (link := self._link):
            link.client.unsubscribe(list(filters))

    def receive(self, timeout_s: float) -> list[Message]:
        """The next messages, which must be acknowledged before this is called again.

        Under a high load, and unless `timeout_s` is zero, the first waits a moment for others.
        """
        if not self.subscribed.wait(timeout_s) or not (link := self._link):
            return []
        link.read(timeout_s)
        if timeout_s and link.messages and self._rate_hz > _HIGH_LOAD_HZ:
            self._gather(link)
        if not (link.alive or link.messages):
            self._drop(link)
        messages, before_s, self._received_s = link.pop(BATCH_MESSAGES), self._received_s, time.monotonic()
        self._rate_hz = self._rate_hz * math.exp(before_s - self._received_s) + len(messages)
        return messages

    def acknowledge(self, messages: list[Message], unwanted: Collection[str] = ()) -> None:
        if link := self._link:
            link.acknowledge(messages)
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

    def _gather(self, link: Link) -> None:
        """Each batch costs a write to the disk, and leaves some vector lanes idle.

        At QoS 1 a step that brings nothing ends it: the broker may be waiting for our acknowledgements.
        """
        count, deadline_s = 0, (link.messages[0].arrived_s or 0) + _GATHERING_S
        while (
            link.alive
            and len(link.messages) < BATCH_MESSAGES
            and (left_s := deadline_s - time.monotonic()) > 0
        ):
            if link.messages[-1].packet and count == len(link.messages):
                break
            count = len(link.messages)
            time.sleep(min(left_s, _GATHERING_STEP_S[link.client.protocol]))
            link.read(0)

    def _drop(self, link: Link) -> None:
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
                self.subscribed.set()
                return
        self._report(reason)

    def _connect(self, protocol: MQTTProtocolVersion) -> Link:
        options = {"client_id": self._client_id, "manual_ack": True, "reconnect_on_failure": False}
        address = self._broker.host, self._broker.port, KEEPALIVE_S
        if protocol == MQTTProtocolVersion.MQTTv5:
            link = Link(self._broker.new_client(protocol=protocol, **options))
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = SESSION_EXPIRY_S
            properties.ReceiveMaximum = WINDOW_MESSAGES
            link.client.connect(*address, clean_start=False, properties=properties)
        else:
            link = Link(self._broker.new_client(protocol=protocol, clean_session=False, **options))
            link.client.connect(*address)
        try:
            # Some brokers meet a version that they do not know with silence.
            (reason,) = link.answer() if protocol == self._protocols[-1] else link.answer(_PROBE_S)
            if reason.is_failure:
                failure = _RefusedError if str(reason) in _WRONG_CREDENTIALS else ConnectionError
                raise failure(f"it answered: {reason}")
            if self._former:
                link.client.unsubscribe(list(self._former))
            if not self._topics:
                return link
            link.client.subscribe([(topic, 1) for topic in self._topics])
            for topic, reason in zip(self._topics, link.answer(), strict=False):
                if reason.is_failure and self._topics[topic]:
                    raise _RefusedError(f"it refused the subscription to {topic}: {reason}")
        except OSError:
            link.client.disconnect()
            raise
        return link
