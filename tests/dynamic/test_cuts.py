import numpy as np
import pytest

from twin.models.dynamic.baseline import cuts
from twin.models.dynamic.training_data import Segment


@pytest.mark.parametrize("files", range(1, 13))
@pytest.mark.parametrize("samples", [700, 5000, 16_000])
def test_any_few_recordings_give_enough_pieces_to_find_the_weather_in(files, samples):
    whole = Segment(np.zeros((samples, 1), np.float32), np.zeros((samples, 1), np.float32))
    lengths = [stop - start for _, start, stop in cuts([whole] * files)]
    assert len(lengths) >= 10 and min(lengths) >= 60 and sum(lengths) == files * samples
