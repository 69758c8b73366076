"""What one cell of a text file holds."""

import math
import re
import unicodedata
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
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose mark may as well group thousands."""

_MISSING = {marker.casefold() for marker in MISSING}
_MOMENT = re.compile(MOMENT)
_AS_PYTHON = str.maketrans("\N{MINUS SIGN}\N{EN DASH}Dd_,", "--ee?.")


def number(cell: str, decimal: str = "") -> float | None:
    """NaN for a missing value; None for no number, and for '1.234' in a file with decimal commas."""
    if decimal and decimal not in cell and GROUPED.fullmatch(cell):
        return None
    try:
        return float(unicodedata.normalize("NFKC", cell).translate(_AS_PYTHON))
    except ValueError:
        return math.nan if cell.casefold() in _MISSING else None


def kind_of(cell: str) -> Kind:
    if cell.casefold() in _MISSING:
        return "missing"
    if not cell.endswith(",") and number(cell) is not None:
        return "number"
    return "date" if len(cell) > 3 and _MOMENT.match(cell) else "text"
