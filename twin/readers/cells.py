"""What one cell of a text file holds."""

import math
import re
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["number", "date", "missing", "text"]

MISSING = (
    *("", "-", "--", "---", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "None", "<NA>"),
    *("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "1.#QNAN", "-1.#IND"),
)
DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|"
    r"\d\d?[- ][A-Za-z]{3,9}[- ](?:\d{4}|\d\d)|[A-Za-z]{3,9} \d\d?,? \d{4}"
)
MOMENT = (
    rf"^(?P<day>{DAY})?(?:,? +|[T_-])?"
    r"(?:(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?P<fraction>[.,]\d+)? ?(?P<half>[AaPp][Mm])?"
    r" ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$"
)
"""A date, a time of day, or both. Python and Arrow both understand this pattern."""

_MISSING = {marker.casefold() for marker in MISSING}
_MOMENT = re.compile(MOMENT)
_AS_PYTHON = {
    ".": str.maketrans("\N{MINUS SIGN}\N{EN DASH}Dd_", "--ee?"),
    ",": str.maketrans("\N{MINUS SIGN}\N{EN DASH}Dd_,.", "--ee?.?"),
}


def number(cell: str, decimal: str) -> float | None:
    """NaN for a missing value, None for anything that is no number."""
    try:
        return float(cell.translate(_AS_PYTHON[decimal]))
    except ValueError:
        return math.nan if cell.strip().casefold() in _MISSING else None


def kind_of(cell: str) -> Kind:
    if cell.casefold() in _MISSING:
        return "missing"
    if number(cell, "," if "," in cell.rstrip(",") else ".") is not None:
        return "number"
    return "date" if len(cell) > 3 and _MOMENT.match(cell) else "text"
