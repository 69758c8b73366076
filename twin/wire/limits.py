"""What every payload must satisfy, whatever its format."""

from collections.abc import Collection

import numpy as np

from twin.errors import InputError
from twin.signals import Floats

MAX_PAYLOAD_BYTES = 16 * 2**20
MAX_CHANNELS = 1024
MAX_TEXT_BYTES = 2 * 2**20
"""Of the text formats that are read a value at a time, during which no other asset is heard."""
MAX_WAITING_VALUES = 2**20
MAX_NAME_CHARACTERS = 256
MAX_INDEX = 2**53
MAX_TIME_S = 9e9
"""The year 2255: later times do not fit in 64 bits of nanoseconds."""
MAX_MAGNITUDE = 1e30
"""Larger values are an instrument's mark for "no reading", such as SCPI's 9.9e37."""


def check_size(payload: bytes) -> None:
    if not payload:
        raise InputError("the message is empty")
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise InputError(f"the message has {len(payload):,} bytes; the limit is {MAX_PAYLOAD_BYTES:,}")


def check_channel_count(count: int) -> None:
    if not 0 < count <= MAX_CHANNELS:
        raise InputError(f"the message has {count:,} channels; it needs 1 to {MAX_CHANNELS:,}")


def measurements(values: Floats) -> Floats:
    """With NaN for each value that is no measurement."""
    if float(np.vdot(values, values)) <= MAX_MAGNITUDE**2:  # The quickest way to see that there is none.
        return values
    return np.where(np.abs(values) <= MAX_MAGNITUDE, values, np.nan)


def check_frame(index: int, names: Collection[str], samples: int, time_s: float | None) -> None:
    if not 0 <= index <= MAX_INDEX:
        raise InputError(f"'index' is {index}; it counts samples, from 0 to 2^53")
    if time_s is not None and not 0 <= time_s <= MAX_TIME_S:
        raise InputError(f"'time' is {time_s:g}, which is not a Unix time in seconds")
    if max(map(len, names)) > MAX_NAME_CHARACTERS:
        raise InputError(f"a channel's name is longer than {MAX_NAME_CHARACTERS} characters")
    if not samples:
        raise InputError("the message has no samples")
