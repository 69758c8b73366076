"""What a fit says of the structure itself: its modes, the matrices' error, and what the monitor can see."""

from dataclasses import dataclass

from twin.findings import Estimate
from twin.models.diagnosis.wording import duration, figures, unit_of


@dataclass(frozen=True)
class NaturalMode:
    number: int
    frequency_hz: Estimate
    damping_percent: Estimate
    """Both under the baseline's usual load, in its reference conditions."""
    linear_hz: float
    """Without the nonlinear forces: the frequency of small motions."""
    matrices_hz: float | None = None
    matrices_damping_percent: float | None = None

    @property
    def name(self) -> str:
        return f"mode {self.number} ({self.frequency_hz.value:.3g} Hz)"


@dataclass(frozen=True)
class Visible:
    """The smallest sudden change that raises an alarm in time in nine runs of ten, under the usual load."""

    place: str
    quantity: str
    unit: str
    in_a_minute: float | None
    in_an_hour: float | None
    """None if no change does: the time is too short for a verdict."""


@dataclass(frozen=True)
class Overview:
    modes: tuple[NaturalMode, ...]
    stiffness_percent: Estimate | None
    """How much stiffer than its matrices the structure is, on average over the modes."""
    visible: tuple[Visible, ...]
    reading_s: float

    def lines(self) -> list[str]:
        return [*self._mode_lines(), *self._visible_lines()]

    def _mode_lines(self) -> list[str]:
        if not self.modes:
            return ["Natural modes: none stands out in this data."]
        nonlinear = any(not m.frequency_hz.low <= m.linear_hz <= m.frequency_hz.high for m in self.modes)
        rows = [["mode", "frequency, Hz", "damping, %", *["small motions, Hz"] * nonlinear]]
        rows[0] += ["matrices, Hz", "matrices' damping, %"] * bool(self.stiffness_percent)
        for mode in self.modes:
            rows.append([str(mode.number), _margin(mode.frequency_hz), _margin(mode.damping_percent)])
            rows[-1] += [_like(mode.linear_hz, mode.frequency_hz)] * nonlinear
            if mode.matrices_hz is not None:
                rows[-1] += [
                    _like(mode.matrices_hz, mode.frequency_hz),
                    f"{mode.matrices_damping_percent:.3f}",
                ]
        every = duration(self.reading_s)
        lines = [f"Natural modes under the usual load, with 95 % intervals; trended every {every}:"]
        lines += _table(rows)
        if stiffness := self.stiffness_percent:
            sign, word = (1, "stiffer") if stiffness.value > 0 else (-1, "softer")
            value, low, high = figures(stiffness, sign)
            lines.append(
                f"Matrices corrected: the structure is {value} % {word} overall (95 %: {low} to {high})."
            )
        return lines

    def _visible_lines(self) -> list[str]:
        rows = [["smallest change caught in 9 runs of 10", "in a minute", "in an hour"]]
        for each in self.visible:
            sizes = (each.in_a_minute, each.in_an_hour)
            cells = [f"{float(f'{size:.2g}'):g} {unit_of(each.unit)}" if size else "none" for size in sizes]
            rows.append([f"{each.place} {each.quantity}", *cells])
        return _table(rows) if self.visible else []


def _margin(estimate: Estimate) -> str:
    return f"{_like(estimate.value, estimate)} ± {_like((estimate.high - estimate.low) / 2, estimate)}"


def _like(value: float, estimate: Estimate) -> str:
    return f"{value:.{len(figures(estimate)[0].partition('.')[2])}f}"


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
