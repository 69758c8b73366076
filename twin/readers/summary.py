"""What was read, in a few numbers."""

from typing import NotRequired, TypedDict

import numpy as np

from twin.readers.flight.log import UNITS, FlightLog, rate_of
from twin.signals import Floats, Recording


class ChannelSummary(TypedDict):
    unit: str | None
    first: float | None
    mean: float | None
    rms: float | None
    missing: int
    rate: NotRequired[float | None]
    samples: NotRequired[int]


class Summary(TypedDict):
    rate: float | None
    samples: int
    channels: dict[str, ChannelSummary]
    notes: NotRequired[list[str]]


def summarise(recording: Recording) -> Summary:
    """Counts are of the file's own rows, so without the samples lost in gaps."""
    samples = len(recording if recording.rows is None else recording.rows)
    channels = {
        name: _channel(values, recording.units.get(name), samples)
        for name, values in recording.channels.items()
    }
    return {"rate": recording.rate_hz, "samples": samples, "channels": channels}


def summarise_log(log: FlightLog) -> Summary:
    """Each channel as it was logged, at its own rate. The totals are those of the longest."""
    channels = {}
    for name, series in log.channels.items():
        channel = channels[name] = _channel(series.values.astype(float), UNITS[name] or None, len(series))
        channel["rate"], channel["samples"] = rate_of(series), len(series)
        if (ticks := series.ticks()) is not None:
            channel["missing"] = int(ticks[-1]) + 1 - len(series)
    longest = max(log.channels.values(), key=len)
    return {"rate": rate_of(longest), "samples": len(longest), "channels": channels, "notes": list(log.notes)}


def _channel(values: Floats, unit: str | None, samples: int) -> ChannelSummary:
    valid = values[np.isfinite(values)]
    if not len(valid):
        return {"unit": unit, "first": None, "mean": None, "rms": None, "missing": samples}
    first = float(valid[0])
    scale = 2.0 ** (int(np.frexp(max(valid.max(), -valid.min()))[1]) - 1)  # so that squares cannot overflow
    valid /= scale
    mean = float(valid.mean()) * scale
    rms = float(np.sqrt(np.square(valid, out=valid).mean())) * scale
    return {"unit": unit, "first": first, "mean": mean, "rms": rms, "missing": samples - len(valid)}
