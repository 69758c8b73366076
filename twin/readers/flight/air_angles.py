"""Angle of attack and sideslip from the aircraft's motion, for logs that have neither.

With (u, v, w) the velocity through the air in body axes, alpha = atan(w / u) and beta = asin(v / V).
The wind is level and changes slowly, so the gusts' own share of the angles is not seen.
"""

import numpy as np

from twin.signals import Floats
from twin.signals.resampling import Series

SLOWEST_M_S = 4.0
"""Below this speed the angles mean nothing, and are given as 0."""
FASTEST_HZ = 50.0
WIND_MEMORY_S = 30.0


def estimate_air_angles(
    attitude: list[Series],
    velocity: list[Series],
    wind: list[Series],
    airspeed: Series | None,
    climb_rate: Series | None,
) -> tuple[list[Series], str]:
    """Alpha and beta in rad, or nothing; and what they come from."""
    if not attitude:
        return [], ""
    pace = attitude[0]
    stride = max(1, int(1 / (FASTEST_HZ * pace.step_s))) if pace.step_s > 0 else 1
    times_s = pace.times_s[::stride]
    roll, pitch, yaw = (angle.values[::stride] for angle in attitude)
    speed = airspeed.at(times_s) if airspeed and airspeed.values.any() else None
    if velocity and (speed is None or velocity[0].values.any() or velocity[1].values.any()):
        north, east, down = (part.at(times_s) for part in velocity)
        blown: list[Floats]
        if any(part.values.any() for part in wind):
            blown, method = (
                [np.interp(times_s, part.times_s, part.values) for part in wind],
                "the logged wind",
            )
        elif speed is not None:
            level = np.sqrt(np.maximum(speed**2 - down**2, 0))
            drift = (north - level * np.cos(yaw), east - level * np.sin(yaw))
            blown = [_slow_part(times_s, np.where(speed > SLOWEST_M_S, part, np.nan)) for part in drift]
            method = "the wind that leaves no lasting sideslip"
        else:
            blown, method = [np.zeros(1)] * 2, "still air, since neither wind nor airspeed is logged"
        alpha, beta, forward = _in_body_axes(roll, pitch, yaw, north - blown[0], east - blown[1], down)
        speed, method = forward if speed is None else speed, f"attitude, velocity and {method}"
    elif speed is not None:
        climb = climb_rate.at(times_s) if climb_rate else 0.0
        alpha, beta = (
            _without_sideslip(roll, pitch, climb / np.maximum(speed, SLOWEST_M_S)),
            np.zeros(len(roll)),
        )
        method = (
            f"attitude, airspeed and {'climb rate' if climb_rate else 'level flight'}, with beta taken as 0"
        )
    else:
        return [], ""
    if not (known := np.isfinite(alpha + speed)).any():
        return [], ""
    angles = (np.where(speed > SLOWEST_M_S, angle, 0.0)[known] for angle in (alpha, beta))
    return [Series(times_s[known], angle, pace.patience_s) for angle in angles], method


def _in_body_axes(
    roll: Floats, pitch: Floats, yaw: Floats, north: Floats, east: Floats, down: Floats
) -> tuple[Floats, Floats, Floats]:
    ahead, aside = north * np.cos(yaw) + east * np.sin(yaw), east * np.cos(yaw) - north * np.sin(yaw)
    u, below = ahead * np.cos(pitch) - down * np.sin(pitch), ahead * np.sin(pitch) + down * np.cos(pitch)
    v, w = aside * np.cos(roll) + below * np.sin(roll), below * np.cos(roll) - aside * np.sin(roll)
    return np.arctan2(w, u), np.arctan2(v, np.hypot(u, w)), u


def _without_sideslip(roll: Floats, pitch: Floats, slope: Floats) -> Floats:
    """Solves slope = cos(alpha) sin(pitch) - sin(alpha) cos(roll) cos(pitch); NaN near a knife edge."""
    up, across = np.sin(pitch), np.cos(roll) * np.cos(pitch)
    across = np.where(np.abs(across) > 0.2, across, np.nan)
    tilt = np.arcsin(np.clip(slope / np.hypot(up, across), -1, 1))
    alpha: Floats = np.arctan(up / across) - np.sign(across) * tilt
    return alpha


def _slow_part(times_s: Floats, values: Floats) -> Floats:
    """The mean of the finite values around each time; 0 where there are none."""
    first, last = (np.searchsorted(times_s, times_s + side * WIND_MEMORY_S / 2) for side in (-1, 1))
    sums, counts = (np.cumsum(np.append(0, part)) for part in (np.nan_to_num(values), np.isfinite(values)))
    mean: Floats = (sums[last] - sums[first]) / np.maximum(counts[last] - counts[first], 1)
    return mean
