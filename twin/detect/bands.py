"""A block's spectrum in overlapping bands of half an octave: fine enough for a load, not for a mode."""

from functools import cache

import numpy as np

from twin.scientific import fft
from twin.signals import Floats


@cache
def band_weights(block_samples: int) -> Floats:
    """(bins, bands): triangles that add up to 1 at each bin."""
    top = block_samples // 2
    centres = np.unique(np.geomspace(1, top, 2 * top.bit_length() - 1).round())
    return np.column_stack([np.interp(np.arange(top + 1), centres, one) for one in np.eye(len(centres))])


@cache
def _window(block_samples: int) -> Floats:
    hann = np.sin(np.pi * (np.arange(block_samples) + 0.5) / block_samples) ** 2
    return np.asarray(hann * np.sqrt(2 / block_samples / (hann @ hann)), np.float32)


def spectra(blocks: Floats, *, centred: bool = False) -> Floats:
    """From (blocks, samples, channels), (blocks, channels, bins): powers that add up to the mean square."""
    series = np.array(blocks.swapaxes(1, 2), np.float32, order="C")
    np.copyto(series, 0, where=np.isnan(series))
    if centred:
        series -= series.mean(axis=2, keepdims=True)
    lines = fft.rfft(series * _window(blocks.shape[1]))
    return np.asarray(lines.real**2 + lines.imag**2, float)
