"""The stream that a command line names: a broker and topics, or a configured asset."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from twin.errors import InputError
from twin.service.config import Config, about, load_config
from twin.service.routing import filled_in
from twin.service.settings import PLACEHOLDER, AssetSettings
from twin.start.config_text import broker_at
from twin.wire.mqtt import Broker
from twin.wire.settings import PayloadSettings
from twin.wire.topics import check_filter


@dataclass(frozen=True)
class Stream:
    broker: Broker
    settings: PayloadSettings
    model: Path
    """Where its model belongs."""


def stream_of(
    source: str, topics: Sequence[str], asset: str | None, rate_hz: float | None, ca_file: Path | None
) -> Stream:
    if "://" in source:
        if asset or not topics:
            raise InputError("with a broker's URL, name the stream with --topic")
        settings = PayloadSettings(topic=tuple(map(check_filter, topics)))
        broker, model = broker_at(source, ca_file), Path("model.twin")
    else:
        if topics or ca_file:
            raise InputError(
                "a configuration has its own topics and certificates; name the stream with --asset"
            )
        config = load_config(Path(source))
        if not asset and len(config.assets) > 1:
            raise InputError(f"name one of {', '.join(each.name for each in config.assets)} with --asset")
        settings = entry = _entry(config, asset or config.assets[0].name)
        if entry.folder or not config.mqtt:
            raise InputError(f"{entry.name} follows a folder, whose files `twin fit` reads as they are")
        with about("mqtt"):
            broker, model = config.mqtt.broker(), entry.model
    return Stream(broker, settings.model_copy(update={"rate_hz": rate_hz or settings.rate_hz}), model)


def _entry(config: Config, name: str) -> AssetSettings:
    for entry in config.assets:
        if entry.is_fleet and name == entry.name:
            raise InputError(f"{name} is a fleet; name one of its assets with --asset")
        if entry.is_fleet and entry.may_name(name) and all(name != each.name for each in config.assets):
            return _member(entry, name)
    return config.asset(name)


def _member(fleet: AssetSettings, name: str) -> AssetSettings:
    """One that no monitor need have heard yet."""
    pieces = PLACEHOLDER.split(fleet.name)
    found = re.fullmatch("(.+)".join(map(re.escape, pieces[::2])), name)
    assert found
    parts = dict(zip(map(int, pieces[1::2]), found.groups(), strict=True))
    return fleet.model_copy(
        update={"name": name, "topic": tuple(filled_in(each, parts) for each in fleet.topic)}
    )
