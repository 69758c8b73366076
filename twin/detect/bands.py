"""A block's spectrum in overlapping bands of half an octave: fine enough for a load, not for a mode."""

from functools import cache

import numpy as np

from twin.detect.fourier import frame_powers
from twin.signals import Floats, Singles


@cache
def band_weights(block_samples: int) -> Floats:
    """(bands, bins): triangles that add up to 1 at each bin."""
    top = block_samples // 2
    centres = np.unique(np.geomspace(1, top, 2 * top.bit_length() - 1).round())
    return np.array([np.interp(np.arange(top + 1), centres, one) for one in np.eye(len(centres))])


@cache
def _window(block_samples: int) -> Singles:
    hann = np.sin(np.pi * (np.arange(block_samples) + 0.5) / block_samples) ** 2
    return np.asarray(hann * np.sqrt(2 / block_samples / (hann @ hann)), np.float32)


def spectra(blocks: Floats, *, centred: bool = False) -> Floats:
    """From (blocks, samples, channels), (blocks, channels, bins): powers that add up to the mean square."""
    return frame_powers(blocks, _window(blocks.shape[1]), centred=centred).squeeze(3)
