"""Bare numbers: one, a row of them, or rows with an optional header."""

import re

from twin.errors import InputError
from twin.signals.names import folded
from twin.wire.limits import check_channel_count
from twin.wire.plain_json import Fields
from twin.wire.reading import Path, Reading, number

_WHOLE_AND_FRACTION = re.compile(r"[-+]?\d+,\d+")


def read_numbers(levels: Path, text: str, fields: Fields, stated: bool) -> list[Reading]:
    """Nameless columns are ch1, ch2... `stated` is whether the settings name this format."""
    try:
        return [Reading(levels, ("",), (number(text),))]
    except ValueError:
        lines = [line for line in text.splitlines() if line.strip()]
    separator = next((each for each in ";\t," if each in text), None)
    check_channel_count(len(lines[0].split(separator)))
    if not stated and _WHOLE_AND_FRACTION.fullmatch(lines[0].strip()):
        raise InputError(f'{lines[0][:40]!r} may be one number or two; if it is two, set format = "numbers"')
    rows = [line.replace(",", ".") if separator != "," else line for line in lines]
    cells = [row.strip(" ").removesuffix(separator or "").split(separator) for row in rows]
    keys = tuple(f"ch{place + 1}" for place in range(len(cells[0]))) if len(cells[0]) > 1 else ("",)
    if len(cells) > 1 and not any(map(_is_number, cells[0])):
        keys = tuple(cell.strip(' "') for cell in cells.pop(0))
    if any(len(row) != len(keys) for row in cells):
        raise InputError("its rows of numbers are not equally long")
    if fields.places.intersection(map(folded, keys)):
        return [each for row in cells for each in fields.read(levels, dict(zip(keys, row, strict=True)))]
    try:
        return [Reading(levels, keys, [number(cell) for row in cells for cell in row])]
    except ValueError:
        raise InputError(f"the message is in no known format; it begins {text[:40]!r}") from None


def _is_number(cell: str) -> bool:
    try:
        number(cell)
    except ValueError:
        return False
    return True
