"""Made-up structures with known modes."""

import numpy as np
from scipy import signal

RATE_HZ = 512


def ambient(seed, seconds, frequencies_hz=(23.0, 71.0), channels=2):
    """Modes of 2 % damping under white noise, seen by noisy sensors."""
    random, settling = np.random.default_rng(seed), 2000
    modes = []
    for pole in np.exp((1j - 0.02) * 2 * np.pi * np.array(frequencies_hz) / RATE_HZ):
        load = (
            random.normal(size=round(seconds * RATE_HZ) + settling) * np.sqrt(1 - abs(pole) ** 2) * pole.imag
        )
        modes.append(signal.lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], load)[settling:])
    response = np.transpose(modes) @ np.cos(np.outer(range(len(modes)), range(channels)))
    return response + 0.05 * random.normal(size=response.shape)
