"""`twin init` on a broker: an asset for each device that is heard."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from twin.alarms.wording import printable
from twin.errors import InputError
from twin.start import config_text
from twin.start.config_text import command_line, conditions_option, described, plain_name, table
from twin.start.hearing import Ear, Message
from twin.start.tap import Tap
from twin.wire.pace import SLOWER
from twin.wire.settings import PayloadSettings
from twin.wire.topics import SPARKPLUG, check_filter, match

MOST_TOPICS = 1000
KEPT_MESSAGES, KEPT_BYTES = 400, 256 * 2**20
"""Of each topic, and of all."""
SLOW_VALUES = 32
_SHOWN = 10
_GENERIC_LEVELS = {"twin", "telemetry", "data", "raw", "state", "telegraf", "DDATA", "NDATA", SPARKPLUG}


@dataclass(frozen=True)
class Device:
    topics: list[str]
    tap: Tap
    channels: list[str]

    @property
    def excuse(self) -> str:
        """For having no channels."""
        topic = self.topics[0]
        return f"{topic}: " + (self.tap.problem or "it carries no samples").removeprefix(f"{topic}: ")


def init_from_broker(
    url: str,
    out: Path,
    topic: str,
    seconds: float,
    rate_hz: float | None,
    ca_file: Path | None,
    tell: Callable[[str], None],
) -> list[str]:
    """Returns what to tell the user."""
    broker = config_text.broker_at(url, ca_file)
    with Ear(broker, PayloadSettings(topic=(check_filter(topic),)).filters) as ear:
        tell(printable(f"Listening to {topic} at {broker} for {seconds:g} s"))
        heard = _listen(ear, seconds)
    devices, left_out = _devices(heard, topic, rate_hz)
    left_out = left_out[:_SHOWN] + [f"and {len(left_out) - _SHOWN} more"] * (len(left_out) > _SHOWN)
    if not devices:
        cause = "; ".join(left_out) or "start the publisher, or listen longer with --seconds"
        raise InputError(printable(f"no samples were heard on {topic} at {broker}: {cause}"))
    tables, lines, names = [config_text.broker_table(broker, ca_file, out)], [], list[str]()
    for device in devices:
        names.append(name := _name(device.topics, names))
        decoder, topics = device.tap.decoder, device.topics
        keys = {"name": name, "model": f"{name}.twin", "topic": topics if topics[1:] else topics[0]}
        comment = f"{decoder.format}: {described(device.channels, decoder.units, device.tap.rate_hz)}"
        comment += printable(f"; slow: {', '.join(decoder.held)}") * bool(decoder.held)
        tables.append(table("[[assets]]", keys | {"rate_hz": rate_hz}, comment))
        lines.append(f"{name}: {comment}")
    config_text.write_config(out, tables)
    name, rate = names[0], () if devices[0].tap.rate_hz else ("--rate", "HZ")
    return [
        *lines,
        *(printable(f"Left out: {each}") for each in left_out),
        *config_text.password_hint(broker),
        f"Wrote {out}. "
        + "Delete the assets that you do not want, and do the first two steps for each. " * (len(names) > 1)
        + "While the structure is healthy and in normal use:",
        command_line("record", out, "--asset", name, *rate, "--seconds", 300, "--out", f"{name}.parquet"),
        command_line(
            "fit",
            f"{name}.parquet",
            *conditions_option(devices[0].tap.decoder.held),
            "--out",
            out.with_name(f"{name}.twin"),
        ),
        command_line("check", out),
        command_line("run", out),
    ]


def _listen(ear: Ear, seconds: float) -> dict[str, list[Message]]:
    heard: dict[str, list[Message]] = defaultdict(list)
    size, deadline_s = 0, time.monotonic() + seconds
    while time.monotonic() < deadline_s and size < KEPT_BYTES:
        for message in ear.take(0.1):
            if message.retained and not message.topic.endswith("/metadata"):
                continue
            if len(heard[message.topic]) < KEPT_MESSAGES:
                heard[message.topic].append(message)
                size += len(message.payload)
            if len(heard) > MOST_TOPICS:
                raise InputError(f"more than {MOST_TOPICS:,} topics are in use; narrow them with --topic")
    return heard


def _decoded(
    topics: list[str], heard: dict[str, list[Message]], rate_hz: float | None, also: Sequence[str] = ()
) -> Device:
    """Just as a monitor with these topics would, if it `also` heard those."""
    settings = PayloadSettings(topic=tuple(map(check_filter, topics)), rate_hz=rate_hz)
    related = [*settings.filters, *also]
    messages = [each for topic in dict.fromkeys(related) for each in heard.get(topic, ())]
    tap = Tap(settings)
    tap.feed(sorted(messages, key=lambda message: message.steady_s))
    return Device(topics, tap, list({name: 0 for frame in tap.frames(math.inf) for name in frame.channels}))


def _devices(
    heard: dict[str, list[Message]], wanted: str, rate_hz: float | None
) -> tuple[list[Device], list[str]]:
    """And why the other topics give no samples."""
    groups: dict[object, list[str]] = defaultdict(list)
    left_out, values = [], dict[str, int]()
    # Often only one of a CP-SENS device's channels has metadata.
    metadata: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for topic in heard:
        if topic.endswith("/metadata"):
            metadata[_device_of([*topic.split("/")[:-1], "data"])].append(topic)
    for topic in sorted(heard):
        levels = topic.split("/")
        explains = levels[-1] == "metadata" or (levels[0] == SPARKPLUG and "DATA/" not in topic)
        is_a_monitors = levels[0] == "twin" and levels[-1] in ("status", "alarms", "monitor")
        if explains or is_a_monitors or match(wanted, topic) is None:
            continue
        try:
            alone = _decoded([topic], heard, rate_hz, metadata[_device_of(levels)] * (levels[-1] == "data"))
        except InputError as error:
            left_out.append(f"{topic}: {error}")
            continue
        decoder = alone.tap.decoder
        values[topic] = decoder.pace.most if decoder.pace else 0
        if not (alone.channels or 0 < values[topic] <= SLOW_VALUES):
            left_out.append(alone.excuse)
        elif decoder.format in ("cp-sens", "numbers") and len(alone.channels) == 1:
            groups[decoder.format, decoder.rate_hz, _device_of(levels)].append(topic)
        else:
            groups[topic].append(topic)
    _join_slow(groups.values(), values)
    devices = [_decoded(topics, heard, rate_hz) for topics in groups.values() if topics]
    left_out += [device.excuse for device in devices if not device.channels]
    return [device for device in devices if device.channels], left_out


def _join_slow(groups: Collection[list[str]], values: dict[str, int]) -> None:
    """A topic with few values, such as a temperature's, goes to the one device whose topics are nearest."""
    counted = [(topics, max(values[topic] for topic in topics)) for topics in groups]
    busy = [(topics, count) for topics, count in counted if count > SLOW_VALUES]
    for topics, count in counted:
        shared = [_shared_levels(topics[0], device[0]) for device, _ in busy]
        nearest = max(shared, key=len, default=[])
        is_near = set(nearest) - _GENERIC_LEVELS and len(nearest) >= topics[0].count("/") - 1
        if count <= SLOW_VALUES and is_near and shared.count(nearest) == 1:
            device, most = busy[shared.index(nearest)]
            if SLOWER * count <= most:
                device += topics
                topics.clear()


def _shared_levels(topic: str, other: str) -> list[str]:
    pairs = zip(topic.split("/"), other.split("/"), strict=False)
    return [level for level, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _device_of(levels: list[str]) -> tuple[str, ...]:
    """Of a topic that carries one channel: the levels before the one that names the channel."""
    if levels[-1] == "data":  # cpsens/DAQ/MODULE/CHANNEL/..., or shorter with a channel's number second
        return tuple(levels[: 1 if len(levels) < 6 and "".join(levels[1:2]).isdigit() else 2])
    return tuple(levels[: -2 if levels[-1] in ("state", "value") else -1])


def _name(topics: list[str], taken: list[str]) -> str:
    columns = zip(*(topic.split("/") for topic in topics), strict=False)
    shared = [levels[0] for levels in columns if len(set(levels)) == 1 and levels[0] not in _GENERIC_LEVELS]
    name = wanted = plain_name("-".join(shared[:3]))
    number = 1
    while name.casefold() in map(str.casefold, taken):
        name = f"{wanted}-{(number := number + 1)}"
    return name
