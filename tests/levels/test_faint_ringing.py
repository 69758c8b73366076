import numpy as np
import pytest
from scipy import signal

from twin.models.levels.ringing import is_slow

RATE_HZ, SAMPLES = 10.0, 18_000


@pytest.mark.parametrize("frequency_hz", [0.15, 0.4, 2.0])
def test_a_sway_under_noise_and_gravity_is_vibration(frequency_hz):
    rng = np.random.default_rng(0)
    pole = np.exp((-0.02 + 1j) * 2 * np.pi * frequency_hz / RATE_HZ)
    sway = signal.lfilter([1], [1, -pole], rng.standard_normal(SAMPLES)).imag
    noise = 9.81 + rng.standard_normal((SAMPLES, 2))
    assert is_slow([noise], RATE_HZ)
    assert not is_slow([noise + 0.5 * sway[:, None] / sway.std()], RATE_HZ)
