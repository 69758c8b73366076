"""CP-SENS and HBK: a channel's blocks on .../data, and what they mean on .../metadata."""

import struct
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from twin.errors import InputError
from twin.wire.limits import MAX_CHANNELS, MAX_INDEX, MAX_TIME_S
from twin.wire.reading import Path, Reading
from twin.wire.ruler import WRONG_RATE

MAX_EARLY_BYTES = 2**20
NO_METADATA = "if its publisher sends none, set rate_hz and unit"
_DESCRIPTOR = "HHQQQ"
"""Its length, the metadata's version, seconds, nanoseconds, and the first sample's number."""
_DESCRIPTOR_BYTES = 28
_TYPES = {
    **{"float": "f4", "double": "f8", "float32": "f4", "float64": "f8", "short": "i2", "int": "i4"},
    **{"long long": "i8", "unsigned short": "u2", "unsigned int": "u4", "unsigned long long": "u8"},
    **{f"{u}int{8 * size}": f"{u or 'i'}{size}" for u in ("", "u") for size in (1, 2, 4, 8)},
}


class Description(NamedTuple):
    rate_hz: float | None = None
    unit: str = ""
    sample_type: str = "f4"


def byte_order(payload: bytes) -> str | None:
    """None unless it begins with a descriptor. Text does not: it has no zero bytes."""
    for order in "<>" if len(payload) >= _DESCRIPTOR_BYTES and 0 in payload[:2] else "":
        length, version = struct.unpack_from(order + "HH", payload)
        if _DESCRIPTOR_BYTES <= length < 256 and version < 256:
            return order
    return None


@dataclass
class CpSens:
    descriptions: dict[str, Description]
    """By topic, without its last level."""
    early: list[tuple[str, str]] = field(default_factory=list)
    """The topics and, in base 64, the blocks that wait for the first metadata."""
    early_bytes: int = 0

    def keep(self, topic: str, payload: bytes) -> bool:
        """False once too much waits."""
        self.early.append((topic, b64encode(payload).decode()))
        self.early_bytes += len(topic) + len(payload)
        return self.early_bytes <= MAX_EARLY_BYTES

    def take_early(self) -> list[tuple[str, bytes]]:
        early, self.early, self.early_bytes = self.early, [], 0
        return [(topic, b64decode(text)) for topic, text in early]

    def learn(self, levels: Path, document: Any) -> None:
        try:
            rate_hz, data = float(document["Analysis chain"][0]["Sampling"]), document.get("Data", {})
            name, unit = data.get("Type", "float").strip().lower(), data.get("Unit") or ""
        except (LookupError, TypeError, ValueError, AttributeError):
            rate_hz = 0
        if not 0 < rate_hz <= 1e9:
            raise InputError("its metadata gives no sample rate under 'Analysis chain', 'Sampling'")
        if not (sample_type := _TYPES.get(name.removesuffix("_t"))):
            raise InputError(f"its metadata names the sample type {name[:40]!r}, which is not known")
        if (channel := "/".join(levels[:-1])) not in self.descriptions and len(
            self.descriptions
        ) >= MAX_CHANNELS:
            raise InputError(f"metadata comes for too many channels; the limit is {MAX_CHANNELS:,}")
        self.descriptions[channel] = Description(rate_hz, str(unit)[:80], sample_type)

    def description(self, levels: Path) -> Description | None:
        """Its own, or else another channel's: with that one's unit if only their numbers differ."""
        if own := self.descriptions.get("/".join(levels[:-1])):
            return own
        for channel, other in self.descriptions.items():
            if _words(channel.split("/")) == _words(levels[:-1]):
                return other
        others = (other._replace(unit="") for other in self.descriptions.values())
        return max(others, key=lambda other: other.rate_hz or 0, default=None)

    def rate_hz(self, levels: Path) -> float | None:
        return (self.description(levels) or Description()).rate_hz

    def check_rate(self, levels: Path, rate_hz: float | None) -> None:
        stated_hz = self.rate_hz(levels)
        if stated_hz and rate_hz and abs(stated_hz / rate_hz - 1) > WRONG_RATE:
            raise InputError(f"its metadata gives a sample rate of {stated_hz:g} Hz, not {rate_hz:g} Hz")

    def read(self, levels: Path, payload: bytes) -> Reading:
        if not (order := byte_order(payload)):
            raise InputError("the message does not begin with a CP-SENS descriptor")
        length, _, seconds, nanoseconds, counter = struct.unpack_from(order + _DESCRIPTOR, payload)
        description = self.description(levels) or Description()
        sample_type = np.dtype(order + description.sample_type)
        if (size := len(payload) - length) <= 0 or size % sample_type.itemsize:
            raise InputError(f"the CP-SENS block holds no whole number of {sample_type.name} samples")
        time_s = seconds + nanoseconds / 1e9
        if counter > MAX_INDEX or time_s > MAX_TIME_S:
            raise InputError("the CP-SENS descriptor has an impossible counter or time")
        samples: Any = np.frombuffer(payload, sample_type, offset=length)
        return Reading(levels, ("",), samples, counter, time_s if seconds else None, description.unit)


def _words(levels: Path | list[str]) -> list[str]:
    return [level.rstrip("0123456789") for level in levels]
