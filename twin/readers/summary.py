"""What was read, in a few numbers."""

from typing import TypedDict

import numpy as np

from twin.signals import Floats, Recording


class ChannelSummary(TypedDict):
    unit: str | None
    first: float | None
    mean: float | None
    rms: float | None
    missing: int


class Summary(TypedDict):
    rate: float | None
    samples: int
    channels: dict[str, ChannelSummary]


def summarise(recording: Recording) -> Summary:
    """Counts are of the file's own rows, so without the samples lost in gaps."""
    samples = len(recording if recording.rows is None else recording.rows)
    channels = {
        name: _channel(values, recording.units.get(name), samples)
        for name, values in recording.channels.items()
    }
    return {"rate": recording.rate_hz, "samples": samples, "channels": channels}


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
