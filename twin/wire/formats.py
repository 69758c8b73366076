"""Tells the formats apart, and reads a message in any of them."""

from collections.abc import Collection
from typing import Any

from twin.errors import InputError
from twin.signals import Frame
from twin.wire import cp_sens, decode
from twin.wire.binary import MAGIC
from twin.wire.limits import MAX_TEXT_BYTES
from twin.wire.line_protocol import looks_like_lines, read_lines
from twin.wire.numbers import read_numbers
from twin.wire.plain_json import Fields
from twin.wire.reading import Complain, Path, Reading
from twin.wire.settings import Format, PayloadSettings
from twin.wire.sparkplug import Metric, Sparkplug
from twin.wire.text import frame_of, parse
from twin.wire.topics import SPARKPLUG

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Formats:
    def __init__(self, settings: PayloadSettings, channels: Collection[str], complain: Complain) -> None:
        self._settings, self._stated = settings, settings.format
        self._fields = Fields(settings, {name.casefold() for name in channels}, complain)
        self.cp_sens = cp_sens.CpSens({})
        whole_nodes = any(topic.endswith("#") and "/DDATA/" not in topic for topic in settings.topic)
        self.sparkplug = Sparkplug({}, {}, complain, whole_nodes)

    def saved(self) -> dict[str, Any]:
        return vars(self.cp_sens) | {"births": self.sparkplug.births, "sessions": self.sparkplug.sessions}

    def restore(self, saved: dict[str, Any]) -> None:
        descriptions = {topic: cp_sens.Description(*each) for topic, each in saved["descriptions"].items()}
        self.cp_sens = cp_sens.CpSens(descriptions, saved["early"], saved["early_bytes"])
        self.sparkplug.births = {at: [Metric(*each) for each in told] for at, told in saved["births"].items()}
        self.sparkplug.sessions = saved["sessions"]

    def lacks_metadata(self, levels: Path, payload: bytes) -> bool:
        if self._settings.rate_hz or self.cp_sens.descriptions or not cp_sens.byte_order(payload):
            return False
        return self._stated == "cp-sens" or (self._stated == "auto" and levels[0] != SPARKPLUG)

    def read(self, levels: Path, payload: bytes) -> tuple[Format, Frame | list[Reading]]:
        stated = self._stated
        auto = stated == "auto"
        if stated == "twin" or (auto and payload.startswith(MAGIC)):
            return "twin", decode(payload)
        if stated == "sparkplug" or (auto and levels[0] == SPARKPLUG):
            return "sparkplug", self.sparkplug.read(levels, payload)
        if stated == "cp-sens" or (auto and cp_sens.byte_order(payload)):
            return "cp-sens", [self.cp_sens.read(levels, payload)]
        payload = payload.removeprefix(_BYTE_ORDER_MARK).rstrip(b"\0")
        if stated == "json" or (auto and payload[:200].lstrip().startswith((b"{", b"["))):
            return self._read_json(levels, payload, auto)
        _check_text_size(payload)
        try:
            text = payload.decode()
        except UnicodeError:
            raise InputError(f"the message is in no known format; it begins {payload[:8].hex(' ')}") from None
        if stated == "line-protocol" or (auto and looks_like_lines(text)):
            return "line-protocol", read_lines(levels, text, self._settings.time_unit)
        return "numbers", read_numbers(levels, text, self._fields, stated=not auto)

    def _read_json(self, levels: Path, payload: bytes, auto: bool) -> tuple[Format, Frame | list[Reading]]:
        document: Any
        if payload.count(b"}\n{") and not payload.startswith(b"["):
            document = [parse(line) for line in payload.splitlines() if line.strip()]
        else:
            document = parse(payload)
        if auto and isinstance(document, dict) and "index" in document and "channels" in document:
            return "twin", frame_of(document)
        _check_text_size(payload)
        return "json", self._fields.read(levels, document)


def _check_text_size(payload: bytes) -> None:
    if len(payload) > MAX_TEXT_BYTES:
        raise InputError(f"the message has {len(payload):,} bytes; this format's limit is {MAX_TEXT_BYTES:,}")
