"""A log's slow course, ten times a second."""

from dataclasses import dataclass

import numpy as np

from twin.readers.flight.log import ACCELERATIONS, BODY_RATES, FlightLog
from twin.signals import Floats, Mask
from twin.signals.resampling import Series, grid_s
from twin.signals.runs import runs

RATE_HZ = 10


def averaged(series: Series, times_s: Floats, width_s: float) -> Floats:
    """The mean over `width_s` around each time, which unlike a sharp filter never overshoots a peak."""
    if not series.step_s < width_s:
        return series.at(times_s)
    own_s, values = series.times_s, series.values
    area = np.append(0, np.cumsum(np.diff(own_s) * (values[1:] + values[:-1]) / 2))
    early_s, late_s = (np.clip(times_s + side * width_s / 2, own_s[0], own_s[-1]) for side in (-1, 1))
    known = series.covers(times_s) & (late_s > early_s)
    swept = np.interp(late_s, own_s, area) - np.interp(early_s, own_s, area)
    means: Floats = swept / np.where(known, late_s - early_s, np.nan)
    return means


def spans_of(mask: Mask) -> list[slice]:
    return [slice(*run) for run in runs(mask)]


@dataclass(frozen=True)
class Track:
    """Means over a second. What the log lacks is NaN, so that every comparison with it is false."""

    times_s: Floats
    airspeed: Floats
    ground_speed: Floats
    altitude: Floats
    climb_rate: Floats
    roll: Floats
    unrest: Floats
    """How much the IMU's readings move within two seconds; below 1 on an airframe at rest."""
    heard: Mask
    """Where the log has any samples."""

    @classmethod
    def of(cls, log: FlightLog) -> "Track":
        log.check_pauses(RATE_HZ)
        first_s, last_s = log.span_s()
        times_s = first_s + grid_s(last_s - first_s, RATE_HZ)
        nothing = np.full(len(times_s), np.nan)
        airspeed, ground_speed, altitude, climb_rate, roll = (
            averaged(log.channels[name], times_s, 1.0) if name in log.channels else nothing
            for name in ("airspeed", "ground_speed", "altitude", "climb_rate", "roll")
        )
        if "climb_rate" not in log.channels and len(times_s) > 1:
            climb_rate = np.gradient(altitude) * RATE_HZ
        unrest = nothing
        for name, calm in (dict.fromkeys(BODY_RATES, 0.03) | dict.fromkeys(ACCELERATIONS, 0.4)).items():
            if series := log.channels.get(name):
                squares = averaged(
                    Series(series.times_s, np.square(series.values, dtype=float)), times_s, 2.0
                )
                unrest = np.fmax(
                    unrest, np.sqrt(np.abs(squares - averaged(series, times_s, 2.0) ** 2)) / calm
                )
        heard = np.any([series.covers(times_s) for series in log.channels.values()], axis=0)
        return cls(times_s, airspeed, ground_speed, altitude, climb_rate, roll, unrest, heard)
