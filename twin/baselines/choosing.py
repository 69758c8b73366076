"""Which pieces of a long baseline stand for all of it."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from twin.fitting.roles import Roles
from twin.signals import Floats, Integers, Recording

STRIDE = 7
QUIETEST = 14.0
"""In the logarithm of power below the loudest piece: anything quieter is just silence."""


class Traits(NamedTuple):
    present_share: float
    power: float
    pitch: float
    """Logarithms of the load's variance, and of its steps' variance over that."""
    lowest: Floats
    highest: Floats
    """Of each condition."""

    @classmethod
    def of(cls, piece: Recording, roles: Roles) -> "Traits":
        signals = np.array([piece.channels[name][::STRIDE] for name in roles.inputs + roles.outputs])
        after = np.array([piece.channels[name][1::STRIDE] for name in roles.inputs or roles.outputs])
        loads, conditions = signals[: len(after), : after.shape[1]], piece.matrix(roles.conditions).T
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            power, steps = (np.log(np.nanvar(each, axis=1) + 1e-300) for each in (loads, after - loads))
        return cls(
            float(np.isfinite(signals).all(axis=0).mean()),
            float(power.mean()),
            float((steps - power).mean()),
            np.fmin.reduce(conditions, axis=1),
            np.fmax.reduce(conditions, axis=1),
        )


def choose(times: Floats, traits: Sequence[Traits], sizes: Integers, budget: int) -> list[int]:
    """The extremes first, then in turn the piece farthest from the others in time, conditions or load."""
    present = np.array([each.present_share for each in traits])
    usable = np.flatnonzero(present >= present.max() / 2)
    chosen, spent = list[int](), 0
    for place in _ranked(times[usable], [traits[place] for place in usable.tolist()]):
        if chosen and (spent + sizes[usable[place]]) > budget:
            break
        chosen.append(int(usable[place]))
        spent += sizes[usable[place]]
    return sorted(chosen)


def _ranked(times: Floats, traits: Sequence[Traits]) -> Iterator[int]:
    _, power, pitch, lowest, highest = (np.array(each) for each in zip(*traits, strict=True))
    power = np.nan_to_num(np.fmax(power, np.fmax.reduce(power) - QUIETEST))
    extremes, conditions = [], []
    for low, high in zip(lowest.T, highest.T, strict=True):
        if (width := np.fmax.reduce(high) - np.fmin.reduce(low)) > 0:
            extremes += [np.nanargmin(low), np.nanargmax(high)]
            middle = (low + high) / 2 / width
            conditions.append(np.nan_to_num(middle, nan=np.nanmean(middle)))
    extremes += [power.argmax(), times.argmin(), times.argmax()]
    views = [times[None], np.array([power, np.nan_to_num(pitch)]), np.reshape(conditions, (-1, len(times)))]
    distances = np.full((len(views), len(times)), np.inf)
    # The load's turn comes seldom, as its farthest pieces are the odd ones.
    turns, firsts = cycle((0, 2, 0, 2, 0, 1)), iter(dict.fromkeys(extremes))
    for _ in times:
        if (place := next(firsts, None)) is None:
            distance = distances[next(turns)]
            place = (distance if distance.max() > 0 else distances[0]).argmax()
        yield int(place)
        for distance, view in zip(distances, views, strict=True):
            np.minimum(distance, ((view - view[:, place, None]) ** 2).sum(axis=0), out=distance)
        distances[:, place] = -1
