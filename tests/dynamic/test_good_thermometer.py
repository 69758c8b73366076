import numpy as np
from scipy import signal

import twin

RATE_HZ, FREQUENCIES_HZ = 100.0, np.array([2.9, 7.7, 14.2])


def deck(seed, temperature_c, samples=25_000):
    """Under bursts of load, with frequencies that the temperature explains in full."""
    rng = np.random.default_rng(seed)
    load = np.repeat(0.25 + 2 * (rng.random(samples // 250) < 0.15), 250)
    angles_rad = 2 * np.pi * FREQUENCIES_HZ / RATE_HZ * (1 - 0.0015 * temperature_c)
    modes = [
        signal.lfilter([angle**0.5], [1, -np.exp((-0.012 + 1j) * angle)], load * rng.standard_normal(samples))
        for angle in angles_rad
    ]
    motion = np.imag(modes).T @ [[0.6, 1, 0.7], [1, 0.1, -0.9], [0.8, -0.9, 0.6]]
    channels = dict(zip("abc", (motion + 0.1 * rng.standard_normal(motion.shape)).T, strict=True))
    return twin.Recording(channels | {"air": np.full(samples, temperature_c)}, RATE_HZ)


def test_what_is_tracked_beside_a_good_thermometer_stays_the_weather_and_not_one_mode():
    model = twin.fit([deck(*each) for each in enumerate(np.linspace(-15, 15, 10))], conditions=["air"])
    tracker, trends = model.twin.stepper.tracker, model.diagnoser.trends
    overall = np.eye(len(tracker.variation.slopes))[0]
    moved = trends.values(tracker.variation.network_at(tracker.network, overall))
    np.testing.assert_allclose(moved[:, 0] / trends.values(tracker.network)[:, 0] - 1, 0.0225, rtol=0.1)
