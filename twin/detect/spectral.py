"""The residual against the baseline's: its size in time, its power spectrum, and each cell of its STFT."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from twin.detect.fourier import frame_powers
from twin.detect.loops import singles
from twin.detect.two_sample import Reference
from twin.signals import Floats, Singles

DOMAINS = ("time", "PSD", "STFT")
FRAMES_PER_SPAN = 32
SHORTEST_FRAME = 16
MOST_CELLS = 2048


@cache
def _window(frame_samples: int) -> Singles:
    return singles(np.sin(np.pi * (np.arange(frame_samples) + 0.5) / frame_samples))


def domain_samples(spans: Floats, frame_samples: int) -> tuple[Floats, Floats, Floats]:
    """From (spans, samples, outputs): sizes, the PSD, and STFT powers, each as (spans, cells, values)."""
    # Frames do not overlap, so that their cells are nearly independent and none spans a gap.
    power = frame_powers(spans, _window(frame_samples))
    count, outputs, bins, frames = power.shape
    sizes = np.abs(singles(spans.swapaxes(1, 2)))
    return (
        sizes,
        power @ np.full(frames, 1 / frames, np.float32),
        power.reshape(count, outputs * bins, frames),
    )


@dataclass(frozen=True)
class Spectral:
    frame_samples: int
    mean_power: Floats
    """(outputs, bins)"""
    references: tuple[Reference, ...]

    @classmethod
    def fit(cls, spans: Floats, block_samples: int) -> "Spectral":
        """`spans` is healthy residual, as (spans, samples, outputs)."""
        frame_samples = min(block_samples, max(SHORTEST_FRAME, spans.shape[1] // FRAMES_PER_SPAN))
        while frame_samples > SHORTEST_FRAME and frame_samples // 2 * spans.shape[2] > MOST_CELLS:
            frame_samples //= 2
        sizes, density, cells = domain_samples(spans, frame_samples)
        mean_power = density.mean(axis=0) + np.float32(1e-30)
        references = (
            Reference.of(np.concatenate(values, axis=1), values.shape[2], most)
            for values, most in ((sizes, 4096), (density / mean_power, 1024), (cells, 256))
        )
        return cls(frame_samples, mean_power, tuple(references))

    def frequencies_hz(self, rate_hz: float) -> Floats:
        return np.arange(self.frame_samples // 2 + 1) * (rate_hz / self.frame_samples)

    def compare(self, spans: Floats) -> list[Floats]:
        """For each of DOMAINS, normal scores as (KS then CvM, spans, cells)."""
        sizes, density, cells = domain_samples(spans, self.frame_samples)
        samples = (sizes, density / self.mean_power, cells)
        return [reference.compare(values) for reference, values in zip(self.references, samples, strict=True)]
