"""Spreadsheets. Titles, names and units are found as in delimited text."""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum

from twin.errors import InputError
from twin.readers.assemble import with_unit
from twin.readers.delimited import text_tables
from twin.readers.heading import find_heading, stated_rate_hz
from twin.readers.layout import SEPARATORS, find_layout
from twin.readers.table import Column, Request, Table, refusing, warn, warn_left_out, withheld
from twin.readers.timeline import is_clock

LARGEST_BYTES = 200_000_000
HEAD_ROWS = 200


def read_tables(request: Request) -> list[Iterable[Table]]:
    """The longest sheet, and every other that has a time column or as many rows."""
    request.check_whole("spreadsheet", LARGEST_BYTES)
    tables, faults, said, rate_hz = [], {}, {}, None
    with refusing("Excel"), request.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for name in (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
            if rows := book.get_sheet_by_name(name, load_merged_cells=False).to_python():
                rate_hz = rate_hz or stated_rate_hz(_lines(rows[:HEAD_ROWS]))
                try:
                    with withheld() as said[name]:
                        tables.append(replace(_table(rows), scope=name))
                except InputError as error:
                    faults[name] = len(rows), error
    lengths = [len(table.columns[0].values) if table.columns else 0 for table in tables]
    longest = max(lengths, default=0)
    for name, (length, fault) in faults.items():
        if not longest or length > max(longest, HEAD_ROWS):
            raise InputError(f"sheet {name!r}: {fault}")
    if not longest:
        raise InputError("it holds no samples")
    kept = {
        table.scope: replace(table, rate_hz=table.rate_hz or rate_hz)
        for table, length in zip(tables, lengths, strict=True)
        if length == longest or (length > 2 and _has_time_and_more(table))
    }
    for message in chain.from_iterable(said[name] for name in kept):
        warn(message)
    others = [*faults, *(table.scope for table in tables if table.scope not in kept)]
    warn_left_out(others, "sheets that hold no time history")
    return [[table] for table in kept.values()]


def _has_time_and_more(table: Table) -> bool:
    return {is_clock(with_unit(column)) for column in table.columns} == {True, False}


def _table(rows: list[list[Any]]) -> Table:
    """Rows of plain numbers are taken as they are; anything else goes by way of text."""
    separators = "\t" if len(rows[0]) > 1 else SEPARATORS  # text may have been pasted into one column
    if len(rows) > max(HEAD_ROWS, len(rows[0])):
        lines = _lines(rows[:HEAD_ROWS])
        with suppress(ValueError, TypeError):
            layout = find_layout(lines, separators)
            heading, body = find_heading(lines, layout), rows[layout.first_line :]
            if set(layout.kinds) == {"number"} and {*map(type, body[0])} <= {float, int}:
                values = np.fromiter(chain.from_iterable(body), float, len(body) * len(body[0]))
                channels = values.reshape(len(body), -1).T
                return Table(list(map(Column, heading.names, channels, heading.units)), heading.rate_hz)
    return next(text_tables(io.StringIO("\n".join(_lines(rows)) + "\n"), separators=separators))


def _lines(rows: list[list[Any]]) -> list[str]:
    return ["\t".join(map(_text, row)) for row in rows]


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return " ".join(cell.replace('"', "'").split())
    if isinstance(cell, date | time):
        return cell.isoformat() + "T00:00:00" * (type(cell) is date)
    return repr(cell.total_seconds() if isinstance(cell, timedelta) else cell + 0)
