import numpy as np
import pytest

from twin.errors import InputError
from twin.signals import Recording
from twin.signals.resampling import resampled


def tone(frequency_hz, rate_hz, seconds=20):
    return np.sin(2 * np.pi * frequency_hz * np.arange(round(seconds * rate_hz)) / rate_hz)


@pytest.mark.parametrize(("rate_hz", "new_hz"), [(400, 20), (250, 100), (25, 20), (333.3, 7)])
def test_going_down_keeps_slow_tones_in_place_and_removes_what_would_alias(rate_hz, new_hz):
    channels = {"slow": tone(0.3 * new_hz, rate_hz), "fast": tone(0.55 * new_hz, rate_hz)}
    result = resampled(Recording(channels, rate_hz), new_hz)
    assert len(result) == pytest.approx(20 * new_hz, abs=1)
    assert result.channels["slow"][12:100] == pytest.approx(tone(0.3 * new_hz, new_hz)[12:100], abs=0.005)
    assert np.abs(result.channels["fast"][12:-12]).max() < 0.003


def test_going_up_interpolates_and_remembers_the_rate_through_select():
    result = resampled(Recording({"a": np.arange(5.0)}, 4, notes=("A note.",)), 20).select(["A"], {})
    assert result.channels["A"] == pytest.approx(np.arange(21) / 5)
    assert (result.logged_rates_hz, result.notes) == ({"A": 4}, ("A note.",))


@pytest.mark.parametrize("new_hz", [10, 200])
def test_a_hole_stays_a_hole_and_grows_no_wider(new_hz):
    values = np.ones(500)
    values[100:200] = np.nan
    result = resampled(Recording({"a": values, "dead": values * np.nan}, 50), new_hz)
    times_s = np.arange(len(result)) / new_hz
    assert np.array_equal(np.isnan(result.channels["a"]), (times_s > 1.981) & (times_s < 3.999))
    assert np.nanmax(np.abs(result.channels["a"] - 1)) < 1e-9
    assert np.isnan(result.channels["dead"]).all()


def test_an_absurd_rate_is_refused_before_it_fills_the_memory():
    with pytest.raises(InputError, match="the limit is"):
        resampled(Recording({"a": np.ones(100)}, 1), 1e9)
