import numpy as np
import pytest
from scipy import signal

import twin

RATE_HZ = 100.0


def deck(seed, temperature_c, samples=12_000, drop=0.0):
    rng = np.random.default_rng(seed)
    angles_rad = 2 * np.pi * np.array([7.7, 14.2]) / RATE_HZ * (1 - 0.0015 * temperature_c) * (1 - drop)
    poles = np.exp((-0.012 + 1j) * angles_rad)
    modes = np.imag([signal.lfilter([1], [1, -pole], rng.standard_normal(samples)) for pole in poles])
    motion = modes.T @ [[1, 0.6], [0.6, -0.9]] + 0.3 * rng.standard_normal((samples, 2))
    return {"a": motion[:, 0], "b": motion[:, 1], "air": np.full(samples, temperature_c)}


def test_a_size_includes_what_the_twin_followed_as_weather():
    year = [twin.Recording(deck(*each), RATE_HZ) for each in enumerate(np.linspace(-15, 15, 10))]
    monitor = twin.Monitor(twin.fit(year, conditions=["air"]))
    report = monitor.feed(twin.Frame(0, deck(99, 0.0, 61_000, drop=0.03)))
    change = report.diagnoses[-1].shifts[0]
    assert change.quantity == "frequency" and change.size.value == pytest.approx(-3, abs=0.4)
