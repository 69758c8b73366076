"""What one autopilot's MAVLink messages mean."""

import numpy as np

from twin.readers.flight import vehicles
from twin.readers.flight.link_clock import LinkClock
from twin.readers.flight.log import GRAVITY_M_S2, FlightLog
from twin.readers.flight.messages import (
    Columns,
    Messages,
    alive,
    first_instance,
    fullest,
    rows_of,
    texts_of,
    with_values,
)
from twin.readers.flight.readings import (
    EARLIEST_S,
    LATEST_S,
    Readings,
    epoch_of,
    euler_angles,
    north_and_east,
    px4_vibration,
    worst_axis,
    worst_counter,
)
from twin.signals.resampling import Series

ACC, GYRO, RATES, OUTPUTS = (
    "xacc yacc zacc",
    "xgyro ygyro zgyro",
    "rollspeed pitchspeed yawspeed",
    range(1, 17),
)
VIBRATION, CLIPPING = "vibration_x vibration_y vibration_z", "clipping_0 clipping_1 clipping_2"
IMU_SCALES = {"HIGHRES_IMU": (1.0, 1.0)} | dict.fromkeys(
    ("RAW_IMU", "SCALED_IMU"), (GRAVITY_M_S2 / 1e3, 1e-3)
)
"""To m/s^2 and rad/s. Despite its name, ArduPilot's RAW_IMU is in thousandths of g and of rad/s."""
MOTION = {
    **dict.fromkeys(IMU_SCALES, f"id {ACC} {GYRO}"),
    "ATTITUDE": f"roll pitch yaw {RATES}",
    "ATTITUDE_QUATERNION": f"q1 q2 q3 q4 {RATES}",
    "VFR_HUD": "airspeed groundspeed alt climb",
}
FIELDS = MOTION | {
    "AOA_SSA": "AOA SSA",
    "GLOBAL_POSITION_INT": "relative_alt vx vy vz",
    "LOCAL_POSITION_NED": "z vx vy vz",
    "WIND": "direction speed",
    "WIND_COV": "wind_x wind_y",
    "VIBRATION": f"{VIBRATION} {CLIPPING}",
    "SERVO_OUTPUT_RAW": "port " + " ".join(f"servo{number}_raw" for number in OUTPUTS),
    "HEARTBEAT": "type autopilot base_mode",
    "EXTENDED_SYS_STATE": "landed_state",
    "SYSTEM_TIME": "time_unix_usec",
    "PARAM_VALUE": "param_id param_value",
    "STATUSTEXT": "text",
    "AUTOPILOT_VERSION": "uid uid2",
}
NO_AUTOPILOT, PX4, ARMED_BIT, ON_GROUND = 8, 12, 128, 1


def flight_log(source: str, tables: dict[str, Columns], system: int | None, notes: list[str]) -> FlightLog:
    texts, settings = texts_of(tables.pop("STATUSTEXT", {}).get("text", [])), tables.pop("PARAM_VALUE", {})
    parameters = dict(
        zip(texts_of(settings.get("param_id", [])), settings.get("param_value", []), strict=True)
    )
    beats, version = tables.get("HEARTBEAT", {}), tables.pop("AUTOPILOT_VERSION", {})
    is_px4 = PX4 in beats.get("autopilot", [])
    if is_px4:
        tables.pop("RAW_IMU", None)  # in the sensor's own counts
    if states := tables.pop("EXTENDED_SYS_STATE", None):
        tables["EXTENDED_SYS_STATE"] = rows_of(states, states["landed_state"] > 0)
    tables = {name: first_instance(first_instance(own, "id"), "port") for name, own in tables.items()}
    clock = LinkClock.of(tables)
    log = Messages({name: clock.timed(columns) for name, columns in tables.items()}, over_link=True)
    vehicle = vehicles.with_lift_motors(
        vehicles.vehicle_of_type(beats["type"][-1] if beats else 0), parameters
    )
    mode, landed = log.series("HEARTBEAT", "base_mode"), log.series("EXTENDED_SYS_STATE", "landed_state")
    pulses_us = {} if is_px4 else {n: log.series("SERVO_OUTPUT_RAW", f"servo{n}_raw") for n in OUTPUTS}
    return FlightLog(
        source,
        "tlog",
        _readings(log, is_px4=is_px4).channels(vehicle, notes),
        vehicles.servo_controls(pulses_us, vehicle, parameters),
        armed=with_values(mode, mode.values >= ARMED_BIT) if mode else None,
        flying=with_values(landed, landed.values != ON_GROUND) if landed else None,
        epoch_s=epoch_of(log.series("SYSTEM_TIME", "time_unix_usec", 1e-6))
        or (clock.epoch_s if EARLIEST_S < clock.epoch_s + clock.stamps_s[0] < LATEST_S else None),
        boots_s=clock.boots_s,
        vehicle=vehicle,
        autopilot="PX4" if is_px4 else "ArduPilot",
        serial=vehicles.announced_serial(texts)
        or _serial(version, is_px4=is_px4)
        or vehicles.assigned_serial(parameters),
        system=system,
        top_airspeed_m_s=vehicles.top_airspeed_m_s(parameters),
        notes=tuple(notes),
    )


def _readings(log: Messages, *, is_px4: bool) -> Readings:
    wind: list[Series] = log.group("WIND_COV", FIELDS["WIND_COV"])
    if not wind and (blowing := log.group("WIND", "speed direction")):
        wind = north_and_east(blowing[0], blowing[1].values + 180)  # it names where the wind comes from
    shaking = log.group("VIBRATION", VIBRATION)
    return Readings(
        accelerations=fullest(*(log.group(name, ACC, scale) for name, (scale, _) in IMU_SCALES.items())),
        body_rates=fullest(*(log.group(name, GYRO, scale) for name, (_, scale) in IMU_SCALES.items()))
        or log.group("ATTITUDE", RATES)
        or log.group("ATTITUDE_QUATERNION", RATES),
        airspeed=log.series("VFR_HUD", "airspeed"),
        attitude=log.group("ATTITUDE", "roll pitch yaw")
        or euler_angles(log.group("ATTITUDE_QUATERNION", "q1 q2 q3 q4")),
        velocity=log.group("GLOBAL_POSITION_INT", "vx vy vz", 0.01)
        or log.group("LOCAL_POSITION_NED", "vx vy vz"),
        wind=wind,
        height=alive(
            log.series("GLOBAL_POSITION_INT", "relative_alt", 1e-3), log.series("LOCAL_POSITION_NED", "z", -1)
        ),
        elevation=log.series("VFR_HUD", "alt"),
        # PX4 fills the first two axes with figures of its gyro.
        vibration=px4_vibration(shaking[2]) if is_px4 and shaking else worst_axis(shaking),
        clipping=worst_counter(log.group("VIBRATION", CLIPPING)),
        air_angles=log.group("AOA_SSA", "AOA SSA", np.pi / 180),
        ground_speed=log.series("VFR_HUD", "groundspeed"),
        climb_rate=log.series("VFR_HUD", "climb"),
    )


def _serial(version: Columns, *, is_px4: bool) -> str:
    """Spelled as in the same board's own logs: ArduPilot prints three little-endian words."""
    if not version:
        return ""
    number = version["uid2"][-1] if is_px4 else version["uid2"][-1][:12].reshape(3, 4)[:, ::-1]
    return vehicles.serial_of(number.tobytes().hex()) or vehicles.serial_of(f"{version['uid'][-1]:016x}")
