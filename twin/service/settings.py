"""The tables of the configuration file."""

import glob
import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from twin.alarms.alarm import Severity
from twin.alarms.limits import MOST_LIMITS, Limit
from twin.findings import Kind
from twin.service.secret import Secret, reveal
from twin.wire.mqtt import Broker
from twin.wire.settings import AnyCase, PayloadSettings, Table, Text
from twin.wire.topics import CONTROL, check_topic, wildcards

PLACEHOLDER = re.compile(r"\{([1-9])\}")
"""In an asset's name: what that wildcard of its topic stands for."""
MAX_FLEET = 10_000
MAX_WORKERS = 1000
REORDER_S = 2.0


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", Path(str(path).strip()).expanduser()).absolute()


def _secret(value: object, info: ValidationInfo) -> Secret:
    match value:
        case str():
            return Secret(value)
        case dict() if len(value) == 1:
            ((key, path),) = value.items()
            if key.strip().lower() == "file" and isinstance(path, str):
                return Secret(_beside_the_file(Path(path.strip()), info))
    raise ValueError('it must be a text, which may hold ${VARIABLE}, or { file = "path" }')


def check_name(text: str) -> str:
    if not 0 < len(text) <= 200 or CONTROL.search(text):
        raise ValueError("it must be 1 to 200 characters, with no line break or other control character")
    return text


@cache
def _as_glob(name: str) -> str:
    return "?*".join(map(glob.escape, PLACEHOLDER.split(name)[::2]))


def worker_count(value: object) -> int | Literal["auto"]:
    if (text := str(value).strip().lower()) == "auto":
        return "auto"
    if not (text.isdecimal() and 1 <= int(text) <= MAX_WORKERS):
        raise ValueError(f'it must be "auto", or a whole number from 1 to {MAX_WORKERS:,}')
    return int(text)


WorkerCount = Annotated[int | Literal["auto"], PlainValidator(worker_count)]
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
Hidden = Annotated[Secret, PlainValidator(_secret)]
Name = Annotated[str, AfterValidator(check_name)]
Topic = Annotated[str, AfterValidator(check_topic)]
Positive = Annotated[float, Field(gt=0, le=1e9)]
OrNever = Annotated[float, Field(gt=0, allow_inf_nan=True)]
"""Seconds, or TOML's `inf`."""


class Connection(Table):
    url: Hidden
    username: Hidden | None = None
    password: Hidden | None = None
    ca_file: LocalPath | None = None


class BrokerConnection(Connection):
    cert_file: LocalPath | None = None
    key_file: LocalPath | None = None

    def broker(self) -> Broker:
        credentials = reveal(self.username), reveal(self.password)
        return Broker.at(self.url.reveal(), *credentials, self.ca_file, self.cert_file, self.key_file)


class MqttSettings(BrokerConnection):
    client_id: Name | None = None
    protocol: Annotated[Literal["auto", "5", "3.1.1"], AnyCase] = "auto"
    reorder_s: Annotated[float, Field(ge=0, le=3600)] = REORDER_S


class StoreSettings(Table):
    path: LocalPath = Field(default=Path("state"), validate_default=True)
    retention_days: Positive = 90
    lead_in_s: Positive | None = None
    backlog_mb: Positive = 1024
    outbox_mb: Positive = 1024


class WebSettings(Table):
    enabled: bool = True
    host: Name = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    token: Hidden | None = None


class InfluxSettings(Connection):
    bucket: Name = "twin"
    org: Name | None = None
    token: Hidden | None = None
    flush_s: Positive = 1.0


class AlarmSettings(Table):
    no_data_s: OrNever | None = None
    remind_s: Positive = 3600.0


class HeartbeatSettings(Table):
    url: Hidden
    token: Hidden | None = None
    ca_file: LocalPath | None = None
    every_s: Positive = 60.0


class AssetSettings(PayloadSettings):
    name: Name
    model: LocalPath
    folder: LocalPath | None = None
    pattern: Text | None = None
    no_data_s: OrNever | None = None
    max_assets: Annotated[int, Field(ge=1, le=MAX_FLEET)] = 1000
    ignore: tuple[Name, ...] = ()
    limits: Annotated[tuple[Limit, ...], Field(max_length=MOST_LIMITS)] = ()

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.topic) == bool(self.folder):
            raise ValueError("it needs either a topic or a folder")
        idle = {"pattern"} if self.topic else set(PayloadSettings.model_fields)
        if idle := self.model_fields_set & (idle | (set() if self.is_fleet else {"max_assets", "ignore"})):
            kind = "a folder" if self.folder else "a fleet" if self.is_fleet else "one asset on a topic"
            raise ValueError(f"the key {min(idle)!r} has no meaning for {kind}")
        highest = max(map(int, PLACEHOLDER.findall(self.name)), default=0)
        if self.is_fleet and (few := [topic for topic in self.topic if 0 < wildcards(topic) < highest]):
            raise ValueError(f"its name holds {{{highest}}}, but {few[0]} has not that many wildcards")
        return self

    @property
    def is_fleet(self) -> bool:
        return any(map(wildcards, self.topic)) and bool(PLACEHOLDER.search(self.name))

    def may_name(self, asset: str) -> bool:
        """The asset is this one, or could be of this fleet."""
        if not self.is_fleet:
            return asset == self.name
        return fnmatchcase(asset, _as_glob(self.name))

    @property
    def source(self) -> str:
        return f"in {self.folder}" if self.folder else f"on {', '.join(self.topic)[:200]}"


class SubscriptionSettings(BrokerConnection):
    name: Name | None = None
    type: Annotated[Literal["webhook", "alertmanager", "mqtt", "apprise"], AnyCase] | None = None
    assets: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    kinds: Annotated[tuple[Annotated[Kind, AnyCase], ...], Field(min_length=1)] | None = None
    severity: Annotated[Severity, AnyCase] = "warning"
    secret: Hidden | None = None
    token: Hidden | None = None
    topic: Topic | None = None
