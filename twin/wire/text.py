"""Our JSON payload: {"index": 4096, "time": 1800000002.0, "channels": {"force": [...], ...}}."""

import json
from typing import Any

import numpy as np
import orjson

from twin.errors import InputError
from twin.signals import Floats, Frame
from twin.wire.limits import check_channel_count, check_frame, measurements

_SAMPLE_TYPES = {float, int, type(None)}


def encode_json(frame: Frame) -> bytes:
    """Missing values become null."""
    channels = {name: np.ascontiguousarray(values) for name, values in frame.channels.items()}
    document = {"index": frame.index, "time": frame.time_s, "channels": channels}
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def decode_json(payload: bytes) -> Frame:
    return frame_of(parse(payload))


def frame_of(document: Any) -> Frame:
    if not isinstance(document, dict):
        raise InputError("the message is not a JSON object")
    for key in ("index", "channels"):
        if key not in document:
            raise InputError(f"the message has no {key!r}")
    index, time_s, channels = document["index"], document.get("time"), document["channels"]
    if not (type(index) is int or (type(index) is float and index.is_integer())):
        raise InputError("'index' is not a whole number")
    if type(time_s) not in _SAMPLE_TYPES:
        raise InputError("'time' is not a number of seconds")
    if not isinstance(channels, dict):
        raise InputError("'channels' is not an object of names and lists of samples")
    check_channel_count(len(channels))
    rows = {name: _samples(name, row) for name, row in channels.items()}
    shortest, longest = (pick(rows, key=lambda name: len(rows[name])) for pick in (min, max))
    if len(rows[shortest]) != len(rows[longest]):
        raise InputError(
            f"channel {shortest!r} has {len(rows[shortest])} samples but {longest!r} has {len(rows[longest])}"
        )
    check_frame(int(index), rows, len(rows[longest]), time_s)
    return Frame(int(index), {name: measurements(row) for name, row in rows.items()}, time_s)


def set_apart(document: dict[str, Any]) -> dict[str, Floats]:
    """Take the single values, and the lists that are shorter than the longest, out of its channels."""
    if not isinstance(channels := document["channels"], dict):
        return {}
    check_channel_count(len(channels))
    longest = max((len(row) for row in channels.values() if isinstance(row, list)), default=0)
    names = [name for name, row in channels.items() if not (isinstance(row, list) and len(row) == longest)]
    rows = {name: channels.pop(name) for name in names}
    return {name: _samples(name, row if isinstance(row, list) else [row]) for name, row in rows.items()}


def unequal(name: str, samples: int, frame: Frame | None) -> InputError:
    """For a channel that was set apart and is not slow."""
    if not frame or samples == 1:
        return InputError(f"channel {name[:80]!r} is not a list of numbers as long as the others")
    return InputError(
        f"channel {name[:80]!r} has {samples} samples but {next(iter(frame.channels))!r} has {len(frame)}"
    )


def parse(payload: bytes) -> Any:
    try:
        return orjson.loads(payload)
    except orjson.JSONDecodeError:
        pass
    try:  # Publishers in Python write a missing value as NaN, which strict JSON lacks.
        return json.loads(payload, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the message is neither JSON nor our binary form: {error}") from None


def _samples(name: str, values: object) -> Floats:
    if not isinstance(values, list) or not set(map(type, values)) <= _SAMPLE_TYPES:
        raise InputError(f"channel {name[:80]!r} is not a list of numbers")
    return np.array(values, dtype=np.float64)
