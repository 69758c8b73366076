"""Finding the files, and reading logs and plain recordings into one form."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twin.errors import InputError
from twin.readers import read
from twin.readers.flight import log_format, read_logs
from twin.readers.flight.log import UNITS, FlightLog
from twin.readers.flight.readings import EARLIEST_S
from twin.readers.table import naming
from twin.signals import Recording
from twin.signals.names import find
from twin.signals.recording import converted
from twin.signals.resampling import Series, series_of
from twin.sources.folders import is_recording, name_order

ON_CARDS = (".txt", ".dat")
"""An autopilot's parameters, waypoints and terrain lie beside its logs."""
OWN_TABLE = b"airframe,status,reasons,"
"""How the CSV of an earlier run starts."""
SURFACES = ("aileron", "elevator", "rudder")
OF_FLIGHT = ("accel_z", "airspeed", "altitude")
LEAST_WEIGHT_M_S2 = 3.0
HALF_TRAVEL_RAD = np.radians(25)


@dataclass(frozen=True)
class Source:
    log: FlightLog
    recording: Callable[[float], Recording]
    """All of its channels for a model of this rate. Its `start_s` is the log's epoch and clock together."""


def _within(folder: Path) -> Iterator[Path]:
    for root, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(root, name) for name in names)
        yield from (path for path in paths if path.suffix.lower() not in ON_CARDS and is_recording(path))


def _order(path: Path) -> list[list[str | int]]:
    return [name_order(Path(part)) for part in path.parts]


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}")


def _is_own_table(path: Path) -> bool:
    if path.suffix.lower() != ".csv" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(len(OWN_TABLE)) == OWN_TABLE


def find_files(given: Iterable[Path], outputs: Iterable[Path] = ()) -> dict[Path, Path]:
    """Each file once, with the argument that led to it. None of them may be among the `outputs`."""
    files, seen = {}, set()
    for argument in given:
        if not argument.exists():
            raise InputError(f"{argument}: no such file or folder")
        for path in sorted(_within(argument), key=_order) if argument.is_dir() else [argument]:
            if path.resolve() not in seen and not _is_own_table(path):
                seen.add(path.resolve())
                files[path] = argument
    if taken := [path for path in outputs if path.resolve() in seen]:
        raise InputError(f"{taken[0]} is one of the files to read; choose another name to write")
    return files


def read_sources(path: Path, rate_hz: float | None) -> list[Source]:
    """One for each vehicle. `rate_hz` serves recordings that have no time column."""
    if log_format(path):
        return [Source(log, log.recording) for log in read_logs(path)]
    recording = read(path)
    if recording.rate_hz is None:
        recording = replace(recording, rate_hz=rate_hz)
    return [Source(_as_log(recording), lambda _: recording)]


def _as_log(recording: Recording) -> FlightLog:
    channels = {name: found for name, unit in UNITS.items() if (found := _series(recording, name, unit))}
    if not channels.keys() & OF_FLIGHT:
        raise InputError(f"{recording.source}: it is no flight: it has none of {', '.join(OF_FLIGHT)}")
    if recording.rate_hz is None:
        raise InputError(f"{recording.source}: it has no time column; give its sample rate with --rate")
    if (down := channels.get("accel_z")) and np.median(np.abs(down.values)) < LEAST_WEIGHT_M_S2:
        raise InputError(
            f"{recording.source}: accel_z is about {np.median(down.values):.2g} m/s2, and should be -9.8 "
            "at rest; if it is in g, say so, as in the header 'accel_z [g]'"
        )
    if altitude := channels.get("altitude"):
        channels["altitude"] = replace(altitude, values=altitude.values - altitude.values.min())
    return FlightLog(
        recording.source,
        "recording",
        channels,
        {name: found for name in SURFACES if (found := _series(recording, name, "travel"))},
        armed=_series(recording, "armed", ""),
        flying=_series(recording, "flying", ""),
        epoch_s=0.0 if recording.start_s > EARLIEST_S else None,
    )


def _series(recording: Recording, name: str, unit: str) -> Series | None:
    """A channel with no unit is taken to be in ours."""
    own = find(name, recording.channels, {})
    if own is None or (series := series_of(recording, own)) is None:
        return None
    values, stated = series.values, recording.units.get(own, "")
    if unit == "travel":
        unit, full = {"": ("", 1.0), "%": ("%", 100.0)}.get(stated, ("rad", HALF_TRAVEL_RAD))
        values = values / full
    with naming(recording.source):
        return Series(series.times_s + recording.start_s, converted(own, values, stated, unit))
