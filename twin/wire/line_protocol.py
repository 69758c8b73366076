r"""InfluxDB's line protocol, as Telegraf sends it: vib,site=north\ pier ax=0.25,n=7i 1700000000500000000."""

import re
from functools import lru_cache

from twin.errors import InputError
from twin.wire.limits import check_channel_count
from twin.wire.reading import Path, Reading
from twin.wire.settings import TimeUnit
from twin.wire.times import seconds

_SERIES = r"(?:[^\\ \n]++|\\.)++"
_FIELD = r'((?:[^\\ ,=\n]++|\\.)++)=("(?:[^\\"]++|\\.)*+"|[^ ,"\r\n]++)'
_LINE = re.compile(rf"\s*+(?:#.*+|({_SERIES}) ({_FIELD}(?:,{_FIELD})*+)(?: (\d{{1,20}}))?[ \r]*+(?:\n|\Z))")
_FIELDS = re.compile(_FIELD)
_BEGINNING = re.compile(rf"\s*+{_SERIES} {_FIELD}")
_TRUTH = frozenset(("t", "true", "f", "false"))


def looks_like_lines(text: str) -> bool:
    return "=" in text and bool(_BEGINNING.match(text))


def read_lines(levels: Path, text: str, time_unit: TimeUnit | None) -> list[Reading]:
    """Strings and truth values are no samples."""
    readings, place, end = [], 0, len(text.rstrip())
    while place < end:
        if not (line := _LINE.match(text, place)):
            raise InputError(f"this is not line protocol: {text[place : place + 60].strip()!r}")
        place = line.end()
        if not line[1]:
            continue
        fields = {}
        for key, value in _FIELDS.findall(line[2]):
            try:
                fields[_unescaped(key) if "\\" in key else key] = float(value.rstrip("iu"))
            except ValueError:
                if value[0] != '"' and value.lower() not in _TRUTH:
                    raise InputError(f"the field {key[:40]!r} has no valid value: {value[:40]!r}") from None
        if fields:
            check_channel_count(len(fields))
            stamp = line[7] and int(line[7])
            time_s = seconds(stamp, time_unit) if time_unit else seconds(stamp, None) or seconds(stamp, "ns")
            series = _series(line[1][:4096])
            readings.append(Reading(levels + series, tuple(fields), list(fields.values()), None, time_s))
    return readings


@lru_cache(maxsize=1024)
def _series(text: str) -> Path:
    """The measurement, then its tags' values in the order of their keys."""
    measurement, *tags = re.findall(r"(?:[^\\,]|\\.)+", text) or [""]
    values = (re.split(r"(?<!\\)=", tag, maxsplit=1)[-1] for tag in sorted(tags))
    return tuple(map(_unescaped, (measurement, *values)))


def _unescaped(text: str) -> str:
    return re.sub(r"\\([ ,=])", r"\1", text)
