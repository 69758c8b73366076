import numpy as np
import pytest

from twin.models.dynamic.training_data import Segment
from twin.models.dynamic.weather.alignment import unexplained_by_load


@pytest.mark.parametrize(("load_swing", "left"), [(0.0, 1.0), (0.5, 0.0)])
def test_shifts_are_put_down_to_the_load_only_if_it_varies(load_swing, left):
    rng, shifts = np.random.default_rng(0), np.linspace(-1, 1, 20)
    noises = rng.standard_normal((len(shifts), 2, 8000, 1))
    segments = [
        Segment((1 + load_swing * shift) * load, (1 + 0.5 * shift) * motion)
        for shift, (load, motion) in zip(shifts, noises, strict=True)
    ]
    np.testing.assert_allclose(unexplained_by_load(shifts, segments), left * shifts, atol=0.1)
