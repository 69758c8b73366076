"""Samples of a flight, as the fleet twin needs them."""

from typing import NamedTuple

import numpy as np

from twin.models.fleet.airframe import Airframe
from twin.models.fleet.population import FURTHEST, Population
from twin.signals import Floats, Mask

AIRSPEED = "airspeed"
FLYING_SHARE = 0.7
"""Of the lowest trained airspeed. Below it the aircraft is on the ground."""


class Flown(NamedTuple):
    features: Floats
    """NaN where not flying."""
    readings: Floats
    pressure: Floats
    """The dynamic pressure, over that at the middle of the envelope; 1 without an airspeed."""
    idle: Mask
    flying: Mask
    """Not on the ground, and with a value for each condition."""
    outside: Mask
    lost: Mask
    """So far outside the envelope that the features no longer follow the state."""

    @classmethod
    def of(cls, table: Floats, airframe: Airframe, population: Population) -> "Flown":
        """`table` is (samples, conditions then gauges)."""
        channels = [name.casefold() for name in airframe.channels]
        states, readings = np.split(table, [len(channels)], axis=1)
        idle, pressure = np.zeros(len(table), bool), np.ones(len(table))
        if AIRSPEED in channels:
            column = channels.index(AIRSPEED)
            airspeed, low, high = states[:, column], population.low[column], population.high[column]
            idle = airspeed < max(FLYING_SHARE * low, 0.1 * high)
            pressure = (2 * airspeed / (low + high)) ** 2
        flying = ~idle & np.isfinite(states).all(axis=1)
        features = population.features(np.where(flying[:, None], states, np.nan))
        reach = np.where(flying[:, None], np.abs(population.scaled(states)), 0)
        return cls(features, readings, pressure, idle, flying, reach > 1, reach.max(axis=1) > FURTHEST)
