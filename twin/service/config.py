"""The configuration file of `twin run`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from operator import methodcaller
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from twin.compute.devices import Device
from twin.errors import InputError
from twin.service.routing import HEARD, Routes
from twin.service.settings import (
    REORDER_S,
    AlarmSettings,
    AssetSettings,
    HeartbeatSettings,
    InfluxSettings,
    MqttSettings,
    Name,
    StoreSettings,
    SubscriptionSettings,
    WebSettings,
    WorkerCount,
    worker_count,
)
from twin.service.sharding.layout import in_journals
from twin.signals.names import suggestion
from twin.toml_file import read_toml
from twin.wire.settings import AnyCase, Table


class Config(Table):
    workers: WorkerCount = "auto"
    ray: Name | None = None
    device: Annotated[Device, AnyCase] = "auto"
    mqtt: MqttSettings | None = None
    store: StoreSettings = Field(default={}, validate_default=True)
    web: WebSettings = WebSettings()
    influxdb: InfluxSettings | None = None
    alarms: AlarmSettings = AlarmSettings()
    heartbeat: HeartbeatSettings | None = None
    assets: Annotated[tuple[AssetSettings, ...], Field(min_length=1)]
    subscriptions: Annotated[tuple[SubscriptionSettings, ...], Field(max_length=200)] = ()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not self.mqtt and any(asset.topic for asset in self.assets):
            raise ValueError("mqtt is missing, and an asset has a topic")
        # Assets may share a topic if each says which of its values are its own, or has another to itself.
        unmapped = [set(asset.topic) for asset in self.assets if not asset.channels]
        users = Counter(topic for each in unmapped for topic in each)
        shared = {topic for each in unmapped if all(users[topic] > 1 for topic in each) for topic in each}
        topics = [topic for topic in users.elements() if topic in shared]
        for what, values in (
            ("assets have the name", [asset.name for asset in self.assets]),
            ("assets have the topic", topics),
            ("subscriptions have the name", [entry.name for entry in self.subscriptions if entry.name]),
        ):
            for value, count in Counter(values).most_common(1):
                if count > 1:
                    raise ValueError(f"{count} {what} {value!r}")
        wanted = {name for entry in self.subscriptions for name in entry.assets or ()}
        wanted -= {asset.name for asset in self.assets}
        if unknown := [name for name in wanted if not any(each.may_name(name) for each in self.assets)]:
            raise ValueError(
                f"a subscription names the asset {min(unknown)!r}, which is not among [[assets]]"
            )
        return self

    @property
    def reorder_s(self) -> float:
        return self.mqtt.reorder_s if self.mqtt else REORDER_S

    def overridden(self, workers: str | None, ray: str | None, device: Device | None) -> Self:
        """By the command line's options, where they are given."""
        try:
            given = {
                "workers": None if workers is None else worker_count(workers),
                "ray": ray,
                "device": device,
            }
        except ValueError as error:
            raise InputError(f"--workers: {error}") from None
        return self.model_copy(update={key: value for key, value in given.items() if value is not None})

    def every_asset(self) -> list[AssetSettings]:
        """In place of each fleet, those of its assets that the store has heard."""
        routes = Routes(self.assets)
        if any(asset.is_fleet for asset in self.assets):
            for heard in in_journals(self.store.path, methodcaller("run", HEARD)):
                routes.admit_again(heard)
        return list(routes.assets.values())

    def asset(self, name: str) -> AssetSettings:
        assets = {asset.name: asset for asset in self.every_asset()}
        if name not in assets:
            unheard = any(asset.is_fleet and asset.may_name(name) for asset in self.assets)
            lack = "no fleet has yet heard an" if unheard else "the configuration has no"
            raise InputError(f"{lack} asset named {name!r}{suggestion(name, assets)}")
        return assets[name]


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
