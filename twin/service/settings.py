"""The tables of the configuration file."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from twin.alarms.alarm import Severity
from twin.errors import InputError
from twin.findings import Kind
from twin.service.secret import Secret, reveal
from twin.wire.mqtt import Broker

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path.expanduser()).absolute()


def _secret(value: object, info: ValidationInfo) -> Secret:
    match value:
        case str():
            return Secret(value)
        case {"file": str(path), **rest} if not rest:
            return Secret(_beside_the_file(Path(path), info))
    raise ValueError('it must be a text, which may hold ${VARIABLE}, or { file = "path" }')


def _name(text: str) -> str:
    if not 0 < len(text) <= 200 or _CONTROL.search(text):
        raise ValueError("it must be 1 to 200 characters, with no line break or other control character")
    return text


def check_topic(topic: str) -> str:
    if not 0 < len(topic) <= 1000 or _CONTROL.search(topic):
        raise InputError("a topic must be 1 to 1,000 characters, with no control character")
    if "+" in topic or "#" in topic or topic.startswith("$share/"):
        raise InputError("a topic must be spelled in full: no wildcard (+, #) and no shared subscription")
    return topic


def _word(value: object) -> object:
    return str(value).strip().lower()


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
Hidden = Annotated[Secret, PlainValidator(_secret)]
Name = Annotated[str, AfterValidator(_name)]
Topic = Annotated[str, AfterValidator(check_topic)]
Positive = Annotated[float, Field(gt=0, le=1e9)]
OrNever = Annotated[float, Field(gt=0)]
"""Seconds, or TOML's `inf`."""
AnyCase = BeforeValidator(_word)


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                near = difflib.get_close_matches(key.lower(), cls.model_fields, n=1)
                hint = f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return table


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
    reorder_s: Annotated[float, Field(ge=0, le=3600)] = 2.0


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


class AssetSettings(Table):
    name: Name
    model: LocalPath
    topic: Topic
    no_data_s: OrNever | None = None


class SubscriptionSettings(BrokerConnection):
    name: Name | None = None
    type: Annotated[Literal["webhook", "alertmanager", "mqtt", "apprise"], AnyCase] | None = None
    assets: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    kinds: Annotated[tuple[Annotated[Kind, AnyCase], ...], Field(min_length=1)] | None = None
    severity: Annotated[Severity, AnyCase] = "warning"
    secret: Hidden | None = None
    token: Hidden | None = None
    topic: Topic | None = None
