"""Converts between units as test engineers write them."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from twin.errors import InputError

SAME = (1.0, 0.0)
LONGEST_UNIT = 40
_JARGON = {
    **dict.fromkeys(("g", "G", "gn", "gs"), "g_0"),
    **dict.fromkeys(("ue", "uE", "με", "uε", "ustrain", "μstrain", "microstrain"), "ppm"),
    **dict.fromkeys(("strain", "ε"), "dimensionless"),
    **dict.fromkeys(("lb", "lbs"), "lbf"),
    **dict.fromkeys(("mil", "mils"), "thou"),
    **dict.fromkeys(("C", "°C", "oC"), "degC"),
    **dict.fromkeys(("F", "°F"), "degF"),
    "mg": "millig_0",
    "μg": "microg_0",
    "ug": "microg_0",
    "Nm": "(N*m)",
    "kNm": "(kN*m)",
    "Nmm": "(N*mm)",
    "KN": "kN",
    "MV": "mV",
    "KPA": "kPa",
    "MPA": "MPa",
    "kmh": "(km/h)",
    "ips": "(inch/s)",
    "kts": "knot",
    "kt": "knot",
    "dps": "(deg/s)",
    "°": "deg",
}
"""What these mean on a sensor, where Pint would read a gram, a gauss or nothing."""


def _plain(unit: str) -> str:
    """One spelling for m/s², m/s^2 and m / s**2."""
    return re.sub(r"[\s^*]", "", unicodedata.normalize("NFKC", unit))


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    return UnitRegistry()


def _readings(unit: str) -> Iterator[Any]:
    """What it may mean, likeliest first."""
    text = unicodedata.normalize("NFKC", unit).replace("**", "^").replace("\N{MINUS SIGN}", "-").strip()
    # Pint would evaluate any arithmetic, however costly.
    if len(text) > LONGEST_UNIT or re.search(r"[\d^]\W*\^|\d\d|[^\w °%*/.·()^-]", text):
        return
    text = re.sub(r"(?i)^deg(?:rees?)?\.? ?([CF])$", lambda found: f"deg{found[1].upper()}", text)
    text = re.sub(r"(?<=[^\W\d])(-?\d)", r"^\1", text).replace(".", "*")
    text = re.sub(r"\bV */ *V\b", "(mV*kV/V^2)", text)  # the same, in a form that Pint does not cancel
    for spelling in dict.fromkeys((text, text.lower())):
        in_jargon = re.sub(r"°?[^\W\d]+|°", lambda word: _JARGON.get(word[0], word[0]), spelling)
        for reading in dict.fromkeys((in_jargon, spelling)):
            with suppress(Exception):  # Pint's parser raises many kinds.
                yield _registry().Unit(reading)


def _kind(unit: Any) -> tuple[Any, float, bool, bool]:
    """To Pint radians, a bridge's mV/V and decibels are plain numbers, like a strain."""
    radians = dict((1 * _registry().get_root_units(unit)[1]).unit_items()).get("radian", 0)
    return (
        unit.dimensionality,
        float(radians),
        unit.dimensionless and "volt" in str(unit),
        "decibel" in str(unit),
    )


@lru_cache(maxsize=1024)
def conversion(source: str, target: str) -> tuple[float, float]:
    """The scale and the offset that take a value from one unit to the other."""
    # In a header that is all capitals, MV is a millivolt.
    if _plain(source) in (_plain(target), _plain(target).upper()):
        return SAME
    for have, want in itertools.product(_readings(source), _readings(target)):
        if _kind(have) == _kind(want):
            zero, one = (float(_registry().convert(value, have, want)) for value in (0.0, 1.0))
            return one - zero, zero
    if _plain(source).casefold() == _plain(target).casefold():
        return SAME
    raise InputError(f"{source} cannot be converted to {target}")
