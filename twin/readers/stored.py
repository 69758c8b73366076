"""Arrays that stay in their file until a stretch of them is wanted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twin.readers.assemble import with_unit
from twin.readers.facts import UNIT, number_of, plain_name, texts_in
from twin.readers.names import says_time, suggests_time
from twin.readers.table import Column, Request, Table, check_width, matrix_columns, refusing, warn_left_out
from twin.readers.timeline import is_clock


@dataclass(frozen=True)
class Stored:
    name: str
    samples: int
    read: Callable[[int, int], NDArray[Any]]
    """The samples from one number up to another: (samples,), (samples, channels) or records."""
    channels: int = 1
    scope: str = ""
    """Its group, with the mark that would part it from the name."""
    rate_hz: float | None = None
    start_s: float = 0.0
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    """One for each channel, or one for all."""
    dated: bool = False
    """Its numbers are Unix time."""

    @cached_property
    def has_time(self) -> bool:
        if not (
            self.dated or any(says_time(name) or suggests_time(name) for name in (self.name, *self.names))
        ):
            return False
        return any(is_clock(with_unit(column)) for column in self.columns(0, min(self.samples, 1000)))

    def columns(self, start: int, stop: int) -> list[Column]:
        values = self.read(start, stop)
        fields = values.dtype.names
        arrays = {self.name: values} if fields is None else {name: values[name] for name in fields}
        warn_left_out(
            [name for name, array in arrays.items() if not _is_usable(name, array)], "not real numbers"
        )
        columns = [
            column for name, array in arrays.items() if _is_usable(name, array) for column in _of(name, array)
        ]
        if len(self.names) == len(columns) and fields is None:
            pairs = zip(columns, self.names, strict=True)
            columns = [replace(column, name=name, anonymous=False) for column, name in pairs]
        units = self.units * len(columns) if len(self.units) == 1 else self.units
        if len(units) == len(columns):
            columns = [replace(column, unit=unit) for column, unit in zip(columns, units, strict=True)]
        return [replace(column, dated=True) for column in columns] if self.dated else columns


def _is_usable(name: str, array: NDArray[Any]) -> bool:
    return array.ndim <= 2 if array.dtype.kind in "fiubMm" else array.ndim == 1 and says_time(name)


def _of(name: str, array: NDArray[Any]) -> list[Column]:
    if array.dtype.kind in "SUO":
        import pyarrow as pa

        from twin.readers.dates import text_seconds

        return [Column(name, text_seconds(pa.chunked_array([array.astype(str).tolist()])), dated=True)]
    if array.dtype.kind not in "Mm":
        return matrix_columns(name, array)
    elapsed = array - np.datetime64(0, "s") if array.dtype.kind == "M" else array
    return [replace(column, dated=True) for column in matrix_columns(name, elapsed / np.timedelta64(1, "s"))]


def stated_conditions(
    conditions: Collection[str], facts: Mapping[tuple[str, ...], dict[str, Any]], arrays: list[Stored]
) -> list[Stored]:
    """Those that no array holds, but an attribute or a single number. `facts` are by array or group."""
    held = {plain_name(name) for array in arrays for name in (array.name, *array.names)}
    found: dict[str, Stored] = {}
    for name, (place, own) in product(conditions, facts.items()):
        if (key := plain_name(name)) not in held and (value := number_of(own.get(key, ()))) is not None:
            about = [
                each for at, each in facts.items() if at[:-1] == place and at and plain_name(at[-1]) == key
            ]
            about.append({fact.removeprefix(key): each for fact, each in own.items() if fact.startswith(key)})
            read = partial(lambda value, *_: np.array([value]), value)
            found.setdefault(key, Stored(name, 1, read, units=texts_in(about, UNIT)))
    return list(found.values())


def stored_tables(
    arrays: list[Stored], request: Request, format_name: str, cut: bool = False, least_share: float = 1.0
) -> list[Iterable[Table]]:
    """Arrays of one length and clock go together. Of those with no clock, only the longest are channels.

    `least_share` is how much of the longest they must have.
    """
    wanted = {plain_name(name) for name in request.conditions}
    constants = [array for array in arrays if array.samples == 1 and plain_name(array.name) in wanted]
    arrays = [array for array in arrays if array not in constants] or arrays
    check_width(width := sum(array.channels for array in arrays))
    timed_scopes = {(array.scope, array.samples) for array in arrays if array.has_time}
    groups: dict[tuple[int, float | None, float, str | None], list[Stored]] = defaultdict(list)
    for array in arrays:
        scope = array.scope if (array.scope, array.samples) in timed_scopes else None
        groups[array.samples, array.rate_hz, array.start_s, scope].append(array)
    for key in [key for key, group in groups.items() if not _has_clock(group)]:
        alike = [other for other in groups if other[0] == key[0] and other != key]
        if alike:
            groups[max(alike, key=lambda other: _has_clock(groups[other]))] += groups.pop(key)
    longest = max(array.samples for array in arrays)
    kept = [group for key, group in groups.items() if key[0] >= least_share * longest or _has_clock(group)]
    left_out = [array.name for group in groups.values() if group not in kept for array in group]
    warn_left_out(left_out, f"not {longest:,} samples long, and with no rate or time of their own")
    uses = Counter(array.name for array in arrays if not array.has_time or array.channels > 1)
    order = {id(array): place for place, array in enumerate(arrays)}
    streams: list[Iterable[Table]] = [[Table(each.columns(0, 1))] for each in constants]
    for group in kept:
        group.sort(key=lambda array: order[id(array)])
        own = [replace(each, name=each.scope + each.name) if uses[each.name] > 1 else each for each in group]
        columns = width if request.piece_values else sum(array.channels for array in group)
        streams.append(_tables(own, request.piece_rows(group[0].samples, columns), format_name, cut))
    return streams


def _has_clock(group: list[Stored]) -> bool:
    timed = sum(array.channels for array in group) > 1 and any(array.has_time for array in group)
    return timed or any(array.rate_hz for array in group)


def _tables(group: list[Stored], rows: int, format_name: str, cut: bool) -> Iterator[Table]:
    lead = next((array for array in group if array.rate_hz), group[0])
    start_s = lead.start_s or next((array.start_s for array in group if array.has_time), 0.0)
    for start in range(0, lead.samples, rows):
        with refusing(format_name):
            stop = min(start + rows, lead.samples)
            columns = [column for array in group for column in array.columns(start, stop)]
        yield Table(columns, lead.rate_hz, start_s, lead.scope[:-1], cut)
