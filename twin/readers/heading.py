"""Names, units and the sample rate, from the lines above a text file's data."""

import re
from dataclasses import dataclass
from itertools import takewhile

from twin.errors import InputError
from twin.readers.cells import kind_of
from twin.readers.layout import Layout, split
from twin.readers.names import is_unit, says_time, split_unit, words
from twin.readers.table import warn

_RATE = re.compile(
    r"\W*(?:fs|sampl(?:e|ing)[ _]?(?:rate|freq\w*))(?: ?[\[(]Hz[\])])?[\s:=,;\"-]+"
    r"(?P<number>[1-9]\d*(?:\.\d+)?)\s*+(?:(?P<kilo>k)?Hz)?[\s,;\"]*",
    re.IGNORECASE,
)
_REMARK = re.compile(r"^```|^sep=|: ")
_QUOTED_FORMULA = re.compile(r"^'(?=\s*[=+\-@])")


@dataclass(frozen=True)
class Heading:
    names: list[str]
    units: list[str]
    rate_hz: float | None


def find_heading(lines: list[str], layout: Layout) -> Heading:
    width = len(layout.kinds)
    above = [re.sub(r"^(#+|%|//) *(?=[\w\"])", "", line) for line in lines[: layout.first_line]]
    above = _logger_heading(above, layout) or above
    rows = [_cells(line, layout) for line in above if not _RATE.fullmatch(line)]
    if width == 1:  # any line would fit, so only those right above the data may be its name and unit
        rows = list(takewhile(lambda cells: any(cells) and not _REMARK.search(cells[0]), rows[::-1]))[::-1]
    rows = [cells for cells in rows if any(cells)]
    fitting = [place for place, cells in enumerate(rows) if _fits(cells, layout.needed, width)]
    names: list[str] = []
    units: list[str] = []
    if fitting:
        place = _names_row(rows, fitting)
        names = [_QUOTED_FORMULA.sub("", name) for name in rows[place]]
        if place + 1 < len(rows) and _may_be_units(rows[place + 1]):
            units = [re.sub(r"^[\[(](.*)[\])]$|^-$", r"\1", unit) for unit in rows[place + 1]]
            stated = zip(names, map(split_unit, names), units, strict=False)
            names[: len(units)] = [
                bare if own and own == unit else name for name, (bare, own), unit in stated
            ]
    elif rows and len(rows[-1]) > 1:
        mismatch = f"its header has {len(rows[-1])} names, but its rows have {width} cells"
        if layout.separator != " " and split(lines[layout.first_line - 1], layout.separator) == rows[-1]:
            raise InputError(mismatch + "; with decimal commas, separate by ';'" * (layout.separator == ","))
        warn(f"{mismatch}, so the columns are ch1, ch2...")
    return Heading((names + [""] * width)[:width], (units + [""] * width)[:width], stated_rate_hz(above))


def _logger_heading(above: list[str], layout: Layout) -> list[str]:
    """The names and units of catman and TOA5, which further rows follow."""
    lines = [line for line in above if line.strip(" " + layout.separator)]
    places = [place for place, line in enumerate(lines[:8]) if re.match('"?(MAXLINES:|TOA5)', line)]
    return lines[places[0] + 1 :][:2] if places else []


def stated_rate_hz(lines: list[str]) -> float | None:
    matches = filter(None, map(_RATE.fullmatch, lines))
    return next((float(match["number"]) * (1000 if match["kilo"] else 1) for match in matches), None)


def _cells(line: str, layout: Layout) -> list[str]:
    """Above aligned columns, a name may hold single spaces."""
    aligned = re.split(r"\s{2,}|\t", line.strip())
    fits = layout.separator == " " and len(aligned) == len(layout.kinds)
    return aligned if fits else split(line, layout.separator)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)]


def _fits(cells: list[str], filled: int, width: int) -> bool:
    """A row with a cell for each column; one more name is for remarks, which few rows have."""
    named = _trimmed(cells)
    remarks = len(named) == width + 1 and named[-1].casefold().startswith(("comment", "note", "remark"))
    return len(cells) >= filled and (len(named) <= width or remarks) and 2 * sum(map(bool, cells)) >= filled


def _names_row(rows: list[list[str]], fitting: list[int]) -> int:
    """The last row that names the time; failing that, the last that is not units."""

    def names_time(cells: list[str]) -> bool:
        timed = any(says_time(" ".join(words(split_unit(cell)[0])[:1])) for cell in cells)
        return timed and len(cells) > 1 and all(kind_of(cell) in ("text", "missing") for cell in cells)

    timed = [place for place in fitting if names_time(rows[place])]
    if timed and (len(rows[timed[-1]]) > 2 or timed[-1] >= len(rows) - 2):
        return timed[-1]
    last = [cell for cell in rows[fitting[-1]] if cell]
    if fitting[-1] - 1 in fitting and 2 * sum(map(is_unit, last)) > len(last):
        return fitting[-2]
    return fitting[-1]


def _may_be_units(cells: list[str]) -> bool:
    return all(kind_of(cell) in ("text", "missing") or cell == "1" for cell in cells)
