"""How a text file is laid out, judged from its first lines: separator, decimal mark, first row of data."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

from twin.errors import InputError
from twin.readers.cells import GROUPED, Kind, kind_of
from twin.readers.names import says_time
from twin.readers.table import check_width, warn

SEPARATORS = "\t;|, "
SAMPLE_CHARACTERS = 8_000
LONGEST_ROW_CHARACTERS = 500_000
_BLANKS = re.compile(r"(?<!\s)\s++(?![\[(])")


@dataclass(frozen=True)
class Layout:
    separator: str
    """A space stands for any run of blanks."""
    decimal: str
    kinds: list[Kind]
    """One for each column, with any empty ones at the end of the rows."""
    needed: int
    """Cells that a row must have; those after them are empty or text."""
    first_line: int
    """Counted from 0."""


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in _BLANKS.split(line.strip())]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def find_layout(lines: list[str], separators: str = SEPARATORS) -> Layout:
    if max(map(len, lines)) > LONGEST_ROW_CHARACTERS:
        raise InputError(f"it has a row of more than {LONGEST_ROW_CHARACTERS:,} characters")
    sample = _last_rows(lines)
    separator = _separator(sample, lines, separators)
    rows = [cells for line in sample if has_numbers(cells := split(line, separator))]
    if not rows:
        raise InputError("it holds no rows of numbers")
    width = Counter(map(len, rows)).most_common(1)[0][0]
    check_width(width)
    # Later rows have the say, since a short file's sample includes its header.
    rows = [cells for cells in rows if len(cells) == width]
    rows = rows[len(rows) // 3 :]
    kinds = [_column_kind(cells) for cells in zip(*rows, strict=True)]
    _refuse_stacked_channels(rows, kinds)
    first_line = _first_line(lines, separator, kinds)
    used = (place for cells in rows for place, cell in enumerate(cells) if cell and kinds[place] != "text")
    return Layout(separator, _decimal(rows, separator), kinds, max(used, default=0) + 1, first_line)


def _last_rows(lines: list[str]) -> list[str]:
    sample: list[str] = []
    size = 0
    for line in reversed(lines):
        if size > SAMPLE_CHARACTERS and len(sample) >= 4:
            break
        if any(character.isdigit() for character in line):
            sample.append(line)
            size += len(line)
    return sample[::-1]


def _separator(sample: list[str], lines: list[str], separators: str) -> str:
    def value_characters(separator: str) -> int:
        rows = (split(line, separator) for line in sample[len(sample) // 3 :])
        cells = (cell for row in rows if len(row) > 1 or separator == "\t" for cell in row)
        return sum(len(cell) + 1 for cell in cells if kind_of(cell) in ("number", "date"))

    def rank(separator: str) -> tuple[float, bool]:
        is_usual = 2 * sum(separator in line.strip(" ") for line in sample) > len(sample)
        # Blanks also part the numbers in a header from its words.
        return value_characters(separator) * (0.8 if separator == " " else 1), is_usual

    best = max(separators, key=rank)  # a single column comes out as tab-separated
    if best == "," and _is_one_column(sample, lines):
        return "\t"
    return best


def _is_one_column(sample: list[str], lines: list[str]) -> bool:
    """Is '0,25' one number? Yes under a single name, or where a second number would start with a zero."""
    fields = [re.fullmatch(r"[-+]?\d+(?:,(\d+(?:[eE][-+]?\d+)?))?", line.strip()) for line in sample[1:]]
    if not all(fields):
        return False
    heading = [line for line in lines if line.strip() and kind_of(line.strip()) == "text"]
    if heading and "," in heading[-1]:
        return False
    if any(field and re.match(r"0\d", field[1] or "") for field in fields):
        return True
    if heading:
        warn(f"rows like {sample[-1].strip()[:80]} were read as one number; for two columns, give two names")
    return bool(heading)


def has_numbers(cells: list[str]) -> bool:
    return any(kind_of(cell) == "number" for cell in cells)


def _column_kind(cells: tuple[str, ...]) -> Kind:
    counts = Counter(map(kind_of, cells))
    if counts["date"] > counts["number"] and counts["date"] >= counts["text"]:
        return "date"
    return "number" if 4 * counts["number"] >= counts["text"] else "text"


def _refuse_stacked_channels(rows: list[list[str]], kinds: list[Kind]) -> None:
    """With a row for each channel and time, the values would be read as one fast channel."""
    for labels, kind in zip(zip(*rows, strict=True), kinds, strict=True):
        period = len(set(labels))
        if kind == "text" and 1 < period <= len(labels) // 4 and labels[period:] == labels[:-period]:
            turns = f"{labels[0][:80]!r}, {labels[1][:80]!r}..."
            raise InputError(f"its rows take turns between {turns}; give each channel a column")


def _decimal(rows: list[list[str]], separator: str) -> str:
    numbers = [cell for cells in rows for cell in cells if kind_of(cell) == "number"]
    with_comma = [cell for cell in numbers if "," in cell]
    if len(with_comma) <= sum("." in cell for cell in numbers):
        return "."
    if separator != ";" and all(map(GROUPED.fullmatch, with_comma)):
        warn(f"the comma in numbers like {with_comma[0]} was read as a decimal mark")
    return ","


def _first_line(lines: list[str], separator: str, kinds: list[Kind]) -> int:
    """The first flawless row that no heading follows, or the flawed rows just above it."""
    flawed_from = None
    for place, line in enumerate(lines):
        cells = split(line, separator)
        if not any(cells):
            continue
        values, words = _tally(cells, kinds)
        if words > values or (words and any(map(says_time, cells))) or _is_numbering(cells, lines, place):
            flawed_from = None
        elif words or len(cells) < len(kinds) - 1 or any(cells[len(kinds) :]):
            flawed_from = place if flawed_from is None and len(cells) == len(kinds) else flawed_from
        elif values or len(cells) == len(kinds):
            following = next((split(later, separator) for later in lines[place + 1 : place + 3] if later), [])
            if not any(map(says_time, following)):
                return place if flawed_from is None else flawed_from
    if flawed_from is None:
        raise InputError("it holds no rows of numbers")
    return flawed_from


def _tally(cells: list[str], kinds: list[Kind]) -> tuple[int, int]:
    """How many cells hold what their column should, and how many hold something else."""
    pairs = [(kind_of(cell), kind) for cell, kind in zip_longest(cells[: len(kinds)], kinds, fillvalue="")]
    pairs = [(found, kind) for found, kind in pairs if kind != "text" and found != "missing"]
    values = sum(found == kind for found, kind in pairs)
    return values, len(pairs) - values


def _is_numbering(cells: list[str], lines: list[str], place: int) -> bool:
    """The header '0,1,2' that a data frame without names writes, above rows that have fractions."""
    numbered = cells[1:] if cells[0] == "" else cells
    counts = numbered == [str(number) for number in range(len(numbered))]
    return place == 0 and len(cells) > 2 and counts and "." in "".join(lines[1:2])
