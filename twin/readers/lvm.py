"""LabVIEW measurement files: a header, then segments that may each have a header of their own."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from twin.errors import InputError
from twin.readers.body import Block, parse_block
from twin.readers.cells import Kind, number
from twin.readers.clock import rate_of_step
from twin.readers.collecting import collected
from twin.readers.dates import moment_s
from twin.readers.delimited import open_text
from twin.readers.ending import whole_rows
from twin.readers.heading import Heading
from twin.readers.layout import Layout
from twin.readers.table import Column, Request, Table, check_width, spectrum_error, warn, warn_left_out
from twin.signals import Floats

LARGEST_BYTES = 500_000_000
BLOCK_CHARACTERS = 1 << 18
LABVIEW_EPOCH_S = -2_082_844_800
END_OF_HEADER = "***End_of_Header***"
_SPECIAL = re.compile(r"\*\*\*Start_Special\*\*\*.*?\*\*\*End_Special\*\*\*[^\n]*\n", re.DOTALL)
_HEADER_ROW = re.compile(r"\n(?!X_Value|NaN|Inf)(?=[A-Za-z])")
_ESCAPE = re.compile(r"\\(09|0A|0D|2C|5C)", re.IGNORECASE)


@dataclass(frozen=True)
class _Segment:
    facts: dict[str, list[str]]
    """Each row of its header, under its first cell, and with a cell for each column."""
    rows: str
    line: int

    def fact(self, name: str, place: int) -> str:
        """In a file with a time column for each channel too, it stands above the channel."""
        return "".join(self.facts.get(name, [])[place:][:1]).strip()

    @cached_property
    def start_s(self) -> float:
        return moment_s(f"{self.fact('Date', 1)} {self.fact('Time', 1)}") or 0.0

    def rate_hz(self, place: int) -> float | None:
        text = self.fact("Delta_X", place).replace(",", ".")
        if not (step_s := number(text)) or not np.isfinite(step_s):
            return None
        return rate_of_step(step_s, 0.5 * 10.0 ** int(Decimal(text).as_tuple().exponent) * ("." in text))


def read_tables(request: Request) -> list[Iterable[Table]]:
    request.check_whole("LVM", LARGEST_BYTES)
    with open_text(request.path) as file:
        text = _SPECIAL.sub("", file.read())
    separator = "," if re.search(r"^Separator.Comma", text[:2000], re.MULTILINE) else "\t"
    decimal = "," if re.search(r"^(Decimal_Separator\t|Delta_X\t\d+),", text[:20_000], re.MULTILINE) else "."
    if not (segments := _segments(text, separator)):
        raise InputError("it holds no samples")
    del text
    first = segments[0]
    names = first.facts["X_Value"]
    names = names[: max(place for place, name in enumerate(names) if name not in ("", "Comment")) + 1]
    check_width(len(names))
    if "Frequency" in first.facts.get("X_Dimension", []):
        raise spectrum_error(f"{names[-1]!r} against frequency")
    if any(each.facts.get("X_Value", names)[: len(names)] != names for each in segments):
        raise InputError("its segments have different channels; split it there")
    kinds: list[Kind] = ["number"] * len(names)
    heading = Heading(names, [first.fact("Y_Unit_Label", place) for place in range(len(names))], None)
    layout = Layout(separator, decimal, kinds, 1, 0)
    if first.fact("X_Columns", 1) != "Multi" and len({*map(first.rate_hz, range(1, len(names)))}) == 1:
        layout = replace(layout, needed=len(names))
    segments[-1] = replace(segments[-1], rows=whole_rows(segments[-1].rows, layout))
    parts = [
        next(collected(_blocks(each.rows, layout), replace(layout, first_line=each.line), heading))
        for each in segments
    ]
    if any(len(columns) != len(names) for columns in parts):
        raise InputError("a channel holds text, not numbers")
    return [[table] for table in _tables(segments, parts)]


def _blocks(rows: str, layout: Layout) -> Iterator[Block]:
    """Each as wide as its last row, so that a comment slows only the block in which comments come and go."""
    start = 0
    while start < len(rows):
        stop = rows.find("\n", start + BLOCK_CHARACTERS) + 1 or len(rows)
        text, start = rows[start:stop], stop
        surplus = text[text.rfind("\n", 0, -1) + 1 :].count(layout.separator) + 1 - len(layout.kinds)
        comment: list[Kind] = ["text"]
        yield parse_block(text, replace(layout, kinds=layout.kinds + comment * surplus))


def _segments(text: str, separator: str) -> list[_Segment]:
    def facts_of(header: str) -> dict[str, list[str]]:
        rows = ([cell.strip() for cell in line.split(separator)] for line in header.split("\n"))
        return {
            row[0]: [_ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell) for cell in row] for row in rows
        }

    top, *sections = text.split(END_OF_HEADER)
    segments, facts, line = [], facts_of(top), top.count("\n")
    for section in sections:
        rows, *header = _HEADER_ROW.split(section, maxsplit=1)
        rows, skipped = rows.partition("\n")[2], 1
        if titles := re.match(r"\s*(X_Value[^\n]*)\n?", rows):
            facts, rows, skipped = facts | facts_of(titles[1]), rows[titles.end() :], 2
        if "X_Value" in facts and re.search(r"\d", rows):
            rows = re.sub(r"\n[\s,]*\Z", "\n", rows + "\n") if header else rows
            segments.append(_Segment(facts, rows, line + skipped))
        facts, line = facts | facts_of("".join(header)), line + section.count("\n")
    return segments


def _tables(segments: list[_Segment], parts: list[list[Column]]) -> list[Table]:
    """One for each time column and rate. A time column holds for the rate of the first channel after it."""
    groups: dict[tuple[int, float | None], list[int]] = {}
    clock, empty = 0, []
    for place, column in enumerate(parts[0]):
        if column.name == "X_Value":
            clock = place
        elif all(np.isnan(columns[place].values).all() for columns in parts):
            empty.append(column.name)
        else:
            groups.setdefault((clock, segments[0].rate_hz(place)), []).append(place)
    if not groups:
        raise InputError("it holds no samples")
    warn_left_out(empty, "empty")
    leads = {clock: places for (clock, _), places in reversed(groups.items())}
    return [
        _table(segments, parts, places, clock if leads[clock] is places else None)
        for (clock, _), places in groups.items()
    ]


def _table(
    segments: list[_Segment], parts: list[list[Column]], places: list[int], clock: int | None
) -> Table:
    lengths = [_filled_rows([columns[place].values for place in places]) for columns in parts]

    def pieces(place: int) -> list[Floats]:
        return [columns[place].values[:length] for columns, length in zip(parts, lengths, strict=True)]

    columns = [replace(parts[0][place], values=np.concatenate(pieces(place))) for place in places]
    rate_hz, start_s = segments[0].rate_hz(places[0]), segments[0].start_s
    if clock is not None and np.isfinite(pieces(clock)[0]).any():
        times_s = _stamped(segments, pieces(clock))
        if rate_hz and len(times_s) > 1 and abs(np.nanmedian(np.diff(times_s)) * rate_hz - 1) > 0.1:
            warn(f"its time column disagrees with its Delta_X of {1 / rate_hz:g} s; the column counts")
    elif len(lengths) > 1 and max(lengths) == 1:
        times_s = np.repeat([each.start_s - start_s for each in segments], lengths)
    elif rate_hz:
        times_s = _counted(segments, lengths, rate_hz, places[0])
    else:
        return Table(columns, start_s=start_s)
    if rate_hz == 1 and np.array_equal(times_s, np.arange(len(times_s))):
        return Table(columns, rate_hz, start_s, rate_is_default=True)
    times_s += LABVIEW_EPOCH_S * bool(times_s[0] > -LABVIEW_EPOCH_S)
    return Table([Column("time", times_s, "s"), *columns], rate_hz if len(times_s) < 2 else None, start_s)


def _filled_rows(columns: list[Floats]) -> int:
    """A slower channel ends before the rows do."""
    return int(np.flatnonzero(~np.all(np.isnan(columns), axis=0)).max(initial=-1)) + 1


def _stamped(segments: list[_Segment], stamps: list[Floats]) -> Floats:
    """The time column runs on through the segments, or starts again at each one's own date."""
    starts_s = [each[0] for each in stamps if len(each)]
    if len(starts_s) > 1 and starts_s[1] <= starts_s[0]:
        stamps = [
            each + (own.start_s - segments[0].start_s) for own, each in zip(segments, stamps, strict=True)
        ]
    return np.concatenate(stamps)


def _counted(segments: list[_Segment], lengths: list[int], rate_hz: float, place: int) -> Floats:
    """Segments follow one another, unless one's header says that it began well after the last ended."""
    zeros_s = [
        each.start_s - segments[0].start_s + (number(each.fact("X0", place)) or 0.0) for each in segments
    ]
    zeros_s = np.nan_to_num(zeros_s).tolist()
    rows, following = [], 0
    for index, length in enumerate(lengths):
        late = (zeros_s[index] - zeros_s[index - 1]) * rate_hz - lengths[index - 1] if index else 0.0
        following += round(late) if late > max(1.5, 0.25 * length) else 0
        rows.append(following + np.arange(length))
        following += length
    return np.asarray(zeros_s[0] + np.concatenate(rows) / rate_hz)
