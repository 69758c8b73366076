"""The named arrays of a MAT, HDF5 or NumPy file: which are channels, and which describe them."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twin.errors import InputError
from twin.readers.clock import rate_of_step
from twin.readers.names import says_time
from twin.readers.stored import Stored
from twin.readers.table import MAX_CHANNELS, warn_left_out

RATE = re.compile(r"(fs|fsamp|sr|srate|rate|sampl(e|ing)(rate|freq(uency)?))(hz)?")
STEP = re.compile(r"(dt|ts|deltat|timestep|(wf)?increment|sampl(e|ing)(time|period|interval))s?")
START = re.compile(r"t0|tstart|start|start(time|date)s?|timestamp|wfstarttime")
UNIT = re.compile(r"(channel)?units?|unitstring")
NAME = re.compile(r"(channel|column|signal)?(names|labels)|channels|columns")
FEWEST_SAMPLES = 32
"""Beside longer arrays, a shorter one is a setting, even where its group states a rate."""

Place = tuple[str, ...]


@dataclass
class Variables:
    arrays: dict[Place, Any] = field(default_factory=dict)
    """Anything with a shape and a dtype that can be sliced."""
    facts: dict[Place, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """Numbers and texts, as tuples, under the array or group that they describe."""

    def add(self, place: Place, value: Any) -> None:
        if value.dtype.kind in "SUO" or (math.prod(value.shape) == 1 and not value.dtype.names):
            if math.prod(value.shape) <= MAX_CHANNELS:
                self.describe(place[:-1], {place[-1]: value[...]})
        elif math.prod(value.shape):
            self.arrays[place] = value

    def describe(self, place: Place, facts: Mapping[str, Any]) -> None:
        for name, value in facts.items():
            array = np.asarray(value)
            items = (array.astype(str) if array.dtype.kind == "M" else array).ravel().tolist()
            texts = (item.decode(errors="replace") if isinstance(item, bytes) else item for item in items)
            self.facts[place][_plain(name)] = tuple(texts)

    def stored(self, mark: str) -> list[Stored]:
        """`mark` parts a group's name from those within it."""
        lengths = {
            place: max(array.shape, default=1) for place, array in self.arrays.items() if _is_series(array)
        }
        warn_left_out(
            [place[-1] for place in self.arrays if place not in lengths], "not a real vector or matrix"
        )
        if not lengths:
            raise InputError(
                "it holds no vector or matrix of real numbers; save tables and objects as arrays"
            )
        longest: dict[Place, int] = defaultdict(int)
        for place, length in lengths.items():
            for depth in range(len(place) + 1):
                longest[place[:depth]] = max(longest[place[:depth]], length)
        return [self._stored(place, length, longest, mark) for place, length in lengths.items()]

    def _stored(self, place: Place, samples: int, longest: Mapping[Place, int], mark: str) -> Stored:
        """What a group states holds for its longest arrays; `fs_acc` and `acc_units` hold for `acc`."""
        array, name = self.arrays[place], _plain(place[-1])
        siblings = self.facts[place[:-1]].items()
        own = {key.removeprefix(name): value for key, value in siblings if key.startswith(name)}
        own |= {key.removesuffix(name): value for key, value in siblings if key.endswith(name)}
        layers = [self.facts[place], own]
        if samples >= min(FEWEST_SAMPLES, longest[()]):
            groups = (place[:depth] for depth in reversed(range(len(place))))
            layers += [self.facts[group] for group in groups if longest[group] == samples]
        if samples == longest[()]:  # settings are often kept in a group of their own
            others = [facts for group, facts in self.facts.items() if group not in longest]
            layers += [
                {key: value for key, value in facts.items() if _rate_hz({key: value})} for facts in others
            ]
        names, units = (_texts(layers, pattern) for pattern in (NAME, UNIT))
        axis = int(np.argmax(array.shape)) if array.shape else 0
        channels = len(array.dtype.names or ()) or math.prod(array.shape) // samples
        if channels == 1 and (says_time(place[-1]) or place[-1] == "t") and not _texts(layers[:2], UNIT):
            units = ()
        start_s = next(filter(None, map(_start_s, layers)), 0.0)
        if len(units) == 1 and " since " in units[0]:
            unit, _, since = units[0].partition(" since ")
            units, start_s = (unit,), _start_s({"start": (since,)}) or 0.0
        return Stored(
            place[-1],
            samples,
            partial(_stretch, array, axis, self.facts[place]),
            channels,
            scope="".join(group + mark for group in place[:-1]),
            rate_hz=next(filter(None, map(_rate_hz, layers)), None),
            start_s=start_s,
            names=array.dtype.names or (names if len(names) == channels > 1 else ()),
            units=units,
            dated=array.dtype.kind in "Mm",
        )


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _is_series(array: Any) -> bool:
    return sum(length > 1 for length in array.shape) <= 2 and (
        array.dtype.kind in "fiubMm" or bool(array.dtype.names)
    )


def _stretch(array: Any, axis: int, facts: Mapping[str, Any], start: int, stop: int) -> NDArray[Any]:
    values = np.moveaxis(np.asarray(array[(*[slice(None)] * axis, slice(start, stop))]), axis, 0)
    scale, offset, fill = (_number(facts.get(key, ())) for key in ("scalefactor", "addoffset", "fillvalue"))
    if (scale, offset, fill) != (None, None, None) and not values.dtype.names:  # netCDF's way of packing
        values = np.where(values == fill, np.nan, values.astype(float) * (scale or 1.0) + (offset or 0.0))
    return values.reshape(stop - start) if values.size == stop - start else values.reshape(stop - start, -1)


def _texts(layers: list[dict[str, Any]], pattern: re.Pattern[str]) -> tuple[str, ...]:
    found = (value for facts in layers for key, value in facts.items() if pattern.fullmatch(key))
    texts = next((value for value in found if all(isinstance(item, str) for item in value)), ())
    return tuple(text.strip() for text in texts)


def _number(value: tuple[Any, ...]) -> float | None:
    try:
        (item,) = value
        number = float(item.removesuffix("Hz") if isinstance(item, str) else item)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def _rate_hz(facts: Mapping[str, Any]) -> float | None:
    numbers = {key: number for key, value in facts.items() if (number := _number(value)) and number > 0}
    rates = [number for key, number in numbers.items() if RATE.fullmatch(key)]
    return next(
        iter(rates + [rate_of_step(step) for key, step in numbers.items() if STEP.fullmatch(key)]), None
    )


def _start_s(facts: Mapping[str, Any]) -> float | None:
    for key, value in facts.items():
        if START.fullmatch(key) and len(value) == 1:
            if (number := _number(value)) is None and isinstance(value[0], str):
                from twin.readers.dates import moment_s

                return moment_s(value[0])
            return number if number and 1e8 < number < 1e10 else None
    return None
