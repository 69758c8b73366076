"""Why a flight calls for an inspection: a limit was passed, or it stands far out from what is usual."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from twin.flights.flight import Flight
from twin.flights.norms import DEVIATIONS, FEWEST, Context
from twin.flights.roster import Limits

SPEED_ALLOWANCE = 1.1
"""Over the autopilot's highest setting, which gusts and dives exceed a little in any flight."""
HARD_IMPACT_G, NOTABLE_IMPACT_G, HARD_SINK_M_S = 3.5, 2.5, 2.5
NOTABLE_LOAD_G = 2.5
VIBRATION_LIMITS_M_S2 = {"ArduPilot": 30.0, "PX4": 9.81}
FAINT_VIBRATION_M_S2 = {"ArduPilot": 5.0, "PX4": 1.5}
MANY_CLIPS, SOME_CLIPS = 100, 20
TRIM_SHIFT = 0.06
"""Of the travel from the centre: 30 microseconds of a servo's pulse."""
ANY_SPEED = ("aileron", "rudder", "roll demand", "yaw demand")
LIKE_SPEED, LIKE_SPEED_M_S = 0.08, 1.0


@dataclass(frozen=True)
class Concern:
    kind: str
    message: str
    level: Literal["inspect", "watch"] = "inspect"


def concerns(flight: Flight, limits: Limits, context: Context) -> list[Concern]:
    checks = (_load, _speed, _landing, _vibration, _clipping, _trim)
    return [concern for check in checks for concern in check(flight, limits, context)]


def exceedances(flight: Flight, limits: Limits) -> int:
    peaks_g = flight.load_peaks_g
    return int(np.count_nonzero((peaks_g > limits.max_load_g) | (peaks_g < limits.min_load_g)))


def airspeed_limit_m_s(flight: Flight, limits: Limits) -> float | None:
    return limits.max_airspeed_m_s or (flight.set_airspeed_m_s and SPEED_ALLOWANCE * flight.set_airspeed_m_s)


def _load(flight: Flight, limits: Limits, context: Context) -> Iterator[Concern]:
    if (high_g := flight.highest_load_g) is None or (low_g := flight.lowest_load_g) is None:
        return
    for load_g, limit_g, at_s in (
        (high_g, limits.max_load_g, flight.highest_load_at_s),
        (low_g, limits.min_load_g, flight.lowest_load_at_s),
    ):
        if load_g / limit_g > 1:
            times = np.count_nonzero(flight.load_peaks_g / limit_g > 1)
            often = f", {times} times" if times > 1 else ""
            yield Concern(
                "load",
                f"the load factor reached {load_g:.1f} g, {at_s:.0f} s into the flight, past the limit of "
                f"{limit_g:g} g{often}; check the spars, joints and fittings",
            )
    usual, whose = context.usual("highest_load_g")
    if NOTABLE_LOAD_G < high_g <= limits.max_load_g and usual and usual.dwarfed_by(high_g, 1.5):
        message = f"the load factor reached {high_g:.1f} g, within the limit but far above {whose}"
        yield Concern("load", f"{message} {usual.middle:.1f} g", "watch")


def _speed(flight: Flight, limits: Limits, context: Context) -> Iterator[Concern]:
    if (speed := flight.top_airspeed_m_s) is None:
        return
    said, advice = f"the airspeed reached {speed:.1f} m/s", "check the hinges, linkages and skins"
    usual, whose = context.usual("top_airspeed_m_s")
    if limit := airspeed_limit_m_s(flight, limits):
        setting = "" if limits.max_airspeed_m_s else ", a tenth above the autopilot's highest setting"
        # An autopilot's setting that every flight exceeds was never meant as a limit.
        is_habit = setting and usual and usual.count >= FEWEST and usual.middle > max(limit, speed / 1.15)
        if speed > limit:
            message = f"{said}, past the limit of {limit:.3g} m/s{setting}; {advice}"
            yield Concern("overspeed", message, "watch" if is_habit else "inspect")
    elif usual and usual.middle > 10 and usual.dwarfed_by(speed, 1.3):
        message = f"{said}, far above {whose} {usual.middle:.1f} m/s, and no limit is known; {advice}"
        yield Concern("overspeed", message, "inspect" if whose == "its usual" else "watch")


def _landing(flight: Flight, limits: Limits, context: Context) -> Iterator[Concern]:
    """Some airframes land on their bellies or by parachute, so only a stated limit overrules the usual."""
    reasons = []
    for field, limit, hard, notable, said in (
        ("impact_g", limits.max_impact_g, HARD_IMPACT_G, NOTABLE_IMPACT_G, "an impact of {:.1f} g"),
        (
            "sink_rate_m_s",
            limits.max_sink_rate_m_s,
            HARD_SINK_M_S,
            HARD_SINK_M_S,
            "a sink rate of {:.1f} m/s",
        ),
    ):
        if (value := getattr(flight, field)) is None:
            continue
        usual, whose = context.usual(field)
        if limit or not usual or usual.count < FEWEST:
            if value > (limit or hard):
                reasons.append(f"{said.format(value)} (limit {limit or hard:g})")
        elif (value > hard and value > 1.6 * usual.middle) or (
            value > notable and usual.dwarfed_by(value, 1.8)
        ):
            reasons.append(f"{said.format(value)} ({whose} is {usual.middle:.1f})")
    if reasons:
        yield Concern(
            "hard-landing", f"it landed with {' and '.join(reasons)}; check the gear, belly and mounts"
        )


def _vibration(flight: Flight, limits: Limits, context: Context) -> Iterator[Concern]:
    if (level := flight.vibration_m_s2) is None:
        return
    scale = flight.vibration_scale

    def alike(other: Flight) -> float | None:
        return other.vibration_m_s2 if other.vibration_scale == scale else None

    reasons, own, fleet = [], context.own(alike), context.fleet(scale, alike)
    if (limit := limits.max_vibration_m_s2 or VIBRATION_LIMITS_M_S2.get(scale)) and level > limit:
        reasons.append(f"past the limit of {limit:g}")
    felt = level > FAINT_VIBRATION_M_S2.get(scale, 0.5)
    if felt and own and own.middle > 0 and own.dwarfed_by(level, 1.8):
        reasons.append(f"{level / own.middle:.1f} times its own {own.middle:.2g}")
    is_news = bool(reasons) or not own or own.count < FEWEST
    if felt and fleet and fleet.middle > 0 and fleet.dwarfed_by(level, 2.5):
        reasons.append(f"{level / fleet.middle:.1f} times the fleet's {fleet.middle:.2g}")
    if reasons:
        message = f"it shook at {level:.3g} m/s², {' and '.join(reasons)}; check the propellers and mounts"
        yield Concern("vibration", message, "inspect" if is_news else "watch")


def _clipping(flight: Flight, _: Limits, context: Context) -> Iterator[Concern]:
    clips, (usual, _whose) = flight.clipped_samples or 0, context.usual("clipped_samples")
    if clips >= MANY_CLIPS or (clips >= SOME_CLIPS and (not usual or usual.dwarfed_by(clips, 5))):
        yield Concern(
            "clipping",
            f"an accelerometer ran out of range {clips:,} times in the air; "
            "check the autopilot's mounting and look for loose parts",
            "inspect" if usual or clips >= MANY_CLIPS else "watch",
        )


def _trim(flight: Flight, _: Limits, context: Context) -> Iterator[Concern]:
    """Only against its own flights, since each airframe is rigged differently; in pitch at a like speed."""
    shifts, speed = {}, flight.trim_speed_m_s or 0.0
    for name, place in flight.trims.items():

        def alike(other: Flight, name: str = name) -> float | None:
            near = abs((other.trim_speed_m_s or 0.0) - speed) <= max(LIKE_SPEED * speed, LIKE_SPEED_M_S)
            return other.trims.get(name) if near or name in ANY_SPEED else None

        if usual := context.own(alike):
            least = max(TRIM_SHIFT * (1 if usual.count >= FEWEST else 2), DEVIATIONS * usual.spread)
            if abs(place - usual.middle) > least:
                shifts[name] = place - usual.middle
    if shifts:
        moved = ", ".join(f"{name} by {100 * shift:+.0f} %" for name, shift in shifts.items())
        parts = (
            "motors, arms and balance"
            if any("motor" in name for name in shifts)
            else "linkages, rigging and balance"
        )
        yield Concern("trim", f"since its first flights the trim has moved: {moved}; check the {parts}")


def unchecked(flight: Flight, limits: Limits) -> list[str]:
    """What this flight's log could not show."""
    gaps = {
        "load factor (no accelerometer)": flight.highest_load_g is None,
        "airspeed limit (none is known)": flight.top_airspeed_m_s and not airspeed_limit_m_s(flight, limits),
        "landing (the log ends in the air)": not flight.landed,
        f"brief loads and impacts (the IMU is logged at {flight.imu_rate_hz:.2g} Hz)": 0
        < flight.imu_rate_hz
        < 19,
        "vibration (not logged)": flight.vibration_m_s2 is None,
        "clipping (not logged)": flight.clipped_samples is None,
        "trim (no controls in level flight)": not flight.trims,
    }
    return [what for what, missing in gaps.items() if missing]
