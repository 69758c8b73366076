"""The configuration file of `twin run`."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from twin.errors import InputError
from twin.service.settings import (
    AlarmSettings,
    AssetSettings,
    HeartbeatSettings,
    InfluxSettings,
    MqttSettings,
    StoreSettings,
    SubscriptionSettings,
    Table,
    WebSettings,
)

MAX_FILE_BYTES = 16 * 2**20
_PROBLEMS_SHOWN = 10


class Config(Table):
    mqtt: MqttSettings
    store: StoreSettings = Field(default={}, validate_default=True)
    web: WebSettings = WebSettings()
    influxdb: InfluxSettings | None = None
    alarms: AlarmSettings = AlarmSettings()
    heartbeat: HeartbeatSettings | None = None
    assets: Annotated[tuple[AssetSettings, ...], Field(min_length=1)]
    subscriptions: Annotated[tuple[SubscriptionSettings, ...], Field(max_length=200)] = ()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [asset.name for asset in self.assets]
        for what, values in (
            ("assets have the name", names),
            ("assets have the topic", [asset.topic for asset in self.assets]),
            ("subscriptions have the name", [entry.name for entry in self.subscriptions if entry.name]),
        ):
            for value, count in Counter(values).most_common(1):
                if count > 1:
                    raise ValueError(f"{count} {what} {value!r}")
        wanted = {name for entry in self.subscriptions for name in entry.assets or ()}
        if unknown := wanted.difference(names):
            raise ValueError(
                f"a subscription names the asset {min(unknown)!r}, which is not among [[assets]]"
            )
        return self

    def asset(self, name: str) -> AssetSettings:
        for asset in self.assets:
            if asset.name == name:
                return asset
        raise InputError(f"the configuration has no asset named {name!r}")


def load_config(path: Path) -> Config:
    """Paths in the file are relative to it."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: a configuration may have at most {MAX_FILE_BYTES // 2**20} MB")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: it is not valid TOML: {error}") from None
    try:
        return Config.model_validate(document, context=path.parent)
    except ValidationError as error:
        # A list whose only entry is wrong is also reported as too short.
        problems = [problem for problem in error.errors() if problem["type"] != "too_short"] or error.errors()
        raise InputError(f"{path}: " + "; ".join(map(_explain, problems[:_PROBLEMS_SHOWN]))) from None


@contextmanager
def about(setting: str) -> Iterator[None]:
    """Say which part of the configuration an InputError is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{setting}: {error}") from None


def _explain(problem: ErrorDetails) -> str:
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])[1:]
    if problem["type"] == "missing":
        return f"{place} is missing"
    reason = {
        "tuple_type": f"it must be a list: [[{place}]]"
        if len(problem["loc"]) == 1
        else "it must be a [list]",
        "model_type": "it must be a table",
        "too_short": "it must not be empty",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{place}: {reason}" if place else reason
