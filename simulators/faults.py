"""Faults of sensors and their cables, applied to any recording or stream."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from twin.signals import Floats, Frame, Recording

USUAL_SIZES = {
    "stuck": 0.0,
    "clipped": 1.0,
    "flipped": 0.0,
    "gain": 1.5,
    "drift": 0.05,
    "spikes": 8.0,
    "hum": 0.5,
    "swapped": 0.0,
}
KINDS = tuple(USUAL_SIZES)
HUM_HARMONICS = {1: 1.0, 2: 0.15, 3: 0.3}
"""Amplitudes, over the fundamental's."""


@dataclass(frozen=True)
class Fault:
    """`size` is the factor of a gain. Otherwise it is in units of the healthy channel's rms: the value that
    it sticks at, the level that it is clipped at, its drift in a second, a spike's height, or the hum's rms.
    """

    kind: str
    channels: tuple[str, ...]
    start_s: float = 0.0
    """From the stream's sample 0."""
    stop_s: float = math.inf
    size: float | None = None
    hz: float = 50.0
    """Of the mains."""
    seed: int = 0
    every_s: float = 1.0
    """There is one spike, at a random moment, in each such stretch."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"there is no fault {self.kind!r}; choose from {', '.join(KINDS)}")
        if self.kind == "swapped" and not len(set(self.channels)) == len(self.channels) == 2:
            raise ValueError("a swap needs two channels, as in swapped:v16,v22")
        if not self.channels or not all(self.channels):
            raise ValueError(f"name the faulty channel, as in {self.kind}:v16")
        if not math.isfinite(self.size or 0):
            raise ValueError(f"a fault's size must be a finite number, not {self.size}")

    @classmethod
    def parse(cls, text: str, start_s: float = 0.0, stop_s: float = math.inf, seed: int = 0) -> "Fault":
        """From KIND:CHANNEL[,CHANNEL][:SIZE]."""
        kind, _, rest = text.partition(":")
        names, _, size = rest.partition(":")
        try:
            number = float(size) if size else None
        except ValueError:
            raise ValueError(f"a fault's size must be a number, not {size!r}") from None
        channels = tuple(name.strip() for name in names.split(","))
        return cls(kind.strip().lower(), channels, start_s, stop_s, number, seed=seed)

    def apply(self, recording: Recording, rms: Mapping[str, float] | None = None) -> Recording:
        """`rms` is the recording's own, unless it is given."""
        if recording.rate_hz is None:
            raise ValueError("the recording needs a sample rate")
        rms = rms or {name: float(np.nanstd(values)) for name, values in recording.channels.items()}
        (frame,) = self.stream([Frame(0, recording.channels)], recording.rate_hz, rms)
        return replace(recording, channels=frame.channels)

    def stream(self, frames: Iterable[Frame], rate_hz: float, rms: Mapping[str, float]) -> Iterator[Frame]:
        """The samples do not depend on how they are cut into frames."""
        for frame in frames:
            if unknown := [name for name in self.channels if name not in frame.channels]:
                raise ValueError(
                    f"there is no channel {unknown[0]!r}; choose from {', '.join(frame.channels)}"
                )
            time_s = (frame.index + np.arange(len(frame))) / rate_hz
            active, channels = (self.start_s <= time_s) & (time_s < self.stop_s), dict(frame.channels)
            for name, other in zip(self.channels, self.channels[::-1], strict=True):
                if active.any():
                    values = frame.channels[other if self.kind == "swapped" else name]
                    faulty = self._spoiled(values, time_s, rate_hz, rms[name])
                    channels[name] = np.where(active, faulty, frame.channels[name])
            yield replace(frame, channels=channels)

    def _spoiled(self, values: Floats, time_s: Floats, rate_hz: float, rms: float) -> Floats:
        size = USUAL_SIZES[self.kind] if self.size is None else self.size
        match self.kind:
            case "stuck":
                return np.full_like(values, size * rms)
            case "clipped":
                return np.clip(values, -size * rms, size * rms)
            case "flipped":
                return -values
            case "gain":
                return size * values
            case "drift":
                return values + size * rms * (time_s - self.start_s)
            case "spikes":
                return values + size * rms * self._spikes(time_s, rate_hz)
            case "hum":
                angle_rad = 2 * np.pi * (self.hz * time_s + np.random.default_rng(self.seed).random())
                hum = sum(share * np.sin(order * angle_rad) for order, share in HUM_HARMONICS.items())
                return values + size * rms * hum / math.sqrt(sum(a**2 for a in HUM_HARMONICS.values()) / 2)
        return values

    def _spikes(self, time_s: Floats, rate_hz: float) -> Floats:
        spikes = np.zeros(len(time_s))
        first, last = (int((time - self.start_s) // self.every_s) for time in time_s[[0, -1]])
        for stretch in range(max(0, first - 1), last + 2):
            random = np.random.default_rng([self.seed, stretch])
            moment_s = self.start_s + (stretch + random.random()) * self.every_s
            if 0 <= (place := round(moment_s * rate_hz) - round(time_s[0] * rate_hz)) < len(spikes):
                spikes[place] = random.choice([-1, 1])
        return spikes
