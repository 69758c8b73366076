"""From a file's or a publisher's channels to a model's: names, units and sensors' calibrations."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.errors import InputError
from twin.signals.arrays import Floats
from twin.signals.names import find
from twin.signals.recording import Recording, converted
from twin.signals.units import conversion


@dataclass(frozen=True)
class Sensor:
    """A row of the channel table: value = scale * (raw - offset)."""

    name: str
    aliases: tuple[str, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    raw_unit: str = ""
    """What the raw numbers are in, where the source does not say."""
    unit: str = ""

    def is_raw(self, unit: str) -> bool:
        """False for a recording whose logger has applied the sensitivity already."""
        try:
            return not (unit and self.raw_unit) or bool(conversion(unit, self.raw_unit))
        except InputError:
            return False


def spellings(names: Sequence[str], table: Sequence[Sensor]) -> tuple[str, ...]:
    """The names, and the table's other names for them."""
    return (*names, *(alias for row in table if find(row.name, names, {}) for alias in row.aliases))


def renamed(recording: Recording, table: tuple[Sensor, ...]) -> Recording:
    """An alias wins over the channel's own name, so that two channels can trade places."""
    names = {}
    for sensor in table:
        spellings = (
            find(name, recording.channels, recording.units) for name in (*sensor.aliases, sensor.name)
        )
        if (found := next(filter(None, spellings), None)) and found not in names:
            names[found] = sensor.name
    names |= {name: name for name in recording.channels if name not in names and name not in names.values()}
    order = [name for name in recording.channels if name in names]
    return replace(
        recording,
        channels={names[name]: recording.channels[name] for name in order},
        units={names[name]: recording.units[name] for name in order if name in recording.units},
        logged_rates_hz={names[name]: hz for name, hz in recording.logged_rates_hz.items() if name in names},
        auxiliary=frozenset(names[name] for name in recording.auxiliary if name in names),
    )


def calibrated(recording: Recording, table: tuple[Sensor, ...]) -> Recording:
    """With the table's names, and in physical units."""
    recording = renamed(recording, table)
    channels, units = dict(recording.channels), dict(recording.units)
    for sensor in table:
        if sensor.name in channels and sensor.is_raw(stated := units.get(sensor.name, "")):
            raw = converted(sensor.name, channels[sensor.name], stated, sensor.raw_unit)
            channels[sensor.name] = sensor.scale * (raw - sensor.offset)
            units[sensor.name] = sensor.unit or stated
    return replace(recording, channels=channels, units=units)


@dataclass(frozen=True)
class Wiring:
    """A monitor is fed raw numbers, as the baseline's files had them, and applies the table itself."""

    channels: tuple[str, ...]
    units: Mapping[str, str]
    table: tuple[Sensor, ...]

    @cached_property
    def _sensors(self) -> dict[str, Sensor]:
        by_name = {sensor.name: sensor for sensor in self.table}
        return {name: by_name.get(name, Sensor(name)) for name in self.channels}

    @cached_property
    def _gains(self) -> Floats:
        """(2, channels): the slope and the intercept from raw numbers to the model's units."""
        rows = []
        for name, sensor in self._sensors.items():
            ends = sensor.scale * (np.array([0.0, 1.0]) - sensor.offset)
            zero, one = converted(name, ends, sensor.unit, self.units.get(name, ""))
            rows.append((one - zero, zero))
        return np.array(rows).T

    @cached_property
    def _converts(self) -> bool:
        """False for a table that only renames."""
        return bool(self.table and (self._gains.T != (1, 0)).any())

    @property
    def spellings(self) -> list[str]:
        """The model's names, and the table's other names for them."""
        return [name for sensor in self._sensors.values() for name in (sensor.name, *sensor.aliases)]

    def match(self, available: Collection[str], units: Mapping[str, str]) -> dict[str, str]:
        """For each of the model's channels that is among these, their name for it."""
        found = {}
        for name, sensor in self._sensors.items():
            spellings = (find(spelling, available, units) for spelling in (*sensor.aliases, name))
            if theirs := next(filter(None, spellings), None):
                found[name] = theirs
        return found

    def adapt(self, channels: Mapping[str, Floats], units: Mapping[str, str]) -> dict[str, Floats]:
        """The model's channels among these, as raw numbers. Numbers without a unit are raw already."""
        adapted = {}
        for name, theirs in self.match(channels, units).items():
            sensor, stated, values = self._sensors[name], units.get(theirs, ""), channels[theirs]
            if sensor.is_raw(stated):
                adapted[name] = converted(name, values, stated, sensor.raw_unit or self.units.get(name, ""))
            else:
                adapted |= self.raw({name: converted(name, values, stated, self.units[name])})
        return adapted

    def raw(self, physical: Mapping[str, Floats]) -> dict[str, Floats]:
        gains = dict(zip(self.channels, self._gains.T, strict=True))
        return {name: (values - gains[name][1]) / gains[name][0] for name, values in physical.items()}

    def physical(self, raw: Floats) -> Floats:
        """From (samples, channels) of raw numbers to the model's units."""
        return raw * self._gains[0] + self._gains[1] if self._converts else raw
