"""How a flight is flown: take-off, legs, turns and landing, through Dryden turbulence."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from simulators.uav import design
from simulators.uav.design import GRAVITY_M_PER_S2
from simulators.uav.loads import LIFT_SLOPE_M2
from simulators.uav.population import flaps_rad
from twin.mechanics.tube_bay import Complexes
from twin.signals import Floats, Mask

PARKED_S, ROLL_S = 3.0, 3.0
"""At each end of a flight; both shrink in one shorter than SHORT_FLIGHT_S."""
SHORT_FLIGHT_S = 60.0
PARKED_M_PER_S, LIFT_OFF_M_PER_S, CRUISE_M_PER_S = 0.1, 13.0, (14.0, 19.5)
LEG_S, STRAIGHT_S, TURN_S = (30.0, 90.0), (8.0, 40.0), (4.0, 14.0)
BANK_RAD = (0.25, 0.8)
ALTITUDE_M, CLIMB_M_PER_S = (60.0, 120.0), 2.5
FLAP_RAD_PER_S = 0.09

GUST_M_PER_S, GUST_LOG_SCATTER = 0.9, 0.4
"""The vertical gusts' standard deviation in the median flight, and its scatter between flights."""
LEVEL_GUST_RATIO, LEVEL_SCALE_M, VERTICAL_SCALE_M = 1.45, 240.0, 80.0
SPEED_HOLD_S, WEATHERVANE_S, LIFT_LAG_S = 2.0, 1.0, 0.04
"""How quickly the autopilot wins back airspeed, the nose turns into a gust, and lift builds up."""


@dataclass(frozen=True)
class Mission:
    """The last axis of each array is time."""

    motion: Floats
    """(6, samples): airspeed, a first guess of alpha, beta and the three rates."""
    air_g: Floats
    """What the air carries, in weights."""
    ground_g: Floats
    flaps_rad: Floats
    """(2, samples), left first."""
    altitude_m: Floats
    airborne: Mask


def plan(random: np.random.Generator, samples: int, rate_hz: float, flap_changes: int) -> Mission:
    time_s = np.arange(samples) / rate_hz
    shrink = min(1.0, samples / rate_hz / SHORT_FLIGHT_S)
    from_end_s = np.minimum(time_s, time_s[::-1])
    aloft_s = from_end_s - shrink * (PARKED_S + ROLL_S)
    aloft = np.clip(aloft_s / (shrink * ROLL_S), 0, 1)
    rolled = np.clip(1 + aloft_s / (shrink * ROLL_S), PARKED_M_PER_S / LIFT_OFF_M_PER_S, 1)

    def smoothed(values: Floats, seconds: float) -> Floats:
        result: Floats = gaussian_filter1d(values, seconds * rate_hz)
        return result

    def rate_of(values: Floats) -> Floats:
        result: Floats = np.gradient(values) * rate_hz
        return result

    stretches = int(time_s[-1] / TURN_S[0]) + 2
    leg = np.searchsorted(random.uniform(*LEG_S, stretches).cumsum(), time_s)
    cruise = smoothed(random.uniform(*CRUISE_M_PER_S, stretches)[leg], 2.0)
    speed = LIFT_OFF_M_PER_S * rolled + (cruise - LIFT_OFF_M_PER_S) * aloft
    heights_m = smoothed(random.uniform(*ALTITUDE_M, stretches)[leg], 8.0)
    climbed_m = np.clip(CLIMB_M_PER_S * (aloft_s - ROLL_S), 0, heights_m)
    altitude_m = aloft * smoothed(climbed_m, 1.0)

    durations_s = np.stack([random.uniform(*each, stretches) for each in (STRAIGHT_S, TURN_S)], axis=1)
    banks_rad = np.outer(random.uniform(*BANK_RAD, stretches) * random.choice([-1, 1], stretches), [0, 1])
    wanted_rad = banks_rad.ravel()[np.searchsorted(durations_s.cumsum(), time_s)] * (aloft_s > 2 * ROLL_S)
    bank_rad = aloft * smoothed(wanted_rad, 0.5)
    load_g = (1 + rate_of(rate_of(altitude_m)) / GRAVITY_M_PER_S2) / np.cos(bank_rad)

    ahead, below, beside, rolling, pitching, yawing = aloft * _gusts(random, samples, rate_hz, cruise.mean())
    airspeed = speed + ahead
    gust_n = design.AIR_KG_PER_M3 / 2 * airspeed * below * LIFT_SLOPE_M2
    motion = [
        airspeed,
        np.zeros(samples),
        beside / airspeed,
        rate_of(bank_rad) + rolling,
        GRAVITY_M_PER_S2 * (load_g - np.cos(bank_rad)) / speed + pitching,
        GRAVITY_M_PER_S2 * np.sin(bank_rad) / speed + yawing,
    ]
    air_g = load_g * (rolled * airspeed / speed) ** 2 + gust_n / (design.MASS_KG * GRAVITY_M_PER_S2)
    flaps = _flaps(random, time_s, flap_changes)
    return Mission(np.array(motion), air_g, 1 - rolled**2, flaps, altitude_m, aloft_s > 0)


def _gusts(random: np.random.Generator, samples: int, rate_hz: float, speed_m_per_s: float) -> Floats:
    """What the aircraft feels of the gusts once it has yielded to them.

    Air from ahead, from below and from the right in m/s, then the rates of roll, pitch and yaw in rad/s.
    """
    strength = GUST_M_PER_S * np.exp(GUST_LOG_SCATTER * random.standard_normal())
    s: Complexes = np.asarray(2j * np.pi * np.fft.rfftfreq(samples, 1 / rate_hz), dtype=complex)
    noise = strength * np.sqrt(rate_hz) * np.fft.rfft(random.standard_normal((4, samples)))

    def lag(seconds: float) -> Complexes:
        return 1 / (1 + seconds * s)

    def across(seconds: float) -> Complexes:
        return math.sqrt(seconds) * (1 + math.sqrt(3) * seconds * s) * lag(seconds) ** 2

    span_m, level_s = 2 * design.SEMISPAN_M, LEVEL_SCALE_M / speed_m_per_s
    plunge_s = 2 * design.MASS_KG / (design.AIR_KG_PER_M3 * speed_m_per_s * LIFT_SLOPE_M2)
    span_s = 4 * span_m / (np.pi * speed_m_per_s)
    ahead = noise[0] * LEVEL_GUST_RATIO * np.sqrt(2 * level_s) * lag(level_s)
    below = noise[1] * across(VERTICAL_SCALE_M / speed_m_per_s) * lag(LIFT_LAG_S) * (1 - lag(plunge_s))
    beside = noise[2] * LEVEL_GUST_RATIO * across(level_s) * (1 - lag(WEATHERVANE_S))
    rolling = noise[3] * 0.95 / np.cbrt(VERTICAL_SCALE_M * span_m**2) * np.sqrt(2 * span_s) * lag(span_s)
    pitching = -below * lag(span_s) / (speed_m_per_s * plunge_s)
    yawing = beside / (speed_m_per_s * WEATHERVANE_S)
    return np.fft.irfft([ahead * (1 - lag(SPEED_HOLD_S)), below, beside, rolling, pitching, yawing], samples)


def _flaps(random: np.random.Generator, time_s: Floats, changes: int) -> Floats:
    settings_rad = flaps_rad(random.random((changes + 1, 2, 1)))
    angles_rad = np.repeat(settings_rad[0], len(time_s), axis=1)
    for start, wanted_rad in zip(
        np.sort(random.integers(len(time_s), size=changes)), settings_rad[1:], strict=True
    ):
        present_rad, reach_rad = angles_rad[:, [start]], FLAP_RAD_PER_S * (time_s[start:] - time_s[start])
        angles_rad[:, start:] = present_rad + np.clip(wanted_rad - present_rad, -reach_rad, reach_rad)
    return angles_rad
