"""Cells that are no number, and rows of the wrong length."""

from collections import Counter
from dataclasses import dataclass, replace

from twin.errors import InputError
from twin.readers.table import warn

LINES_PER_TOLERATED_FLAW = 1000
HOPELESS_FLAWS = 100_000


@dataclass(frozen=True)
class Flaw:
    line: int
    column: int | None
    """None where the row as a whole has the wrong number of cells."""
    text: str


class Flaws:
    """A rare flaw is a lost value. A frequent one is a way of writing that would be misread."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._first: dict[int | None, Flaw] = {}
        self._counts: Counter[int | None] = Counter()

    def add(self, flaws: list[Flaw], first_line: int) -> None:
        for flaw in flaws:
            self._counts[flaw.column] += 1
            if flaw.column not in self._first:
                self._first[flaw.column] = replace(flaw, line=first_line + flaw.line)
            if self._counts[flaw.column] == HOPELESS_FLAWS:
                self._report(self._first[flaw.column], tolerated=0)

    def has(self, column: int) -> bool:
        return column in self._first

    def forgive(self, column: int) -> None:
        self._first.pop(column, None)
        del self._counts[column]

    def report(self, lines: int) -> None:
        for flaw in self._first.values():
            self._report(flaw, max(1, lines // LINES_PER_TOLERATED_FLAW))

    def _report(self, flaw: Flaw, tolerated: int) -> None:
        if flaw.column is None:
            cause = f"line {flaw.line:,} does not have {len(self._names)} cells: {flaw.text[:80]!r}"
        else:
            column = self._names[flaw.column] or flaw.column + 1
            cause = f"line {flaw.line:,}, column {column!r}: {flaw.text[:80]!r} is not a number"
        if (count := self._counts[flaw.column]) > 1:
            cause += f" ({count - 1:,} more like it)"
        if count > tolerated:
            raise InputError(f"{cause}. Write plain numbers like -1234.5, and leave missing ones empty")
        warn(f"{cause}; it counts as missing")
