"""Tells the formats apart, and reads a message in any of them."""

from collections.abc import Collection
from typing import Any, NamedTuple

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
from twin.wire.text import frame_of, parse, set_apart
from twin.wire.times import seconds
from twin.wire.topics import SPARKPLUG

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Content(NamedTuple):
    format: Format
    readings: list[Reading]
    """In our own format, the channels with fewer values than its frame."""
    frame: Frame | None = None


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

    def read(self, levels: Path, payload: bytes) -> Content:
        stated = self._stated
        auto = stated == "auto"
        if stated in ("twin", "auto") and payload.startswith(MAGIC):
            return Content("twin", [], decode(payload))
        if stated == "twin":
            return _own(levels, parse(payload))
        if stated == "sparkplug" or (auto and levels[0] == SPARKPLUG):
            return Content("sparkplug", self.sparkplug.read(levels, payload))
        if stated == "cp-sens" or (auto and cp_sens.byte_order(payload)):
            return Content("cp-sens", [self.cp_sens.read(levels, payload)])
        payload = payload.removeprefix(_BYTE_ORDER_MARK).rstrip(b"\0")
        if stated == "json" or (auto and payload[:200].lstrip().startswith((b"{", b"["))):
            return self._read_json(levels, payload, auto)
        _check_text_size(payload)
        try:
            text = payload.decode()
        except UnicodeError:
            raise InputError(f"the message is in no known format; it begins {payload[:8].hex(' ')}") from None
        if stated == "line-protocol" or (auto and looks_like_lines(text)):
            return Content("line-protocol", read_lines(levels, text, self._settings.time_unit))
        return Content("numbers", read_numbers(levels, text, self._fields, stated=not auto))

    def _read_json(self, levels: Path, payload: bytes, auto: bool) -> Content:
        document: Any
        if payload.count(b"}\n{") and not payload.startswith(b"["):
            document = [parse(line) for line in payload.splitlines() if line.strip()]
        else:
            document = parse(payload)
        if auto and isinstance(document, dict) and "index" in document and "channels" in document:
            return _own(levels, document)
        _check_text_size(payload)
        return Content("json", self._fields.read(levels, document))


def _own(levels: Path, document: Any) -> Content:
    apart = set_apart(document) if isinstance(document, dict) and "channels" in document else {}
    frame = frame_of(document) if not apart or document["channels"] else None
    time_s = seconds(document.get("time"), "s") if apart else None
    readings = [Reading(levels, (name,), values.tolist(), None, time_s) for name, values in apart.items()]
    return Content("twin", readings, frame)


def _check_text_size(payload: bytes) -> None:
    if len(payload) > MAX_TEXT_BYTES:
        raise InputError(f"the message has {len(payload):,} bytes; this format's limit is {MAX_TEXT_BYTES:,}")
