"""Measures one flight of a log."""

from dataclasses import dataclass

import numpy as np

from twin.flights.airborne import FLYING_SPEED_M_S, WALKING_M_S
from twin.flights.flight import Flight
from twin.flights.track import RATE_HZ, Track, averaged, spans_of
from twin.readers.flight.log import ACCELERATIONS, GRAVITY_M_S2, FlightLog, rate_of
from twin.signals import Floats, Mask
from twin.signals.resampling import Series

LOAD_WIDTH_S, IMPACT_WIDTH_S = 0.1, 0.02
"""Means this long hold a manoeuvre or a blow, and little of the motors' vibration."""
NEAR_ONE_G, NOTABLE_G = 0.2, 0.5
LONGEST_ROLLOUT_S, BLIND_ROLLOUT_S, SETTLING_S = 20, 8, 3
NEAR_GROUND_M, TOUCHING_M = 2.0, 0.5
SLOWEST_FOR_VIBRATION_HZ = 20
LEVEL_ROLL_RAD, LEVEL_CLIMB_M_S, SHORTEST_TRIM_S = 0.15, 1.0, 10


@dataclass(frozen=True)
class Landing:
    first_s: float
    """Where the flight's own loads end."""
    impact_g: float | None = None
    sink_rate_m_s: float | None = None


def measure(log: FlightLog, track: Track, span: slice) -> Flight:
    first_s, last_s = map(float, track.times_s[[span.start, span.stop - 1]])
    landing = _landing(log, track, span)
    aloft_s = (first_s, landing.first_s if landing else last_s)
    times_s, load_g = _load_factor(log, aloft_s)
    highest, lowest = (int(pick(load_g)) if len(load_g) else None for pick in (np.argmax, np.argmin))
    vibration, scale = _vibration(log, aloft_s)
    clipping = _part(log.channels.get("clipping"), aloft_s)
    trims, trim_speed = _trims(log, track, span)
    has_wing = log.vehicle != "multicopter"
    return Flight(
        format=log.format,
        imu_rate_hz=(rate_of(log.pace) or 0.0) if "accel_z" in log.channels else 0.0,
        start_s=None if log.epoch_s is None else log.epoch_s + first_s,
        offset_s=first_s - float(track.times_s[0]),
        seconds=(span.stop - span.start) / RATE_HZ,
        load_peaks_g=_peaks(load_g),
        highest_load_g=None if highest is None else float(load_g[highest]),
        lowest_load_g=None if lowest is None else float(load_g[lowest]),
        highest_load_at_s=None if highest is None else float(times_s[highest] - first_s),
        lowest_load_at_s=None if lowest is None else float(times_s[lowest] - first_s),
        top_airspeed_m_s=_known(np.fmax.reduce(track.airspeed[span])) or None if has_wing else None,
        set_airspeed_m_s=log.top_airspeed_m_s,
        landed=landing is not None,
        impact_g=landing.impact_g if landing else None,
        sink_rate_m_s=landing.sink_rate_m_s if landing else None,
        vibration_m_s2=vibration,
        vibration_scale=scale,
        clipped_samples=int(np.diff(clipping.values).clip(0).sum()) if clipping else None,
        trims=trims,
        trim_speed_m_s=trim_speed,
    )


def _known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _part(series: Series | None, span_s: tuple[float, float]) -> Series | None:
    if series is None:
        return None
    rows = slice(*np.searchsorted(series.times_s, span_s))
    return Series(series.times_s[rows], series.values[rows]) if rows.stop - rows.start > 1 else None


def _load_factor(log: FlightLog, span_s: tuple[float, float]) -> tuple[Floats, Floats]:
    if (down := _part(log.channels.get("accel_z"), span_s)) is None:
        return np.empty(0), np.empty(0)
    load_g = -averaged(log.channels["accel_z"], down.times_s, LOAD_WIDTH_S) / GRAVITY_M_S2
    return down.times_s, load_g * (-1 if np.median(load_g) < -0.5 else 1)  # a recording whose z points up


def _peaks(load_g: Floats) -> Floats:
    """Between one excursion and the next the load must come back near 1 g."""
    pulls = [load_g[run].max() for run in spans_of(load_g > 1 + NEAR_ONE_G)]
    peaks_g = np.array(pulls + [load_g[run].min() for run in spans_of(load_g < 1 - NEAR_ONE_G)])
    return np.compress(np.abs(peaks_g - 1) > NOTABLE_G, peaks_g)


def _landing(log: FlightLog, track: Track, span: slice) -> Landing | None:
    """None if the log ends in the air. A flight's end is late by the roll-out, so look back from it."""
    if not track.heard[span.stop : span.stop + RATE_HZ // 2].any():
        return None
    last_s = float(track.times_s[span.stop - 1])
    first_s, sink_rate = last_s - BLIND_ROLLOUT_S, None
    around = slice(
        max(span.start, span.stop - LONGEST_ROLLOUT_S * RATE_HZ), span.stop + 3 * SETTLING_S * RATE_HZ
    )
    if np.isfinite(final_m := np.fmin.reduce(track.altitude[span.stop - 1 : around.stop])):
        times_s, height_m = track.times_s[around], track.altitude[around] - final_m
        first_s = min(last_s - 1, max(times_s[height_m > NEAR_GROUND_M], default=times_s[0]))
        touch = int(np.argmax((height_m < TOUCHING_M) & (times_s > first_s)))
        sink_rate = _known(-track.climb_rate[around][max(0, touch - RATE_HZ // 2)])
        last_s = max(last_s, times_s[touch])
    axes = [
        axis
        for name in ACCELERATIONS
        if (axis := _part(log.channels.get(name), (first_s, last_s + SETTLING_S)))
    ]
    if not axes or "accel_z" not in log.channels:
        return Landing(first_s, None, sink_rate)
    blows = np.linalg.norm([averaged(axis, axes[-1].times_s, IMPACT_WIDTH_S) for axis in axes], axis=0)
    return Landing(first_s, _known(np.fmax.reduce(blows) / GRAVITY_M_S2), sink_rate)


def _vibration(log: FlightLog, span_s: tuple[float, float]) -> tuple[float | None, str]:
    """The level that a tenth of the flight exceeds: the autopilot's figure, or else the accelerometer's."""
    if logged := _part(log.channels.get("vibration"), span_s):
        return float(np.quantile(logged.values, 0.9)), log.autopilot or "recording"
    levels, rate_hz = [], rate_of(log.pace) or 0.0
    for name in ACCELERATIONS if rate_hz >= SLOWEST_FOR_VIBRATION_HZ else ():
        if (axis := _part(log.channels.get(name), span_s)) and (seconds := int(len(axis) // round(rate_hz))):
            fast = axis.values - averaged(axis, axis.times_s, 2 * LOAD_WIDTH_S)
            levels.append(np.quantile(fast[: seconds * round(rate_hz)].reshape(seconds, -1).std(axis=1), 0.9))
    return (_known(max(levels)), f"accelerometer at {rate_hz:.2g} Hz") if levels else (None, "")


def _trims(log: FlightLog, track: Track, span: slice) -> tuple[dict[str, float], float | None]:
    """Surfaces on the wing; a multicopter's motors against their mean, in a hover if there is one."""

    def lasts(mask: Mask) -> bool:
        return int(mask.sum()) >= SHORTEST_TRIM_S * RATE_HZ

    level = ~(np.abs(track.roll[span]) > LEVEL_ROLL_RAD) & ~(np.abs(track.climb_rate[span]) > LEVEL_CLIMB_M_S)
    if log.vehicle == "multicopter":
        speed = track.ground_speed[span]
        level = hover if lasts(hover := level & (speed < WALKING_M_S)) else level
    else:
        speed = track.airspeed[span]
        level &= ~(speed < 1.4 * FLYING_SPEED_M_S)
    if not lasts(level):
        return {}, None
    places = {
        name: averaged(series, track.times_s[span][level], 1.0) for name, series in log.controls.items()
    }
    motors = {name: places.pop(name) for name in list(places) if name.startswith("motor")}
    if log.vehicle == "multicopter" and motors:
        places |= {name: values - np.mean(list(motors.values()), axis=0) for name, values in motors.items()}
    trims = {
        name: float(np.nanmedian(values)) for name, values in places.items() if lasts(np.isfinite(values))
    }
    return trims, float(np.nanmedian(speed[level])) if np.isfinite(speed[level]).any() else None
