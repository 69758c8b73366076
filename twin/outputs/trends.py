"""A monitor's readings as a table: natural frequencies, damping, regions and conditions over time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from twin.findings import Estimate, Reading
from twin.signals import Floats

if TYPE_CHECKING:
    from twin.models import Model

FIGURES = ("", "low", "high", "corrected", "corrected low", "corrected high", "baseline")
"""What a series may have at each time. A region has only the corrected ones, a condition only the first."""
_NONE = (np.nan,) * 3


class Series(NamedTuple):
    place: str
    quantity: str
    """Empty for a condition, which its place names."""
    unit: str
    mode: int | None = None

    @property
    def figures(self) -> range:
        return range(len(FIGURES)) if self.mode else range(3, 6) if self.quantity else range(1)


def condition_units(model: "Model") -> dict[str, str]:
    return {name: model.units.get(name, "") for name in model.conditions or ()}


def figures_of(reading: Reading, units: Mapping[str, str]) -> Iterator[tuple[Series, tuple[float, ...]]]:
    """A condition that has no entry in `units` is one that the twin tracks, in per cent."""
    for mode in reading.modes:
        place = f"mode {mode.number}"
        frequency = *_three(mode.frequency_hz), *_three(mode.corrected_frequency_hz), mode.baseline_hz
        yield Series(place, "frequency", "Hz", mode.number), frequency
        damping = *_three(mode.damping_percent), *_three(mode.corrected_damping_percent)
        yield Series(place, "damping", "%", mode.number), (*damping, mode.baseline_damping_percent)
    for shift in reading.regions:
        yield Series(shift.place, shift.quantity, shift.unit), (*_NONE, *_three(shift.size), 0.0)
    for name, value in reading.conditions.items():
        yield Series(name, "", units.get(name, "%")), (value, *_NONE, *_NONE)


def _three(estimate: Estimate) -> tuple[float, float, float]:
    return estimate.value, estimate.low, estimate.high


class Layout:
    """Gives each series a row of *sums*: its figures times their seconds, then the seconds. Sums add up."""

    def __init__(self, series: Iterable[Series] = ()) -> None:
        self.rows = {each: row for row, each in enumerate(series)}

    def sums(self, reading: Reading, units: Mapping[str, str]) -> Floats:
        found = {
            self.rows.setdefault(series, len(self.rows)): figures
            for series, figures in figures_of(reading, units)
            if np.isfinite(figures[series.figures[0]])
        }
        sums = np.zeros((len(self.rows), len(FIGURES) + 1))
        for row, figures in found.items():
            sums[row] = *figures, 1
        return sums * (reading.seconds or 1.0)

    def padded(self, sums: Floats) -> Floats:
        """Series that came later have had no seconds."""
        whole = np.zeros((len(self.rows), len(FIGURES) + 1))
        whole[: len(sums)] = sums
        return whole


class Trends(NamedTuple):
    series: list[Series]
    times_s: Floats
    sums: Floats
    """(times, series, figures + 1)"""

    @classmethod
    def of(cls, layout: Layout, rows: Iterable[tuple[float, Floats]]) -> "Trends":
        rows = list(rows)
        sums = np.array([layout.padded(each) for _, each in rows])
        shape = len(rows), len(layout.rows), len(FIGURES) + 1
        return cls(list(layout.rows), np.array([time_s for time_s, _ in rows], float), sums.reshape(shape))

    @property
    def figures(self) -> Floats:
        return means(self.sums)

    def pooled(self, step_s: float) -> "Trends":
        """One row for each step of time that has any, at the time of its last."""
        if not len(self.times_s):
            return self
        firsts = np.flatnonzero(np.diff(self.times_s // step_s, prepend=-np.inf))
        return Trends(
            self.series, np.maximum.reduceat(self.times_s, firsts), np.add.reduceat(self.sums, firsts)
        )


def means(sums: Floats) -> Floats:
    """NaN where a series had no reading."""
    with np.errstate(invalid="ignore"):
        return sums[..., :-1] / sums[..., -1:]


class Thinned:
    """A recording's trends in bounded memory: when the rows run out, each two become one."""

    def __init__(self, rows: int) -> None:
        self._most, self._layout = rows, Layout()
        self._rows: list[tuple[float, Floats]] = []
        self._readings, self._per_row = 0, 1

    def add(self, time_s: float, reading: Reading, units: Mapping[str, str]) -> None:
        sums = self._layout.sums(reading, units)
        if self._readings % self._per_row:
            sums += self._layout.padded(self._rows.pop()[1])
        self._rows.append((time_s, sums))
        self._readings += 1
        if self._readings == self._most * self._per_row:
            _, times_s, whole = self.trends
            self._rows = list(zip(times_s[1::2].tolist(), whole[::2] + whole[1::2], strict=True))
            self._per_row *= 2

    @property
    def trends(self) -> Trends:
        return Trends.of(self._layout, self._rows)
