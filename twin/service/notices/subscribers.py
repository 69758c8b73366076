"""From the configuration to its destinations: subscribers with their filters, the database, the heartbeat."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from twin.alarms.alarm import Alarm
from twin.errors import InputError
from twin.outputs.alertmanager import Alertmanager
from twin.outputs.http import Endpoint
from twin.outputs.influx import InfluxSink
from twin.outputs.mqtt import MqttOutput
from twin.outputs.sink import Sink
from twin.outputs.webhook import Webhook
from twin.service.config import Config, about
from twin.service.secret import reveal
from twin.service.settings import AssetSettings, SubscriptionSettings
from twin.wire.topics import check_topic

DATABASE = "InfluxDB"
"""The outbox's name for [influxdb]."""
_TYPE_OF_SCHEME = {"http": "webhook", "https": "webhook", "mqtt": "mqtt", "mqtts": "mqtt"}
_COMMON_KEYS = {"url", "name", "type", "assets", "kinds", "severity"}
_OWN_KEYS = {
    "webhook": {"secret", "token", "ca_file"},
    "alertmanager": {"token", "ca_file"},
    "mqtt": {"topic", "username", "password", "ca_file", "cert_file", "key_file"},
    "apprise": set(),
}


@dataclass(frozen=True)
class Subscriber:
    name: str
    """Its key in the outbox, and all that logs and metrics show of it."""
    sink: Sink
    settings: SubscriptionSettings
    fleets: tuple[AssetSettings, ...] = ()
    """Those that it follows whole."""

    def follows(self, asset: str) -> bool:
        if self.settings.assets is None or asset in self.settings.assets:
            return True
        return any(fleet.may_name(asset) for fleet in self.fleets)

    def wants(self, alarm: Alarm) -> bool:
        return (
            self.follows(alarm.asset)
            and (self.settings.kinds is None or alarm.kind in self.settings.kinds)
            and self.settings.severity in ("warning", alarm.severity)
        )


def build_subscribers(config: Config, monitoring: bool) -> list[Subscriber]:
    """Nothing connects yet. One without a name is known by a hash of its URL, wherever it stands."""
    subscribers, seen = [], Counter([DATABASE])
    for number, settings in enumerate(config.subscriptions, 1):
        with about(f"subscriptions[{number}]"):
            url = settings.url.reveal().strip()
            type_ = settings.type or _TYPE_OF_SCHEME.get(url.partition("://")[0].lower(), "apprise")
            if idle := settings.model_fields_set - _COMMON_KEYS - _OWN_KEYS[type_]:
                raise InputError(f"the key {min(idle)!r} has no meaning for the type {type_!r}")
            sink = _sink(type_, url, settings, monitoring)
        name = settings.name or f"{type_}-{hashlib.sha256(url.encode()).hexdigest()[:6]}"
        seen[name] += 1
        fleets = tuple(
            each for each in config.assets if each.is_fleet and each.name in (settings.assets or ())
        )
        name = name if seen[name] == 1 else f"{name}-{seen[name]}"
        subscribers.append(Subscriber(name, sink, settings, fleets))
    return subscribers


def build_database(config: Config) -> InfluxSink | None:
    if not (settings := config.influxdb):
        return None
    with about("influxdb"):
        token = reveal(settings.token)
        if settings.username or settings.password:
            if token or not (settings.username and settings.password):
                raise InputError("give either a token, or a username and a password")
            token = f"{settings.username.reveal()}:{settings.password.reveal()}"
        return InfluxSink(settings.url.reveal(), settings.bucket, settings.org, token, settings.ca_file)


def build_heartbeat(config: Config) -> Endpoint | None:
    if not (settings := config.heartbeat):
        return None
    with about("heartbeat"):
        return Endpoint(settings.url.reveal(), reveal(settings.token), settings.ca_file)


def _sink(type_: str, url: str, settings: SubscriptionSettings, monitoring: bool) -> Sink:
    if type_ == "apprise":
        from twin.outputs.messaging import Messenger  # Apprise is slow to import.

        return Messenger(url)
    if type_ == "mqtt":
        broker = settings.broker()
        prefix = check_topic(settings.topic or unquote(urlsplit(url).path).strip("/") or "twin")
        return MqttOutput(broker, prefix.rstrip("/"), announces=monitoring)
    endpoint = Endpoint(url, reveal(settings.token), settings.ca_file)
    return Alertmanager(endpoint) if type_ == "alertmanager" else Webhook(endpoint, reveal(settings.secret))
