"""What a twin infers about places where nothing measures."""

from dataclasses import dataclass

from twin.signals.arrays import Floats


@dataclass(frozen=True)
class Axis:
    name: str
    unit: str
    ticks: Floats
    """The position of each row, or of each column. Their spacing may be uneven."""


@dataclass(frozen=True)
class Picture:
    """A quantity over a surface, at one moment."""

    title: str
    unit: str
    rows: Axis
    columns: Axis
    values: Floats
    """(rows, columns); NaN where there is none."""
    signed: bool
    """Whether zero is the middle of its range, not the bottom."""
    place: str = ""
    """Where damage would be, in words, if the twin can tell. It joins a damage alarm's message."""
    sensors: tuple[tuple[str, float, float], ...] = ()
    """Each one's name, and its position along the rows' axis and the columns'."""
    index: int = 0
    """The end of the block that it shows."""
