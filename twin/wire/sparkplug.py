"""Sparkplug B: births name each metric and its type, and data refers to them."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from twin.errors import InputError
from twin.wire.limits import MAX_TIME_S
from twin.wire.reading import Complain, Path, Reading
from twin.wire.topics import SPARKPLUG

MAX_METRICS = 16_384
_INTEGERS = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
_SCALARS = dict(enumerate((*_INTEGERS, "f4", "f8"), 1))
_ARRAYS = dict(enumerate((*_INTEGERS, "f4", "f8"), 22))
_GOOD = 192


class Metric(NamedTuple):
    name: str
    alias: int | None
    datatype: int
    unit: str


class UnbornError(InputError):
    """Data came whose birth we have not heard."""


@dataclass
class Sparkplug:
    births: dict[str, list[Metric]]
    """By group/node/device."""
    sessions: dict[str, int]
    """Each node's bdSeq."""
    complain: Complain
    whole_nodes: bool
    """Every message of a node is heard, so a skipped `seq` is a lost message."""
    _tables: dict[str, dict[str | int | None, Metric]] = field(default_factory=dict)
    _seq: dict[str, int] = field(default_factory=dict)

    def read(self, levels: Path, payload: bytes) -> list[Reading]:
        if levels[0] != SPARKPLUG or (len(levels) not in (4, 5) and levels[1:2] != ("STATE",)):
            raise InputError("a Sparkplug topic must be spBv1.0/GROUP/TYPE/NODE, with /DEVICE for a device")
        if levels[1] == "STATE" or levels[2].endswith("CMD"):
            return []
        from twin.wire.sparkplug_messages import parse  # Protobuf is slow to import.

        message, kind, context = parse(payload), levels[2], (levels[1], *levels[3:])
        node, device = "/".join(context[:2]), "/".join(context)
        if len(message.metrics) > MAX_METRICS * (1 if kind.endswith("BIRTH") else 16):
            raise InputError(f"the message has too many metrics; the limit of a birth is {MAX_METRICS:,}")
        self._count(node, kind, message)
        if kind.endswith("DEATH"):
            if kind == "DDEATH" or _session(message) == self.sessions.get(node):
                self.complain(
                    "death", f"the Sparkplug {'device' if len(context) > 2 else 'node'} {device} is offline"
                )
            return []
        if is_birth := kind.endswith("BIRTH"):
            self._learn(node, device, message)
        metrics = [metric for metric in message.metrics if metric.name] if is_birth else message.metrics
        found = (self._reading(context, device, metric, message.timestamp) for metric in metrics)
        return [each._replace(fresh=False) if is_birth else each for each in found if each]

    def _count(self, node: str, kind: str, message: Any) -> None:
        if self.whole_nodes and node in self.births and message.HasField("seq"):
            lost = (message.seq - self._seq.get(node, message.seq - 1) - 1) % 256
            if 0 < lost < 128 and kind != "NBIRTH":
                self.complain("seq", f"{lost} of the messages of the Sparkplug node {node} did not come")
            self._seq[node] = message.seq

    def _learn(self, node: str, device: str, message: Any) -> None:
        stale = [each for each in self.births if f"{each}/".startswith(f"{device}/")]
        kept = sum(len(metrics) + 1 for each, metrics in self.births.items() if each not in stale)
        if kept + len(message.metrics) > MAX_METRICS:
            raise InputError(f"the births name too many metrics; the limit is {MAX_METRICS:,}")
        for each in stale:
            del self.births[each]
        self._tables.clear()
        self.births[device] = [_declared(metric) for metric in message.metrics]
        if device == node and (session := _session(message)) is not None:
            self.sessions[node] = session

    def _reading(self, context: Path, device: str, metric: Any, sent_ms: int) -> Reading | None:
        if device in self.births and device not in self._tables:
            self._tables[device] = {key: each for each in self.births[device] for key in each[:2]}
        key = _text(metric.name) or (metric.alias if metric.HasField("alias") else "")
        if not (declared := self._tables.get(device, {}).get(key)):
            declared = _declared(metric)
            is_float = metric.HasField("float_value") or metric.HasField("double_value")
            if not (declared.name and (declared.datatype or is_float)):
                raise UnbornError(
                    f"the birth of {device} was not heard, so its metrics are unknown; restart its node, "
                    "or set rebirth = true to let the monitor ask for one"
                )
        values = _values(metric, metric.datatype or declared.datatype or 10)
        if values is None or not len(values):
            return None
        if metric.HasField("properties") and (quality := _property(metric, b"quality")):
            values = values if quality.int_value == _GOOD else [math.nan] * len(values)
        if (time_s := (metric.timestamp or sent_ms) / 1000) > MAX_TIME_S:
            raise InputError("a metric's timestamp is not in milliseconds")
        return Reading(context, (declared.name,), values, None, time_s or None, declared.unit)


def _values(metric: Any, datatype: int) -> Any:
    if kind := _ARRAYS.get(datatype):
        if len(metric.bytes_value) % int(kind[1]):
            raise InputError(f"an array's {len(metric.bytes_value)} bytes are no whole number of values")
        return np.frombuffer(metric.bytes_value, "<" + kind)
    if not (kind := _SCALARS.get(datatype)):
        return None
    for name in ("float_value", "double_value", "int_value", "long_value"):
        if metric.HasField(name) and not metric.is_null:
            if isinstance(value := getattr(metric, name), int) and kind[0] != "f":
                # Signed integers travel unsigned, at their own width or at the field's.
                span = 256 ** int(kind[1])
                value = (value + span // 2) % span - span // 2 if kind[0] == "i" else value % span
            return (value,)
    return (math.nan,)


def _declared(metric: Any) -> Metric:
    unit = _property(metric, b"engunit")
    alias = metric.alias if metric.HasField("alias") else None
    return Metric(_text(metric.name), alias, metric.datatype, _text(unit.string_value) if unit else "")


def _property(metric: Any, name: bytes) -> Any:
    pairs = zip(metric.properties.keys, metric.properties.values, strict=False)
    return next((value for key, value in pairs if key.lower() == name), None)


def _session(message: Any) -> int | None:
    return next(
        (each.long_value or each.int_value for each in message.metrics if each.name == b"bdSeq"), None
    )


def _text(raw: bytes) -> str:
    return raw[:1000].decode(errors="replace")
