"""A whole recording on a uniform time grid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from twin.errors import InputError
from twin.signals.arrays import Floats, Integers
from twin.signals.frame import Frame
from twin.signals.names import find, suggestion
from twin.signals.units import SAME, conversion

RATE_TOLERANCE = 1e-3
"""Relative difference below which two sample rates are the same: time columns are rounded."""


@dataclass(frozen=True)
class Recording:
    """Equally long named channels. Missing values, and samples lost in a gap, are NaN."""

    channels: Mapping[str, Floats]
    rate_hz: float | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    source: str = "data"
    """What to call it in a message: usually the file's name."""
    start_s: float = 0.0
    """The first sample's time: Unix time for dated files, else the time column's first value."""
    rows: Integers | None = None
    """The sample that each row of the file became; None when there are no gaps."""
    notes: tuple[str, ...] = ()
    """Sentences on what was estimated or lost, which a report should repeat."""
    logged_rates_hz: Mapping[str, float] = field(default_factory=dict)
    """Each channel's own rate, where it was resampled."""
    auxiliary: frozenset[str] = frozenset()
    """Channels that a fit takes only if they are named: a flight log's slow, constant and estimated ones."""

    def __len__(self) -> int:
        return len(next(iter(self.channels.values()), ()))

    def name_of(self, wanted: str) -> str:
        """This recording's spelling of a channel's name."""
        if (name := find(wanted, self.channels, self.units)) is None:
            raise InputError(
                f"{self.source}: no channel named {wanted!r}; it has {', '.join(self.channels)}"
                + suggestion(wanted, self.channels)
            )
        return name

    def select(self, names: Sequence[str], units: Mapping[str, str]) -> "Recording":
        """Just these channels, under these names, and converted where they state other `units`."""
        own = {name: self.name_of(name) for name in names}
        stated = {name: self.units[own[name]] for name in names if self.units.get(own[name])}
        try:
            channels = {
                name: converted(name, self.channels[own[name]], stated.get(name, ""), units.get(name, ""))
                for name in names
            }
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from None
        rates_hz = self.logged_rates_hz
        return replace(
            self,
            channels=channels,
            units={name: units.get(name) or unit for name, unit in stated.items()},
            logged_rates_hz={name: rates_hz[own[name]] for name in names if own[name] in rates_hz},
            auxiliary=frozenset(),
        )

    def matrix(self, names: Sequence[str]) -> Floats:
        """The named channels as (samples, names)."""
        table = np.empty((len(self), len(names)))
        for column, name in enumerate(names):
            table[:, column] = self.channels[self.name_of(name)]
        return table

    def require_rate(self, rate_hz: float, whose: str) -> None:
        """Refuse a recording that states a sample rate other than `whose`."""
        if self.rate_hz is not None and abs(self.rate_hz / rate_hz - 1) > RATE_TOLERANCE:
            raise InputError(
                f"{self.source}: its sample rate is {self.rate_hz:g} Hz, but {whose} is {rate_hz:g} Hz"
            )

    def frames(self, samples: int, first_index: int = 0) -> Iterator[Frame]:
        """The recording as a stream, `samples` at a time."""
        for start in range(0, len(self), samples):
            piece = {name: values[start : start + samples] for name, values in self.channels.items()}
            yield Frame(first_index + start, piece)


def converted(name: str, values: Floats, stated: str, wanted: str) -> Floats:
    """Unchanged where either unit is unknown."""
    try:
        scale, offset = conversion(stated, wanted) if stated and wanted else SAME
    except InputError:
        raise InputError(
            f"{name} is in {stated}, which cannot be converted to {wanted}; a channel table can give a "
            "sensor's sensitivity"
        ) from None
    return values if (scale, offset) == SAME else scale * values + offset
