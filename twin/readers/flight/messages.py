"""A log's messages as columns, and Series out of those."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from twin.signals import Floats, Integers
from twin.signals.resampling import Series

Columns: TypeAlias = dict[str, NDArray[Any]]

TIME = "time_s"
LARGEST_VALUE = 1e12
STRAY_S = 600.0
LINK_PATIENCE_S, LINK_PATIENCE_STEPS = 2.0, 8.5


class Pile:
    """Collects pieces of columns, by the message's name."""

    def __init__(self) -> None:
        self._pieces: defaultdict[str, list[Columns]] = defaultdict(list)

    def add(self, name: str, columns: Columns) -> None:
        pieces = self._pieces[name]
        if columns and (not pieces or columns.keys() == pieces[0].keys()):
            pieces.append(columns)

    def joined(self) -> dict[str, Columns]:
        return {
            name: {field: np.concatenate([piece.pop(field) for piece in pieces]) for field in list(pieces[0])}
            for name, pieces in self._pieces.items()
            if pieces
        }


def rows_of(columns: Columns, rows: NDArray[Any]) -> Columns:
    return {field: values[rows] for field, values in columns.items()}


def first_instance(columns: Columns, field: str) -> Columns:
    """Where one kind of message serves several sensors, the rows of the lowest number."""
    numbers = columns.get(field)
    return columns if numbers is None or not len(numbers) else rows_of(columns, numbers == numbers.min())


def texts_of(values: Iterable[bytes]) -> list[str]:
    return [bytes(text).partition(b"\0")[0].decode(errors="replace").strip() for text in values]


def running_median(values: NDArray[Any]) -> Floats:
    """Over five. It leaves a rising series as it is, and takes out what a damaged byte threw far off."""
    return np.median(sliding_window_view(np.pad(values, 2, mode="edge"), 5), axis=1)


def in_order(times_s: Floats) -> Integers:
    """The rows whose time moves on: without repeats, and without stamps that damage has thrown far off."""
    rows = np.flatnonzero(np.isfinite(times_s))
    if len(rows) > 4 and (np.diff(times_s[rows]) < 0).any():
        rows = rows[np.abs(times_s[rows] - running_median(times_s[rows])) < 1]
    if len(rows) > 20:
        first, second, last_but_one, last = times_s[rows[[0, 1, -2, -1]]]
        rows = rows[int(abs(second - first) > STRAY_S) : len(rows) - int(last - last_but_one > STRAY_S)]
    return rows[np.diff(np.maximum.accumulate(times_s[rows]), prepend=-np.inf) > 0]


class Messages:
    """Columns by message, each with rising times under TIME."""

    def __init__(self, tables: Mapping[str, Columns], *, over_link: bool = False) -> None:
        self.tables, self._over_link = tables, over_link

    def series(self, message: str, field: str, scale: float = 1.0) -> Series | None:
        if (values := self.tables.get(message, {}).get(field)) is None or values.dtype.kind == "S":
            return None
        times_s = self.tables[message][TIME]
        if scale != 1 or values.dtype != np.float32:  # an hour of a fast IMU is large, so it stays as it is
            with np.errstate(invalid="ignore"):
                values = np.multiply(values, scale, dtype=float)
        if not (valid := np.abs(values) < LARGEST_VALUE).all():
            times_s, values = times_s[valid], values[valid]
        if not len(values):
            return None
        series = Series(times_s, values)
        if self._over_link and series.step_s > 0:
            return Series(times_s, values, min(LINK_PATIENCE_S, LINK_PATIENCE_STEPS * series.step_s))
        return series

    def group(self, message: str, fields: str, scale: float = 1.0) -> list[Series]:
        """Several fields at the same times; none unless the message has them all."""
        found = [series for field in fields.split() if (series := self.series(message, field, scale))]
        if len(found) < len(fields.split()):
            return []
        if any(len(series) < len(self.tables[message][TIME]) for series in found):
            times_s = min(found, key=len).times_s
            return [Series(times_s, np.interp(times_s, each.times_s, each.values)) for each in found]
        return found


def with_values(series: Series, values: NDArray[Any]) -> Series:
    return Series(series.times_s, values.astype(float), series.patience_s)


def alive(*candidates: Series | None) -> Series | None:
    """The first that is not all zeros, or else the first."""
    present = [series for series in candidates if series]
    return next((series for series in present if series.values.any()), present[0] if present else None)


def fullest(*groups: list[Series]) -> list[Series]:
    """The first group that has at least half as many samples as any other."""
    most = max(len(group[0]) if group else 0 for group in groups)
    return next((group for group in groups if group and 2 * len(group[0]) >= most), [])
