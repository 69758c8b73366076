"""JSON of no standard, and Telegraf's: objects of numbers or of lists of them, alone or in lists."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from twin.errors import InputError
from twin.wire.limits import MAX_INDEX, check_channel_count
from twin.wire.reading import Complain, Path, Reading, number
from twin.wire.settings import PayloadSettings, TimeUnit
from twin.wire.times import seconds

MAX_DEPTH = 8
_UNIT_OF_KEY: dict[str, TimeUnit | None] = {
    **dict.fromkeys(("timestamp", "time", "ts", "t", "datetime")),
    **dict.fromkeys(("millis", "t_ms", "time_ms", "timestamp_ms"), "ms"),
    **dict.fromkeys(("micros", "t_us", "time_us", "timestamp_us"), "us"),
    **dict.fromkeys(("t_s", "time_s", "timestamp_s"), "s"),
}
_NAME_KEYS, _VALUE_KEYS = ("id", "name", "channel", "tag"), ("v", "value", "values")
_ABOUT_ONE_VALUE = {*_NAME_KEYS, *_VALUE_KEYS, "q", "quality", "seq"}
_WRAPPERS = ("fields", "channels", "values", "data", "metrics", "samples", "payload")
_SAMPLE_TYPES = {float, int, type(None)}


class Fields:
    """Reads documents by an asset's settings."""

    def __init__(self, settings: PayloadSettings, channels: set[str], complain: Complain) -> None:
        """A key that names one of the `channels` is no time, unless the settings say so."""
        self._time_unit, self._complain = settings.time_unit, complain
        self._index_key = settings.index_key.casefold()
        own = settings.time_key and settings.time_key.casefold()
        self._time_keys = {own} if own else _UNIT_OF_KEY.keys() - channels
        self.places = self._time_keys | {self._index_key}
        """The keys that say where samples belong."""
        self._said_no_unit = False

    def read(self, context: Path, document: Any) -> list[Reading]:
        return self._read(context, document, None, None, 0)

    def _read(
        self, context: Path, node: Any, counter: int | None, time_s: float | None, depth: int
    ) -> list[Reading]:
        if depth > MAX_DEPTH:
            raise InputError(f"the JSON is nested too deeply; the limit is {MAX_DEPTH} levels")
        if not isinstance(node, dict):
            return self._read_list(context, node, counter, time_s, depth)
        stamped, unit, found = False, "", {}
        if isinstance(node.get("fields"), dict):
            tags = tags if isinstance(tags := node.get("tags"), dict) else {}
            context += (str(node.get("name", "")), *(str(tags[key]) for key in sorted(tags)))
        for key, value in node.items():
            if (spelling := key.casefold()) not in self.places:
                found[key] = value
            elif spelling == self._index_key:
                counter = _counter(key, value)
            elif not stamped and (own_s := self._time(key, value)) is not None:
                stamped, time_s = True, own_s
        if value_key := next((key for key in _VALUE_KEYS if key in found), None):
            unit = stated[:80] if isinstance(stated := found.get("unit"), str) else ""
            name = next((found[key] for key in _NAME_KEYS if key in found), None)
            numeric = {key for key, value in found.items() if type(value) in (int, float, list)}
            if name is not None and numeric <= _ABOUT_ONE_VALUE and not _has_objects(found[value_key]):
                found = {str(name): found[value_key]}
        quality = node.get("quality", node.get("q"))
        good = quality is not False and not (isinstance(quality, str) and quality.lower().startswith("bad"))
        scalars: dict[str, float] = {}
        lists: dict[str, Any] = {}
        nested: list[Reading] = []
        self._sort(found, "", scalars, lists, depth)
        for key in [key for key, value in lists.items() if _has_objects(value)]:
            inner = context if key in _WRAPPERS else (*context, key)
            nested += self._read(inner, lists.pop(key), counter, time_s, depth + 1)
        own = [(tuple(scalars), list(scalars.values()))] if scalars else []
        own += [((key,), _samples(key, values)) for key, values in lists.items()]
        if own:
            check_channel_count(len(scalars) + len(lists))
        return nested + [
            Reading(context, keys, values if good else [math.nan] * len(values), counter, time_s, unit)
            for keys, values in own
        ]

    def _sort(
        self, node: dict[str, Any], prefix: str, scalars: dict[str, float], lists: dict[str, Any], depth: int
    ) -> None:
        """An inner object's keys are joined to its own with a dot."""
        if depth > MAX_DEPTH:
            raise InputError(f"the JSON is nested too deeply; the limit is {MAX_DEPTH} levels")
        for key, value in node.items():
            if (kind := type(value)) in _SAMPLE_TYPES:
                scalars[prefix + key] = math.nan if value is None else value
            elif kind is str:
                with suppress(ValueError):
                    scalars[prefix + key] = number(value or "text")
            elif kind is list and value and not isinstance(value[0], str):
                lists[prefix + key] = value
            elif kind is dict and key != "tags":
                if not value.keys().isdisjoint(("value", "timestamp")) and key != "fields":
                    lists[prefix + key] = [value]
                else:
                    self._sort(value, prefix + f"{key}." * (key not in _WRAPPERS), scalars, lists, depth + 1)

    def _read_list(
        self, context: Path, node: Any, counter: int | None, time_s: float | None, depth: int
    ) -> list[Reading]:
        if not isinstance(node, list) or not node:
            return []
        if set(map(type, node)) == {list} and len(set(map(len, node))) == 1:
            check_channel_count(len(node[0]))
            keys = tuple(f"ch{place + 1}" for place in range(len(node[0])))
            return [Reading(context, keys, _samples("", [x for row in node for x in row]), counter, time_s)]
        if not _has_objects(node):
            return [Reading(context, ("",), _samples("", node), counter, time_s)]
        joined: list[Reading] = []
        for item in node:
            for reading in self._read(context, item, None, None, depth + 1):
                if reading.counter is None and reading.time_s is None:
                    # The outer object's place is that of the first, and the others follow it.
                    reading = reading._replace(values=list(reading.values), counter=counter, time_s=time_s)
                    if joined and joined[-1][:2] == reading[:2] and joined[-1][3:] == reading[3:]:
                        joined[-1].values.extend(reading.values)  # type: ignore[attr-defined]
                        continue
                joined.append(reading)
        return joined

    def _time(self, key: str, stamp: object) -> float | None:
        if isinstance(stamp, list):
            stamp = stamp[0] if stamp else None
        unit = self._time_unit or _UNIT_OF_KEY.get(key.casefold())
        time_s = seconds(stamp, unit)
        if time_s is None and not unit and isinstance(stamp, int | float) and not self._said_no_unit:
            self._said_no_unit = True
            self._complain("time", f"{key!r} is no Unix time and is ignored; to use it, set time_unit")
        return time_s


def _has_objects(value: object) -> bool:
    return isinstance(value, dict) or (
        isinstance(value, list) and any(type(x) in (dict, list) for x in value[:1])
    )


def _counter(key: str, value: Any) -> int:
    with suppress(ValueError, TypeError):
        if (count := float(value)).is_integer() and 0 <= count <= MAX_INDEX and not isinstance(value, bool):
            return int(count)
    raise InputError(f"{key!r} is not a whole number from 0 to 2^53, so it cannot count samples")


def _samples(key: str, values: list[Any]) -> Any:
    if not set(map(type, values)) <= _SAMPLE_TYPES:
        raise InputError(f"{key[:80] or 'the message'!r} is not a list of numbers")
    return np.array(values, dtype=np.float64)
