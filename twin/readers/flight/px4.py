"""What PX4's topics mean. They are in SI units and forward-right-down axes already."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from twin.readers.flight.log import FlightLog
from twin.readers.flight.messages import Messages, alive, fullest, with_values
from twin.readers.flight.readings import Readings, epoch_of, euler_angles, px4_vibration, worst_counter
from twin.readers.flight.vehicles import serial_of, top_airspeed_m_s, vehicle_of_type
from twin.signals.resampling import Series


def _each(field: str, count: int = 3) -> str:
    return " ".join(f"{field}[{place}]" for place in range(count))


VALIDATED = "calibrated_airspeed_m_s equivalent_airspeed_m_s indicated_airspeed_m_s"
WIND = "windspeed_north windspeed_east"
SENSORS = {
    "sensor_combined": f"{_each('accelerometer_m_s2')} {_each('gyro_rad')}",
    "sensor_accel": "x y z",
    "sensor_gyro": "x y z",
    "airspeed": "indicated_airspeed_m_s",
}
"""Other topics may start with a blank sample at time 0, from before they were first published."""
FIELDS = SENSORS | {
    "vehicle_acceleration": _each("xyz"),
    "vehicle_angular_velocity": _each("xyz"),
    "airspeed_validated": VALIDATED,
    "vehicle_attitude": _each("q", 4),
    "vehicle_local_position": "z vx vy vz",
    "vehicle_air_data": "baro_alt_meter",
    "wind": WIND,
    "wind_estimate": WIND,
    "vehicle_imu_status": f"accel_vibration_metric {_each('accel_clipping')}",
    "vehicle_land_detected": "landed",
    "actuator_armed": "armed",
    "vehicle_status": "arming_state system_type",
    "vehicle_gps_position": "time_utc_usec vel_n_m_s vel_e_m_s vel_d_m_s",
    "sensor_gps": "time_utc_usec",
    "vehicle_torque_setpoint": _each("xyz"),
    "actuator_controls_0": _each("control"),
    "actuator_controls_1": _each("control"),
}
EVERY_INSTANCE = {"vehicle_imu_status", "vehicle_torque_setpoint"}
ARMED_STATE = 2


def flight_log(
    source: str, log: Messages, info: Mapping[str, Any], parameters: Mapping[str, float], notes: list[str]
) -> FlightLog:
    stated, state = (log.series("vehicle_status", field) for field in ("system_type", "arming_state"))
    vehicle = vehicle_of_type(parameters.get("MAV_TYPE") or (stated.values[-1] if stated else 0))
    landed = log.series("vehicle_land_detected", "landed")
    utc_s = alive(*(log.series(gps, "time_utc_usec", 1e-6) for gps in ("vehicle_gps_position", "sensor_gps")))
    return FlightLog(
        source,
        "ULog",
        _readings(log).channels(vehicle, notes),
        _demands(log, is_vtol=vehicle == "vtol"),
        armed=log.series("actuator_armed", "armed")
        or (with_values(state, state.values == ARMED_STATE) if state else None),
        flying=with_values(landed, landed.values == 0) if landed else None,
        epoch_s=epoch_of(utc_s),
        boots_s=(0.0,),
        vehicle=vehicle,
        autopilot="PX4",
        serial=serial_of(str(info.get("sys_uuid", ""))),
        top_airspeed_m_s=top_airspeed_m_s(parameters),
        notes=tuple(notes),
    )


def _readings(log: Messages) -> Readings:
    validated = alive(*(log.series("airspeed_validated", field) for field in VALIDATED.split()))
    sensed = log.series("airspeed", "indicated_airspeed_m_s")
    statuses = [name for name in log.tables if name.startswith("vehicle_imu_status")]
    clipping = [axes for name in statuses if (axes := log.group(name, _each("accel_clipping")))]
    return Readings(
        accelerations=log.group("sensor_combined", _each("accelerometer_m_s2"))
        or fullest(log.group("vehicle_acceleration", _each("xyz")), log.group("sensor_accel", "x y z")),
        body_rates=log.group("sensor_combined", _each("gyro_rad"))
        or fullest(log.group("vehicle_angular_velocity", _each("xyz")), log.group("sensor_gyro", "x y z")),
        airspeed=alive(*sorted(filter(None, [sensed, validated]), key=len, reverse=True)),
        attitude=euler_angles(log.group("vehicle_attitude", _each("q", 4))),
        velocity=log.group("vehicle_local_position", "vx vy vz")
        or log.group("vehicle_gps_position", "vel_n_m_s vel_e_m_s vel_d_m_s"),
        wind=log.group("wind", WIND) or log.group("wind_estimate", WIND),
        height=log.series("vehicle_local_position", "z", -1),
        elevation=log.series("vehicle_air_data", "baro_alt_meter"),
        vibration=px4_vibration(log.series("vehicle_imu_status", "accel_vibration_metric")),
        clipping=worst_counter(
            [with_values(axes[0], np.sum([axis.values for axis in axes], axis=0)) for axes in clipping]
        ),
    )


def _demands(log: Messages, *, is_vtol: bool) -> dict[str, Series]:
    """The torques that the controller asks for. A VTOL's second set goes to its control surfaces."""
    torques = log.group("vehicle_torque_setpoint" + "#1" * is_vtol, _each("xyz"))
    torques = torques or log.group(f"actuator_controls_{int(is_vtol)}", _each("control"))
    return dict(zip(("roll demand", "pitch demand", "yaw demand"), torques, strict=False))
