"""Conditions such as a temperature: however seldom one is logged, each value stands until the next."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from twin.readers.assemble import valid_values, with_unit
from twin.readers.placing import EARLIEST_DATE_S
from twin.readers.table import Table
from twin.readers.timeline import is_clock, split_time
from twin.signals import Floats, Recording
from twin.signals.names import find
from twin.signals.standing import standing

MOST_WAITING_VALUES = 1 << 24


def marked(tables: Iterable[Table], conditions: Collection[str]) -> Iterator[Table]:
    for table in tables:
        labels = [with_unit(column) for column in table.columns]
        names = [column.name or f"ch{place + 1}" for place, column in enumerate(labels)]
        units = {name: column.unit for name, column in zip(names, labels, strict=True)}
        own = {find(wanted, names, units) for wanted in conditions}
        pairs = zip(names, table.columns, strict=True)
        yield replace(table, columns=[replace(column, is_condition=name in own) for name, column in pairs])


def holds_only_conditions(table: Table) -> bool:
    others = [with_unit(column) for column in table.columns if not column.is_condition]
    return len(others) < len(table.columns) and all(map(is_clock, others))


def without_own_rows(tables: Iterable[Table]) -> Iterator[Table]:
    """A row that holds only conditions may lie between the samples, so its values go to the next row."""
    clocks: list[bool] = []
    for table in tables:
        clocks = clocks or [is_clock(with_unit(column)) for column in table.columns]
        if any(clocks) and any(column.is_condition for column in table.columns):
            pairs = zip(table.columns, clocks, strict=False)
            signals = (each.values for each, clock in pairs if not (clock or each.is_condition))
            kept = ~np.all([np.isnan(values) for values in signals], axis=0)
            if kept.any() and not kept.all():
                columns = [
                    replace(each, values=(standing(each.values) if each.is_condition else each.values)[kept])
                    for each in table.columns
                ]
                table = replace(table, columns=columns)
        yield table


class Log:
    """Conditions with a clock of their own, which need not be regular. A single value holds throughout."""

    def __init__(self, first: Table, tables: Iterator[Table]) -> None:
        columns = [with_unit(column) for column in first.columns]
        self._rate_hz = first.rate_hz or columns[0].rate_hz
        self._timeline, self._places = split_time(columns, self._rate_hz)
        self._names = [columns[place].name for place in self._places]
        self.units = {columns[place].name: columns[place].unit for place in self._places}
        self._tables, self._rows, self._shift_s = tables, 0, None if self.is_timed else 0.0
        self._times_s, self._values = np.array([-np.inf]), np.full((len(self._places), 1), np.nan)
        self.is_usable = self.is_timed or len(columns[0].values) == 1

    @property
    def is_timed(self) -> bool:
        return bool(self._rate_hz or (self._timeline and self._timeline.unit_s))

    def at(self, times_s: Floats) -> dict[str, Floats]:
        """The times rise from call to call."""
        while self._times_s[-1] <= times_s[-1] and (table := next(self._tables, None)):
            self._add(table, times_s[0])
        places = np.searchsorted(self._times_s, times_s, "right") - 1
        return {name: values[places] for name, values in zip(self._names, self._values, strict=True)}

    def _add(self, table: Table, from_s: float) -> None:
        count = len(table.columns[0].values)
        if self._timeline and self._timeline.unit_s:
            times_s = self._timeline.stamps(table.columns) * self._timeline.unit_s
            times_s = times_s + table.start_s * (times_s < EARLIEST_DATE_S)
        elif self._rate_hz:
            times_s = table.start_s + (self._rows + np.arange(count)) / self._rate_hz
        else:
            times_s = np.full(count, -np.inf)
        self._rows += count
        if not len(rows := np.argsort(times_s, kind="stable")[: np.count_nonzero(~np.isnan(times_s))]):
            return
        if self._shift_s is None:  # where only one side has dates, the two start together
            first_s = float(times_s[rows[0]])
            alike = (first_s > EARLIEST_DATE_S) == (from_s > EARLIEST_DATE_S)
            self._shift_s = 0.0 if alike else from_s if from_s > first_s else from_s - first_s
        held = slice(int(np.searchsorted(self._times_s, from_s, "right")) - 1, None)
        pairs = zip(self._places, self._values[:, -1], strict=True)
        new = (standing(valid_values(table.columns[place])[rows], last) for place, last in pairs)
        self._times_s = np.maximum.accumulate(np.append(self._times_s[held], times_s[rows] + self._shift_s))
        self._values = np.hstack([self._values[:, held], list(new)])
        if self._times_s[0] == -np.inf:
            self._values[:, 0] = self._values[:, 1]


def with_conditions(
    pieces: Iterable[Recording], conditions: Collection[str], logs: Sequence[Log] = ()
) -> Iterator[Recording]:
    """Consecutive pieces in which the conditions have a value at every sample from their first on."""
    last: dict[str, float] = {}
    for piece in pieces:
        channels, units = dict(piece.channels), dict(piece.units)
        for log in logs:
            # Half a sample late, so that rounding does not put a value after the sample that it came with.
            channels |= log.at(piece.start_s + (np.arange(len(piece)) + 0.5) / (piece.rate_hz or np.inf))
            units |= {name: unit for name, unit in log.units.items() if unit}
        for name in filter(None, {find(wanted, channels, units) for wanted in conditions}):
            channels[name] = standing(channels[name], last.get(name, np.nan))
            last[name] = channels[name][-1] if len(piece) else np.nan
        yield replace(piece, channels=channels, units=units)


def from_first_value(pieces: Iterable[Recording], conditions: Collection[str]) -> Iterator[Recording]:
    """A condition's first value stands from the recording's start, unless it comes very late."""
    rest, waiting, firsts = iter(pieces), list[Recording](), dict[str, float]()
    for piece in rest:
        waiting.append(piece)
        names = set(filter(None, (find(wanted, piece.channels, piece.units) for wanted in conditions)))
        for name in names - firsts.keys():
            if (present := np.isfinite(piece.channels[name])).any():
                firsts[name] = piece.channels[name][present.argmax()]
        if names <= firsts.keys() or sum(map(len, waiting)) * len(piece.channels) > MOST_WAITING_VALUES:
            break
    while waiting:
        piece = waiting.pop(0)
        filled = {name: standing(piece.channels[name], first) for name, first in firsts.items()}
        yield replace(piece, channels={**piece.channels, **filled})
    yield from rest
