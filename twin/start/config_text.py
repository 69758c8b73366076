"""A new configuration, as text that people read and edit."""

import json
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from twin.alarms.wording import printable
from twin.errors import InputError
from twin.wire.mqtt import Broker

PASSWORD_VARIABLE = "TWIN_MQTT_PASSWORD"
_NAMES_SHOWN = 12
_HEAD = "# `twin check` tests this file, and `twin run` runs it. Paths are relative to it."
_OPTIONAL = """\
# Alarms go to the terminal and the dashboard. To have them sent on as well:
# [[subscriptions]]
# url = "https://example.com/hook"

# To keep the signals:
# [influxdb]
# url = "http://127.0.0.1:8086"
"""


def broker_at(url: str, ca_file: Path | None) -> Broker:
    """The variable may be set for another broker, so it counts only beside a user's name."""
    return Broker.at(url, password=os.environ.get(PASSWORD_VARIABLE) if "@" in url else None, ca_file=ca_file)


def require_new(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and is left as it is; choose another name with --out")


def plain_name(text: str) -> str:
    """One that serves as a file's name, and needs no quotes in a shell."""
    return re.sub(r"\W+", "-", text).strip("-")[:60] or "asset"


def command_line(*words: object) -> str:
    return printable(f"  twin {shlex.join(map(str, words))}")


def conditions_option(names: Collection[str]) -> list[str]:
    return ["--conditions", ",".join(names)] if names else []


def described(channels: Collection[str], units: Mapping[str, str], rate_hz: float | None) -> str:
    labels = [f"{name} [{units[name]}]" if units.get(name) else name for name in channels]
    more = f" and {len(labels) - _NAMES_SHOWN} more" * (len(labels) > _NAMES_SHOWN)
    rate = f"{rate_hz:g} Hz" if rate_hz else "an unknown rate"
    return printable(f"{', '.join(labels[:_NAMES_SHOWN])}{more} at {rate}")


def path_from(config: Path, path: Path) -> str:
    path, folder = path.resolve(), config.resolve().parent
    text = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    return f"./{text}" if text.startswith("~") else text


def table(header: str, keys: Mapping[str, object], comment: str = "") -> str:
    """JSON's texts, numbers and lists are TOML's too, once DEL is escaped."""
    values = {
        key: json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f") for key, value in keys.items()
    }
    lines = [f"{key} = {value}" for key, value in values.items() if keys[key] is not None]
    return "\n".join([f"# {printable(comment)}"] * bool(comment) + [header, *lines])


def broker_table(broker: Broker, ca_file: Path | None, config: Path) -> str:
    host = f"[{broker.host}]" if ":" in broker.host else broker.host
    keys = {
        "url": f"{'mqtts' if broker.tls else 'mqtt'}://{host}:{broker.port}",
        "username": broker.username,
        "password": f"${{{PASSWORD_VARIABLE}}}" if broker.password else None,
        "ca_file": ca_file and path_from(config, ca_file),
    }
    return table("[mqtt]", keys)


def password_hint(broker: Broker) -> list[str]:
    return [f"The password is not in the file: put it in {PASSWORD_VARIABLE}."] if broker.password else []


def write_config(path: Path, tables: Sequence[str]) -> None:
    try:
        text = "\n\n".join([_HEAD, *tables, _OPTIONAL]).encode()
    except UnicodeError:
        raise InputError("a name or path is not UTF-8 text, so a configuration cannot hold it") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(text)
