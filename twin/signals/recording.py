"""A whole recording on a uniform time grid."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from twin.errors import InputError
from twin.signals.arrays import Floats, Integers
from twin.signals.frame import Frame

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
        """This recording's spelling of a channel's name, ignoring letter case, outer spaces and a unit."""
        if wanted in self.channels:
            return wanted
        spellings = {
            name: (name, f"{name} [{self.units.get(name)}]", f"{name} ({self.units.get(name)})")
            for name in self.channels
        }
        matches = [
            name
            for name in spellings
            if wanted.strip().casefold() in (each.strip().casefold() for each in spellings[name])
        ]
        if len(matches) != 1:
            raise InputError(f"{self.source}: no channel named {wanted!r}; it has {', '.join(self.channels)}")
        return matches[0]

    def select(self, names: Sequence[str], units: Mapping[str, str]) -> "Recording":
        """Just these channels, under these names. One that states a unit other than `units` is refused."""
        own = {name: self.name_of(name) for name in names}
        stated = {name: self.units[own[name]] for name in names if self.units.get(own[name])}
        for name, unit in stated.items():
            if units.get(name) and plain_unit(unit) != plain_unit(units[name]):
                raise InputError(f"{self.source}: {name} is in {unit}, but it must be in {units[name]}")
        rates_hz = self.logged_rates_hz
        return replace(
            self,
            channels={name: self.channels[own[name]] for name in names},
            units=stated,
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


def plain_unit(unit: str) -> str:
    """One spelling for m/s², m/s^2 and M / S**2."""
    return "".join(mark for mark in unicodedata.normalize("NFKC", unit).casefold() if mark not in " ^*")
