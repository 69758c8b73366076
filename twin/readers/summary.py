"""What was read, in a few numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from twin.readers import read_as_logged
from twin.readers.flight import log_format, read_log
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


@dataclass
class _Tally:
    unit: str | None
    rate_hz: float | None
    samples: int = 0
    valid: int = 0
    first: float | None = None
    mean: float = 0.0
    rms: float = 0.0

    def add(self, values: Floats, samples: int) -> None:
        self.samples += samples
        valid = values[np.isfinite(values)]
        if not len(valid):
            return
        self.first = float(valid[0]) if self.first is None else self.first
        self.valid += len(valid)
        share = len(valid) / self.valid
        scale = 2.0 ** (
            int(np.frexp(max(valid.max(), -valid.min()))[1]) - 1
        )  # so that squares cannot overflow
        valid /= scale
        self.mean = self.mean * (1 - share) + float(valid.mean()) * scale * share
        rms = math.sqrt(np.square(valid, out=valid).mean() * share) * scale
        self.rms = math.hypot(self.rms * math.sqrt(1 - share), rms)

    def summary(self) -> ChannelSummary:
        mean, rms = (self.mean, self.rms) if self.valid else (None, None)
        missing = self.samples - self.valid
        return {"unit": self.unit, "first": self.first, "mean": mean, "rms": rms, "missing": missing}


def summarise(recordings: Iterable[Recording]) -> Summary:
    """Of pieces, added up by the channels' names. Counts leave out the samples lost in gaps."""
    tallies: dict[str, _Tally] = {}
    for recording in recordings:
        samples = len(recording if recording.rows is None else recording.rows)
        for name, values in recording.channels.items():
            tallies.setdefault(name, _Tally(recording.units.get(name), recording.rate_hz)).add(
                values, samples
            )
    longest = max(tallies.values(), key=lambda tally: tally.samples, default=_Tally(None, None))
    channels = {name: tally.summary() for name, tally in tallies.items()}
    if len({(tally.rate_hz, tally.samples) for tally in tallies.values()}) > 1:
        for name, tally in tallies.items():
            channels[name]["rate"], channels[name]["samples"] = tally.rate_hz, tally.samples
    return {"rate": longest.rate_hz, "samples": longest.samples, "channels": channels}


def summarise_file(path: Path, rate_hz: float | None = None) -> Summary:
    if log_format(path):
        return summarise_log(read_log(path))
    summary = summarise(read_as_logged(path, rate_hz))
    summary["rate"] = summary["rate"] or rate_hz
    return summary


def summarise_log(log: FlightLog) -> Summary:
    """Each channel as it was logged, at its own rate. The totals are those of the longest."""
    channels = {}
    for name, series in log.channels.items():
        tally = _Tally(UNITS[name] or None, None)
        tally.add(series.values.astype(float), len(series))
        channel = channels[name] = tally.summary()
        channel["rate"], channel["samples"] = rate_of(series), len(series)
        if (ticks := series.ticks()) is not None:
            channel["missing"] = int(ticks[-1]) + 1 - len(series)
    longest = max(log.channels.values(), key=len)
    return {"rate": rate_of(longest), "samples": len(longest), "channels": channels, "notes": list(log.notes)}
