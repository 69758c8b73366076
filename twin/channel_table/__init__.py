"""A channel table: other names, sensitivities, offsets and signs."""

import warnings
from pathlib import Path

from twin.errors import DataWarning, InputError
from twin.signals import Recording
from twin.signals.names import suggestion
from twin.signals.wiring import Sensor, calibrated


def read_channel_table(path: str | Path | None) -> tuple[Sensor, ...]:
    if path is None:
        return ()
    from twin.channel_table.rows import read_sensors

    return read_sensors(Path(path))


def apply_table(recording: Recording, table: tuple[Sensor, ...]) -> Recording:
    """A row that matches no channel is a slip of the pen if it comes close to one, and else only spare."""
    result = calibrated(recording, table)
    others = [name for name in result.channels if all(name != sensor.name for sensor in table)]
    for sensor in table:
        if sensor.name not in result.channels:
            wanted = (*sensor.aliases, sensor.name)[0]
            problem = f"{recording.source}: the channel table has {wanted!r}, which it lacks"
            if hint := suggestion(wanted, others):
                raise InputError(problem + hint)
            warnings.warn(problem, DataWarning, stacklevel=2)
    return result
