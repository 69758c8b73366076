import shutil

import numpy as np
import pytest
from scipy import signal

from tests.service.rig import Mosquitto
from tests.support import require

RATE_HZ = 128


def vibration(seconds, seed, frequency_hz=20.0):
    """One lightly damped mode under white noise, rounded as a logger would."""
    rng = np.random.default_rng(seed)
    poles = [1, -2 * 0.95 * np.cos(2 * np.pi * frequency_hz / RATE_HZ), 0.95**2]
    motion = signal.lfilter([1], poles, rng.normal(size=round(seconds * RATE_HZ)))
    return np.round(motion + 0.1 * rng.normal(size=len(motion)), 4)


@pytest.fixture(scope="session")
def model_path(tmp_path_factory):
    from twin.fitting import fit
    from twin.signals import Recording

    path = tmp_path_factory.mktemp("beam") / "beam.twin"
    fit([Recording({"accel": vibration(60, 0)}, RATE_HZ, {"accel": "m/s^2"})]).save(path)
    return path


@pytest.fixture(scope="session")
def warm_model_path(tmp_path_factory):
    from twin.fitting import fit
    from twin.signals import Recording

    path = tmp_path_factory.mktemp("beam") / "warm.twin"
    channels = {"accel": vibration(60, 0), "temperature": np.linspace(10, 20, 60 * RATE_HZ)}
    fit([Recording(channels, RATE_HZ)], conditions=["temperature"]).save(path)
    return path


@pytest.fixture
def broker(tmp_path_factory):
    require(shutil.which("mosquitto"), "mosquitto is not on PATH")
    with Mosquitto(tmp_path_factory.mktemp("broker")) as running:
        yield running
