"""The way to an MQTT broker, for publishers and subscribers alike."""

import socket
import ssl
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from twin.errors import InputError

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_S = 20
CONNECT_TIMEOUT_S = 5.0


@dataclass(frozen=True)
class Broker:
    """An address and the credentials for it. Its text form shows no credentials."""

    host: str
    port: int
    tls: ssl.SSLContext | None = None
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @classmethod
    def at(
        cls,
        url: str,
        username: str | None = None,
        password: str | None = None,
        ca_file: Path | None = None,
        cert_file: Path | None = None,
        key_file: Path | None = None,
    ) -> "Broker":
        """From mqtt://host[:port], or mqtts:// for TLS. The URL may hold user:password@ too."""
        try:
            parts = urlsplit(url.strip())
            port = parts.port or DEFAULT_PORTS[parts.scheme]
            host = (parts.hostname or "").encode("idna").decode()
        except (ValueError, KeyError):
            host = ""
        if not host:
            raise InputError("a broker's URL must look like mqtt://host:1883, or mqtts://host:8883 for TLS")
        if parts.scheme == "mqtt" and (ca_file or cert_file or key_file):
            raise InputError("certificates are given, but the broker's URL starts with mqtt://; use mqtts://")
        username = username or unquote(parts.username or "") or None
        password = password or unquote(parts.password or "") or None
        if password and not username:
            raise InputError("the broker's password needs a username")
        tls = tls_context(ca_file, cert_file, key_file) if parts.scheme == "mqtts" else None
        return cls(host, port, tls, username, password)

    def __str__(self) -> str:
        return f"{'mqtts' if self.tls else 'mqtt'}://{self.host}:{self.port}"

    def new_client(self, **options: Any) -> Client:
        """A client that is not connected yet; the options are paho's."""
        client = Client(CallbackAPIVersion.VERSION2, **options)
        client.connect_timeout = CONNECT_TIMEOUT_S
        client.reconnect_delay_set(1, 4)
        client.on_socket_open = _send_at_once
        if self.username:
            client.username_pw_set(self.username, self.password)
        if self.tls:
            client.tls_set_context(self.tls)
        return client

    def connect(self, client: Client | None = None) -> Client:
        """A connected MQTT 3.1.1 client whose thread runs and reconnects; ConnectionError if there is none.

        End it with `disconnect()` and `loop_stop()`.
        """
        client = client or self.new_client()
        answered = threading.Event()
        answer = "it did not answer"

        def on_connect(_client: Client, _data: object, _flags: object, reason: ReasonCode, _: object) -> None:
            nonlocal answer
            answer = str(reason)
            answered.set()

        client.on_connect = on_connect
        try:
            client.connect(self.host, self.port, KEEPALIVE_S)
        except OSError as error:
            raise ConnectionError(f"cannot connect to {self}: {error}") from None
        client.loop_start()
        if not (answered.wait(CONNECT_TIMEOUT_S) and client.is_connected()):
            client.disconnect()
            client.loop_stop()
            raise ConnectionError(f"cannot connect to {self}: {answer}")
        return client


def tls_context(
    ca_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None
) -> ssl.SSLContext:
    """Always verifies the server: against `ca_file`, or else the system's authorities."""
    if key_file and not cert_file:
        raise InputError("key_file needs a cert_file")
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")
    except OSError as error:
        files = ", ".join(str(path) for path in (ca_file, cert_file, key_file) if path)
        raise InputError(f"cannot load the TLS files {files}: {error}") from None
    return context


def _send_at_once(_client: Client, _data: object, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
