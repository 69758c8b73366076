"""What a column's name says: its unit, and whether it is time."""

import re

SECONDS_PER_UNIT = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns nsec nanos nanosecond nanoseconds",
        1e-6: "us μs usec micros microsecond microseconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "min mins minute minutes",
        3600.0: "h hr hrs hour hours",
        86400.0: "d day days",
    }.items()
    for spelling in spellings.split()
}
TIME_WORDS = {
    "time",
    "timestamp",
    "datetime",
    "date",
    "zeit",
    "zeitstempel",
    "temps",
    "tiempo",
    "tempo",
    "tijd",
}
WEAK_TIME_WORDS = {"t", "ts", "tt", "tvec", "times", "elapsed", "epoch", "unix", "unixtime", "utc"}
COUNTER_NAMES = {"", "#", "index", "idx", "sample", "samples", "row", "unnamed: 0", "__index_level_0__"}
BOOKKEEPING_NAMES = {"RECORD"}
"""Campbell loggers number their rows; that is shown, but is nothing to fit."""

_SYMBOL = (
    r"(?:[pnuμµmcdhkKMG]?(?:m|g|s|N|Nm|Pa|V|A|W|J|Hz|bar|rad|ε|strain|Ohm|Ω|[lL])|"
    r"°[CF]?|deg ?[CF]?|[KCFG%‰1-]|"
    r"(?i:in|ft|lbf?|kip|psi|ksi|rpm|dB|gal|min|h|sec|seconds?|volts?|newtons?|counts?|microstrain|ue))"
    r"(?:\^?-?[1-4]|[²³])?"
)
_UNIT = re.compile(rf"[\[(]?{_SYMBOL}(?:[ /*·.]{_SYMBOL}){{0,4}}[\])]?")
_BRACKETED = re.compile(r"(?P<name>.*\S)\s?(?:\[(?P<square>[^\[\]]*)\]|\((?P<round>[^()]*)\))")
_WORD = re.compile(r"[A-Z]?[a-zμµ]+|[A-Z]+(?![a-z])|\d+")


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text)) and not text.isdigit()


def split_unit(label: str) -> tuple[str, str]:
    """'force [N]', 'force (N)' and 'force / N' give ('force', 'N'); 'accel[2]' is a name."""
    if match := _BRACKETED.fullmatch(label):
        unit = (match["square"] or match["round"] or "").strip()
        if is_unit(unit) or seconds_per(unit) or (match["square"] and not unit.isdigit()):
            return match["name"], unit
    name, _, unit = label.rpartition(" / ")
    return (name, unit) if name and is_unit(unit) else (label, "")


def seconds_per(unit: str) -> float | None:
    return SECONDS_PER_UNIT.get(unit.casefold())


def words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def time_unit_in(name: str) -> float | None:
    """Seconds per unit of a name like 'time_ms' or 'TimeUS'."""
    return next(filter(None, map(seconds_per, reversed(words(name)))), None)


def says_time(label: str) -> bool:
    """The name can mean nothing but the time of the samples."""
    rest = [word for word in words(split_unit(label)[0]) if not seconds_per(word)]
    return "".join(rest) in TIME_WORDS


def suggests_time(label: str) -> bool:
    """The name means time if the values behave like it: 'T' may as well be a temperature."""
    name = split_unit(label)[0]
    parts = words(name)
    if (TIME_WORDS | WEAK_TIME_WORDS).intersection(parts):
        return True
    return len(name) > 1 and seconds_per(name) is not None
