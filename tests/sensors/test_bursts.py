import numpy as np
import pytest
from scipy import signal

import twin
from twin.models.sensing.crew import Crew
from twin.models.sensing.rewiring import rewired_at
from twin.models.sensing.window import Window

RATE_HZ, BURST, ONSET = 100.0, 1500, 1900


def sway(seed, load):
    rng = np.random.default_rng(seed)
    poles = np.exp((-0.015 + 1j) * 2 * np.pi * np.array([3.0, 8.0]) / RATE_HZ)
    modes = [signal.lfilter([1], [1, -pole], load * rng.standard_normal(len(load))).imag for pole in poles]
    motion = np.column_stack(modes) @ [[0.6, 1.0, 0.7], [1.0, 0.1, -0.9]]
    return motion + 0.2 * rng.standard_normal(motion.shape)


@pytest.fixture(scope="module")
def bench():
    channels = dict(zip("abc", sway(0, np.ones(12_000)).T, strict=True))
    model = twin.fit(twin.Recording(channels, RATE_HZ))
    return Crew(model.twin, RATE_HZ).bench(np.ones(3, bool), None)


@pytest.mark.parametrize(
    ("order", "gain"), [([0, 1, 2], 1), ([2, 1, 0], 1), ([0, 1, 2], -1), ([0, 1, 2], 3), ([0, 1, 2], 0.2)]
)
def test_a_fault_is_dated_by_itself_and_not_by_the_burst_before_it(bench, order, gain):
    values = sway(1, np.where(np.arange(3000) < BURST, 0.5, 5))
    healthy = values.copy()
    values[ONSET:] = values[ONSET:, order] * [gain, 1, 1]
    onset = rewired_at(Window(bench, (values - bench.scaling.offset) / bench.scaling.scale))
    assert onset is None if (values == healthy).all() else abs(onset - ONSET) <= 8
