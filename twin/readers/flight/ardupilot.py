"""What the messages of a DataFlash log mean, from the releases with IMU2 to those with instance fields."""

import numpy as np

from twin.readers.flight import vehicles
from twin.readers.flight.log import FlightLog
from twin.readers.flight.messages import (
    TIME,
    Columns,
    Messages,
    alive,
    first_instance,
    in_order,
    rows_of,
    texts_of,
    with_values,
)
from twin.readers.flight.readings import Readings, epoch_of, north_and_east, worst_axis, worst_counter
from twin.signals.resampling import Series

ACC, GYR, VIBE, OUTPUTS = "AccX AccY AccZ", "GyrX GyrY GyrZ", "VibeX VibeY VibeZ", range(1, 15)
FILTERS = ("XKF", "NKF", "EKF")
FIELDS = {
    "IMU": f"I {ACC} {GYR}",
    **dict.fromkeys(("ACC", "ACC1"), f"I {ACC}"),
    **dict.fromkeys(("GYR", "GYR1"), f"I {GYR}"),
    "ARSP": "I Pri Airspeed AirSpeed",
    "CTUN": "As Aspd",
    "NTUN": "Arspd",
    "AOA": "AOA SSA",
    **dict.fromkeys(("ATT", "AHR2"), "Roll Pitch Yaw"),
    **{f"{name}1": "C VN VE VD" for name in FILTERS},
    **{f"{name}2": "C VWN VWE" for name in FILTERS},
    "GPS": "I T Status GWk GMS Week Spd GCrs VZ Alt",
    "POS": "RelHomeAlt Alt",
    "BARO": "I Alt CRt",
    "VIBE": f"IMU {VIBE} Clip Clip0 Clip1 Clip2",
    "STAT": "isFlying Armed",
    "ARM": "ArmState",
    "EV": "Id",
    "RCOU": " ".join(f"C{number} Ch{number}" for number in OUTPUTS),
    "AETR": "Ail Elev Rudd",
    "PARM": "Name Value",
    "MSG": "Message",
}
ARMED, DISARMED, LANDED, NOT_LANDED = 10, 11, 18, 28
"""Numbers of events."""
GPS_EPOCH_S, WEEK_S, LEAP_S = 315_964_800, 604_800, 18
FULL_DEMAND = 4500
DEGREE = np.pi / 180


def wanted_fields(name: str) -> list[str]:
    return ["TimeUS", "TimeMS", *FIELDS[name].split()]


def needed_rows(name: str, columns: Columns) -> Columns:
    """Those of the first sensor or filter; of airspeed sensors, the one in use."""
    if name == "ARSP" and {"I", "Pri"} <= columns.keys() and (used := columns["I"] == columns["Pri"]).any():
        return rows_of(columns, used)
    return first_instance(first_instance(columns, "I"), "C")


def flight_log(source: str, tables: dict[str, Columns], notes: list[str]) -> FlightLog:
    texts, settings = texts_of(tables.pop("MSG", {}).get("Message", [])), tables.pop("PARM", {})
    parameters = dict(zip(texts_of(settings.get("Name", [])), settings.get("Value", []), strict=False))
    if "IMU" in (vibes := tables.get("VIBE", {})):
        numbers = np.unique(vibes["IMU"])[:8]
        tables |= {f"VIBE{place or ''}": rows_of(vibes, vibes["IMU"] == n) for place, n in enumerate(numbers)}
    log = Messages({name: timed for name in list(tables) if (timed := _timed(name, tables.pop(name), notes))})
    vehicle = vehicles.with_lift_motors(vehicles.vehicle_of_firmware(texts), parameters)
    pulses_us = {n: log.series("RCOU", f"C{n}") or log.series("RCOU", f"Ch{n}") for n in OUTPUTS}
    demands = log.group("AETR", FIELDS["AETR"], 1 / FULL_DEMAND)
    controls = dict(zip(("roll demand", "pitch demand", "yaw demand"), demands, strict=False))
    return FlightLog(
        source,
        "DataFlash",
        _readings(log, notes).channels(vehicle, notes),
        vehicles.servo_controls(pulses_us, vehicle, parameters) | controls,
        armed=log.series("STAT", "Armed")
        or _state(log.series("ARM", "ArmState"), 1, 0)
        or _state(log.series("EV", "Id"), ARMED, DISARMED),
        flying=log.series("STAT", "isFlying") or _state(log.series("EV", "Id"), NOT_LANDED, LANDED),
        epoch_s=epoch_of(_gps_time_s(log)),
        boots_s=(0.0,),
        vehicle=vehicle,
        autopilot="ArduPilot",
        serial=vehicles.announced_serial(texts) or vehicles.assigned_serial(parameters),
        top_airspeed_m_s=vehicles.top_airspeed_m_s(parameters),
        notes=tuple(notes),
    )


def _timed(name: str, columns: Columns, notes: list[str]) -> Columns:
    """In the oldest logs, a GPS message's TimeMS is the time of week, and T the time since the start."""
    for field, per_second in (("TimeUS", 1e6), ("T", 1e3), ("TimeMS", 1e3)):
        if field in columns:
            times_s = columns[TIME] = columns.pop(field) / per_second
            if name == "EV":  # several events may share a time
                return rows_of(columns, np.argsort(times_s, kind="stable"))
            if len(rows := in_order(times_s)) == len(times_s):
                return columns
            if name == "IMU":
                notes.append(f"{len(times_s) - len(rows):,} IMU sample(s) were left out, being out of order")
            return rows_of(columns, rows)
    return {}


def _readings(log: Messages, notes: list[str]) -> Readings:
    sensed = log.series("ARSP", "Airspeed") or log.series("ARSP", "AirSpeed")
    used = [log.series("CTUN", "As"), log.series("CTUN", "Aspd"), log.series("NTUN", "Arspd")]
    if (airspeed := alive(sensed, *used)) is not sensed:
        notes.append("no airspeed sensor was logged, so airspeed is the autopilot's own figure")
    velocity = next(filter(None, (log.group(f"{name}1", "VN VE VD") for name in FILTERS)), [])
    if not velocity and (course := log.group("GPS", "Spd GCrs VZ")):
        velocity = [*north_and_east(course[0], course[1].values), course[2]]
    counters = (log.series(name, f"Clip{n}") for name in log.tables if "VIBE" in name for n in ("", 0, 1, 2))
    gps = log.tables.get("GPS", {})
    fixed = Messages({"GPS": rows_of(gps, gps["Status"] >= 3) if "Status" in gps else gps})
    return Readings(
        accelerations=log.group("IMU", ACC) or log.group("ACC", ACC) or log.group("ACC1", ACC),
        body_rates=log.group("IMU", GYR) or log.group("GYR", GYR) or log.group("GYR1", GYR),
        airspeed=airspeed,
        attitude=log.group("ATT", FIELDS["ATT"], DEGREE) or log.group("AHR2", FIELDS["AHR2"], DEGREE),
        velocity=velocity,
        wind=next(filter(None, (log.group(f"{name}2", "VWN VWE") for name in FILTERS)), []),
        height=alive(log.series("POS", "RelHomeAlt"), log.series("BARO", "Alt")),
        elevation=log.series("POS", "Alt") or fixed.series("GPS", "Alt"),
        vibration=worst_axis(log.group("VIBE", VIBE)),
        clipping=worst_counter(list(filter(None, counters))),
        air_angles=log.group("AOA", "AOA SSA", DEGREE),
        ground_speed=log.series("GPS", "Spd"),
        climb_rate=log.series("BARO", "CRt"),
    )


def _state(events: Series | None, on: int, off: int) -> Series | None:
    """1 from each `on` to the next `off`, and before the first of them the opposite of it."""
    if not events or not (changes := np.isin(events.values, [on, off])).any():
        return None
    states = events.values[changes] == on
    return Series(np.append(0.0, events.times_s[changes]), np.append(not states[0], states).astype(float))


def _gps_time_s(log: Messages) -> Series | None:
    if not (clock := log.group("GPS", "GWk GMS") or log.group("GPS", "Week TimeMS")):
        return None
    return with_values(clock[0], GPS_EPOCH_S + WEEK_S * clock[0].values + clock[1].values / 1e3 - LEAP_S)
