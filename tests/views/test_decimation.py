import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.views import made_up
from twin.findings import Spectrum
from twin.outputs.decimation import block_peaks, spectral_peaks
from twin.outputs.plots.timeline import Timeline


def test_peaks_are_the_extreme_values_and_errors_with_their_own_predictions():
    trace = made_up.report().trace
    trace.measured[3, ::2] = np.nan
    peaks = block_peaks(trace)
    error = trace.measured - trace.mean
    np.testing.assert_array_equal(peaks.measured[:, 0], np.nanmin(trace.measured, axis=1))
    np.testing.assert_array_equal(peaks.measured[:, 1], np.nanmax(trace.measured, axis=1))
    np.testing.assert_array_equal((peaks.measured - peaks.mean)[:, 2], np.nanmin(error, axis=1))
    np.testing.assert_array_equal((peaks.measured - peaks.mean)[:, 3], np.nanmax(error, axis=1))
    np.testing.assert_allclose(peaks.high - peaks.mean, 0.2)


def test_a_dead_sensor_keeps_the_peaks_of_its_prediction():
    trace = made_up.report().trace
    trace.measured[:, :, 1] = np.nan
    np.testing.assert_array_equal(block_peaks(trace).mean[:, 5, 1], trace.mean[:, :, 1].max(axis=1))


@pytest.mark.parametrize("bins", [1, 5, 32, 33, 129, 1000])
def test_the_smallest_p_value_survives_in_its_band(bins):
    frequencies_hz = np.arange(bins) * 2.0
    p_values = np.full((3, bins), 0.1)
    p_values[0] = np.nan
    p_values[1, bins // 3] = 1e-9
    centres_hz, evidence = spectral_peaks(Spectrum(0, frequencies_hz, p_values))
    assert len(evidence) == min(bins, 32)
    assert sorted(evidence) == pytest.approx([1] * (len(evidence) - 1) + [9])
    assert abs(centres_hz[evidence.argmax()] - frequencies_hz[bins // 3]) <= bins / len(evidence) + 1


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from([1, 1, 1, 2, 7, 10**6]), min_size=1, max_size=300),
    st.integers(1, 50),
    st.booleans(),
)
def test_each_row_of_a_timeline_is_the_maximum_of_its_span(steps, chunk, sliding):
    blocks = np.cumsum(steps)
    spans_s = np.column_stack([blocks, blocks + 1.0])
    values = np.random.default_rng(len(steps)).normal(size=(len(blocks), 2)).astype(np.float32)
    timeline = Timeline(16, 2, 3, sliding)
    for start in range(0, len(blocks), chunk):
        timeline.add(*(each[start : start + chunk] for each in (blocks, spans_s, values)))
    spans, peaks = timeline.rows()
    assert len(spans) <= 16
    assert spans[-1, 1] == blocks[-1] + 1
    assert sliding or spans[0, 0] == blocks[0]
    inside = (spans[:, :1] <= blocks) & (blocks < spans[:, 1:])
    np.testing.assert_array_equal(inside.sum(axis=0), blocks >= spans[0, 0])
    np.testing.assert_array_equal(peaks, [values[row].max(axis=0) for row in inside])
