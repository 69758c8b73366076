"""Time stamps as devices write them."""

import math
from datetime import UTC, datetime

from twin.errors import InputError
from twin.wire.limits import MAX_TIME_S
from twin.wire.reading import NO_VALUE
from twin.wire.settings import TimeUnit

EARLIEST_UNIX_S = 1e9
"""The year 2001. Smaller times count from a device's start."""
_LATEST_UNIX_S = 4e9
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def seconds(stamp: object, unit: TimeUnit | None) -> float | None:
    """None for no time, and for a number that has no unit and is no Unix time in any."""
    if isinstance(stamp, str) and unit != "none":
        try:
            stamp = float(stamp)
        except ValueError:
            return _of_date(str(stamp).strip())
    if not isinstance(stamp, int | float) or unit in ("none", "iso") or not 0 <= stamp < math.inf:
        return None
    if unit:
        if (time_s := stamp / _TICKS_A_SECOND[unit]) > MAX_TIME_S:
            raise InputError(f"its time, {stamp:g}, is too large to be in {unit}: correct time_unit")
        return time_s
    if not EARLIEST_UNIX_S <= stamp < 1e19:
        return None
    # Only one power of ten puts it in this century.
    time_s = stamp / 10.0 ** (int(math.log10(stamp)) - 9)
    return time_s if time_s < _LATEST_UNIX_S else None


def _of_date(text: str) -> float | None:
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        if text.lower() in NO_VALUE:
            return None
        raise InputError(
            f'its time, {text[:40]!r}, is neither a number nor ISO 8601; time_unit = "none" ignores it'
        ) from None
    time_s = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    return time_s if 0 <= time_s <= MAX_TIME_S else None
