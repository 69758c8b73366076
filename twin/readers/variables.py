"""The named arrays of a MAT, HDF5 or NumPy file: which are channels, and which describe them."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twin.errors import InputError
from twin.readers.facts import NAME, UNIT, number_of, plain_facts, plain_name, rate_in, start_in, texts_in
from twin.readers.names import says_time
from twin.readers.stored import Stored, stated_conditions
from twin.readers.table import MAX_CHANNELS, spectrum_error, warn_left_out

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
        if value.dtype.kind in "SUO" and len(value.shape) == 1 < value.shape[0] and says_time(place[-1]):
            self.arrays[place] = value
        elif value.dtype.kind in "SUO" or (math.prod(value.shape) == 1 and not value.dtype.names):
            if math.prod(value.shape) <= MAX_CHANNELS:
                self.describe(place[:-1], {place[-1]: value[...]})
        elif math.prod(value.shape):
            self.arrays[place] = value

    def describe(self, place: Place, facts: Mapping[str, Any]) -> None:
        self.facts[place].update(plain_facts(facts))

    def stored(self, mark: str, conditions: Collection[str] = ()) -> list[Stored]:
        """`mark` parts a group's name from those within it."""
        lengths = {
            place: max(array.shape, default=1) for place, array in self.arrays.items() if _is_series(array)
        }
        axes = [
            place[-1] for place in lengths if re.fullmatch(r"f|w|omega|freq\w*", place[-1], re.IGNORECASE)
        ]
        if (
            axes
            and any(array.dtype.kind == "c" for array in self.arrays.values())
            and len(axes) == len(lengths)
        ):
            raise spectrum_error(f"complex values against {axes[0]!r}")
        if not lengths:
            raise InputError(
                "it holds no vector or matrix of real numbers; save tables and objects as arrays"
            )
        warn_left_out(
            [place[-1] for place in self.arrays if place not in lengths], "not a real vector or matrix"
        )
        longest: dict[Place, int] = defaultdict(int)
        for place, length in lengths.items():
            for depth in range(len(place) + 1):
                longest[place[:depth]] = max(longest[place[:depth]], length)
        arrays = [self._stored(place, length, longest, mark) for place, length in lengths.items()]
        return arrays + stated_conditions(conditions, self.facts, arrays)

    def _stored(self, place: Place, samples: int, longest: Mapping[Place, int], mark: str) -> Stored:
        """What a group states holds for its longest arrays; `fs_acc` and `acc_units` hold for `acc`."""
        array, name = self.arrays[place], plain_name(place[-1])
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
                {key: value for key, value in facts.items() if rate_in({key: value})} for facts in others
            ]
        names, units = (texts_in(layers, pattern) for pattern in (NAME, UNIT))
        axis = int(np.argmax(array.shape)) if array.shape else 0
        channels = len(array.dtype.names or ()) or math.prod(array.shape) // samples
        if channels == 1 and (says_time(place[-1]) or place[-1] == "t") and not texts_in(layers[:2], UNIT):
            units = ()
        start_s = next(filter(None, map(start_in, layers)), 0.0)
        if len(units) == 1 and " since " in units[0]:
            unit, _, since = units[0].partition(" since ")
            units, start_s = (unit,), start_in({"start": (since,)}) or 0.0
        return Stored(
            place[-1],
            samples,
            partial(_stretch, array, axis, self.facts[place]),
            channels,
            scope="".join(group + mark for group in place[:-1]),
            rate_hz=next(filter(None, map(rate_in, layers)), None),
            start_s=start_s,
            names=array.dtype.names or (names if len(names) == channels > 1 else ()),
            units=units,
            dated=array.dtype.kind in "Mm",
        )


def _is_series(array: Any) -> bool:
    return sum(length > 1 for length in array.shape) <= 2 and (
        array.dtype.kind in "fiubMmSUO" or bool(array.dtype.names)
    )


def _stretch(array: Any, axis: int, facts: Mapping[str, Any], start: int, stop: int) -> NDArray[Any]:
    values = np.moveaxis(np.asarray(array[(*[slice(None)] * axis, slice(start, stop))]), axis, 0)
    scale, offset, fill = (number_of(facts.get(key, ())) for key in ("scalefactor", "addoffset", "fillvalue"))
    if (scale, offset, fill) != (None, None, None) and not values.dtype.names:  # netCDF's way of packing
        values = np.where(values == fill, np.nan, values.astype(float) * (scale or 1.0) + (offset or 0.0))
    return values.reshape(stop - start) if values.size == stop - start else values.reshape(stop - start, -1)
