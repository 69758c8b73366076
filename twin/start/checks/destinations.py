"""InfluxDB, the subscriptions and the heartbeat."""

import secrets
import socket
import time
from contextlib import closing
from pathlib import Path

import httpx

from twin.errors import InputError
from twin.outputs.influx.sink import authorization
from twin.outputs.mqtt import MqttOutput
from twin.outputs.sink import DeliveryError
from twin.service.config import Config
from twin.service.notices.subscribers import Subscriber, build_database, build_heartbeat
from twin.service.notices.trial import send_test_notices
from twin.service.secret import reveal
from twin.service.settings import InfluxSettings
from twin.start.checks.result import Result, reason
from twin.wire.mqtt import tls_context

MEASUREMENT = "twin_check"
ANSWER_S = 5.0


def check_database(config: Config) -> list[Result]:
    number, time_ns = secrets.randbits(31), time.time_ns()
    try:
        sink = build_database(config)
        assert sink and config.influxdb
        with closing(sink):
            sink.send(f"{MEASUREMENT} value={number}i {time_ns}".encode())
    except (InputError, OSError) as error:
        fix = "start InfluxDB, or correct url, bucket, org and token under [influxdb]"
        return [Result("influxdb", "failed", str(error), fix)]
    wrote = f"wrote a point to {MEASUREMENT} in {config.influxdb.bucket}"
    try:
        stored = _read_back(config.influxdb, time_ns)
    except PermissionError:
        fix = "none for the monitor, which only writes; Grafana needs a token that may read"
        return [Result("influxdb", "warning", f"{wrote}, but may not read it back", fix)]
    except (httpx.HTTPError, OSError, ValueError, LookupError, TypeError):
        stored = None
    if stored != number:
        fix = "make sure that the url is InfluxDB's own, and that it answers InfluxQL at /query"
        return [Result("influxdb", "failed", f"{wrote}, but could not read it back", fix)]
    return [Result("influxdb", "ok", f"{wrote} and read it back")]


def _read_back(settings: InfluxSettings, time_ns: int) -> object:
    token = reveal(settings.token)
    if settings.username:
        token = f"{reveal(settings.username)}:{reveal(settings.password)}"
    answer = httpx.get(
        f"{settings.url.reveal().rstrip('/')}/query",
        params={"db": settings.bucket, "q": f'SELECT "value" FROM {MEASUREMENT} WHERE time = {time_ns}'},
        headers={"Authorization": authorization(token)} if token else {},
        timeout=ANSWER_S,
        verify=tls_context(settings.ca_file),
        trust_env=False,
    )
    # Version 2 hides a bucket from a token that may only write to it.
    if answer.status_code in (401, 403) or "database not found" in answer.text:
        raise PermissionError
    return answer.json()["results"][0]["series"][0]["values"][0][1]


def check_subscription(config: Config, subscriber: Subscriber, notify: bool) -> list[Result]:
    name, settings = f"subscription {subscriber.name}", subscriber.settings
    url, unsent = settings.url.reveal().strip(), "; nothing was sent (--notify sends a test notice)"
    try:
        if notify:
            ((_, problem),) = send_test_notices(config, subscriber.name)
            if problem:
                raise DeliveryError(problem)
            return [Result(name, "ok", "delivered a test notice")]
        if isinstance(subscriber.sink, MqttOutput):
            client = settings.broker().connect()
            client.disconnect()
            client.loop_stop()
            return [Result(name, "ok", f"logged in{unsent}")]
        if not url.lower().startswith(("http://", "https://")):
            return [Result(name, "warning", "only its URL's form was tested", "send a notice with --notify")]
        _knock(url, settings.ca_file)
    except OSError as error:
        return [
            Result(name, "failed", reason(error), "start the receiver, or correct its url and credentials")
        ]
    return [Result(name, "ok", f"connected{unsent}")]


def check_heartbeat(config: Config) -> list[Result]:
    """A real beat would tell the watchdog that a dead monitor is alive."""
    assert config.heartbeat
    try:
        build_heartbeat(config)
        _knock(config.heartbeat.url.reveal(), config.heartbeat.ca_file)
    except (InputError, OSError) as error:
        return [Result("heartbeat", "failed", reason(error), "start the receiver, or correct [heartbeat]")]
    return [Result("heartbeat", "ok", "connected; no beat was sent")]


def _knock(url: str, ca_file: Path | None) -> None:
    """Connect, and verify its certificate, without a request."""
    parsed = httpx.URL(url)
    secure = parsed.scheme == "https"
    try:
        with socket.create_connection(
            (parsed.host, parsed.port or (443 if secure else 80)), ANSWER_S
        ) as plain:
            if secure:
                tls_context(ca_file).wrap_socket(plain, server_hostname=parsed.host).close()
    except OSError as error:
        raise DeliveryError(f"cannot connect to {parsed.host}: {reason(error)}") from None
