"""Flight logs: PX4's ULog, ArduPilot's DataFlash and MAVLink telemetry, under common channel names."""

import importlib
import re
from pathlib import Path

from twin.errors import InputError
from twin.readers.flight.log import FlightLog
from twin.readers.table import naming, warn

FORMAT_BY_SIGNATURE = {
    rb"ULog\x01\x12\x35": "ulog",
    rb"\xa3\x95\x80": "dataflash",
    rb"(\xef\xbb\xbf)?([^\0]*\n)?FMT, ?128, ?89, ?FMT": "dataflash_text",
    rb"(?s)\0[\x04-\x0e].{6}[\xfd\xfe]": "tlog",
}
FORMAT_BY_SUFFIX = {".ulg": "ulog", ".bin": "dataflash", ".tlog": "tlog"}


def log_format(path: Path) -> str | None:
    """The module that reads this file, if it is a flight log."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(1024)
    signed = (name for signature, name in FORMAT_BY_SIGNATURE.items() if re.match(signature, start))
    return next(signed, FORMAT_BY_SUFFIX.get(path.suffix.lower())) if start else None


def read_logs(path: Path) -> list[FlightLog]:
    """One for each vehicle in the file, the one with the most samples first."""
    with naming(str(path)):
        logs: list[FlightLog] = importlib.import_module(f"{__name__}.{log_format(path)}").read_logs(path)
        if not (logs := [log for log in logs if log.channels]):
            raise InputError("it holds no IMU, attitude, airspeed or altitude samples of a vehicle")
    return sorted(logs, key=lambda log: -sum(map(len, log.channels.values())))


def read_log(path: Path) -> FlightLog:
    log, *others = read_logs(path)
    with naming(str(path)):
        if others:
            systems = ", ".join(str(other.system) for other in others)
            warn(f"it holds several vehicles; read system {log.system}, and left out {systems}")
        for note in log.notes:
            warn(note)
    return log
