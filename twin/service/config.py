"""The configuration file of `twin run`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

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
from twin.toml_file import read_toml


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
    return read_toml(path, Config)


@contextmanager
def about(setting: str) -> Iterator[None]:
    """Say which part of the configuration an InputError is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{setting}: {error}") from None
