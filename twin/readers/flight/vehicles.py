"""What a log says of its vehicle: its kind, its board, its settings and its outputs."""

import re
from collections.abc import Iterable, Mapping

from twin.readers.flight.log import Vehicle
from twin.readers.flight.messages import with_values
from twin.signals.resampling import Series

MAV_TYPES: dict[Vehicle, tuple[int, ...]] = {
    "plane": (1,),
    "vtol": (*range(19, 26), 47),
    "multicopter": (2, 3, 4, 13, 14, 15, 29, 35, 43),
    "surface": (5, 10, 11, 12),
}
FIRMWARES: dict[Vehicle, str] = {"plane": "Plane", "multicopter": "Copter", "surface": "Rover|Sub"}
SERVO_FUNCTIONS = {
    **{4: "aileron", 19: "elevator", 21: "rudder", 24: "left flaperon", 25: "right flaperon"},
    **{77: "left elevon", 78: "right elevon", 79: "left ruddervator", 80: "right ruddervator"},
    **{32 + number: f"motor {number}" for number in range(1, 9)},
}
"""By ArduPilot's SERVOn_FUNCTION."""
USUAL_FUNCTIONS = {"plane": {1: 4, 2: 19, 4: 21}, "multicopter": {n: 32 + n for n in range(1, 5)}}
CENTRE_US, HALF_TRAVEL_US = 1500, 500


def vehicle_of_type(mav_type: float) -> Vehicle | None:
    return next((vehicle for vehicle, types in MAV_TYPES.items() if mav_type in types), None)


def vehicle_of_firmware(texts: Iterable[str]) -> Vehicle | None:
    text = "\n".join(texts)
    named = (kind for kind, name in FIRMWARES.items() if re.search(rf"(?m)^(Ardu|APM:)({name})\b", text))
    return next(named, None)


def with_lift_motors(vehicle: Vehicle | None, parameters: Mapping[str, float]) -> Vehicle | None:
    """ArduPilot's VTOLs call themselves planes."""
    return "vtol" if vehicle == "plane" and parameters.get("Q_ENABLE") else vehicle


def serial_of(digits: str) -> str:
    """One spelling of a board's number; empty for the zeros of a board that has none."""
    plain = re.sub(r"[\W_]", "", digits).upper()
    return plain if plain.strip("0") else ""


def announced_serial(texts: Iterable[str]) -> str:
    """ArduPilot starts by naming its board, with the processor's number in three words."""
    banner = re.search(r"(?m)^\S+((?: +[0-9A-F]{8}){3})$", "\n".join(texts))
    return serial_of(banner[1]) if banner else ""


def assigned_serial(parameters: Mapping[str, float]) -> str:
    number = parameters.get("BRD_SERIAL_NUM", 0)
    return f"{number:.0f}" if abs(number) >= 1 else ""


def top_airspeed_m_s(parameters: Mapping[str, float]) -> float | None:
    settings = (parameters.get(name, 0) for name in ("AIRSPEED_MAX", "ARSPD_FBW_MAX", "FW_AIRSPD_MAX"))
    return next((float(speed) for speed in settings if 0 < speed < 1000), None)


def servo_controls(
    pulses_us: Mapping[int, Series | None], vehicle: Vehicle | None, parameters: Mapping[str, float]
) -> dict[str, Series]:
    """ArduPilot's outputs by their job: as the parameters give it, or else as it is usually wired."""
    usual = USUAL_FUNCTIONS["multicopter" if vehicle == "multicopter" else "plane"]
    controls: dict[str, Series] = {}
    for number, series in pulses_us.items():
        function = parameters.get(f"SERVO{number}_FUNCTION", usual.get(number, 0))
        name = next((name for code, name in SERVO_FUNCTIONS.items() if code == function), None)
        if name and name not in controls and series and series.values.any():
            controls[name] = with_values(series, (series.values - CENTRE_US) / HALF_TRAVEL_US)
    return controls
