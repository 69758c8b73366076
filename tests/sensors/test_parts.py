from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg

from simulators.faults import KINDS, Fault
from twin.detect.faults import shapes
from twin.detect.sensors import Runs, SensorCheck
from twin.models.dynamic.survivors import Survivors
from twin.signals import Recording
from twin.signals.chunks import latest


@pytest.fixture
def noise():
    return Recording(dict(zip("ab", np.random.default_rng(0).standard_normal((2, 8000)), strict=True)), 1000)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_keeps_to_its_time_and_does_not_depend_on_the_frames(noise, kind):
    fault, rms = Fault(kind, ("a", "b")[: 1 + (kind == "swapped")], 2, 6), {"a": 1, "b": 1}
    whole = fault.apply(noise, rms).channels["a"]
    pieces = [frame.channels["a"] for frame in fault.stream(noise.frames(333), 1000, rms)]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    changed = np.flatnonzero(whole != noise.channels["a"])
    assert 2000 <= changed[0] < 3000 and 5000 <= changed[-1] < 6000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bent:a", "no fault"),
        ("gain", "name the"),
        ("swapped:a", "two"),
        ("gain:a:x", "number"),
        ("hum:c", "'c'"),
    ],
)
def test_a_mistyped_fault_is_explained(noise, text, cause):
    with pytest.raises(ValueError, match=cause):
        Fault.parse(text).apply(noise)


def test_clipping_is_told_from_coarse_steps(noise):
    series = noise.channels["a"]
    share, level = shapes.clipping(np.minimum(series, 1))
    assert (share, level) == (pytest.approx(0.159, abs=0.01), 1)
    dwell = np.sin(0.1 * np.arange(len(series))) + 0.01 * series
    assert shapes.clipping(np.round(series * 8) / 8)[0] == shapes.clipping(np.round(dwell * 64) / 64)[0] == 0


def test_the_mains_are_found_off_their_nominal_frequency(noise):
    hummed = Fault("hum", ("a",), hz=59.9).apply(noise)
    tones = shapes.mains_tones(hummed.matrix(["a", "b"]), 1000)
    assert 1000 * np.array(tones) == pytest.approx([59.9, 119.8, 179.7], abs=0.1)
    assert not shapes.mains_tones(noise.matrix(["a", "b"]), 1000)


def test_the_survivors_gain_is_that_of_a_filter_designed_for_them(rod_model):
    stepper, live = rod_model.twin.stepper, np.array([True, False, True, True])
    network = stepper.tracker.network
    transition, readout = network.transition, network.readout[:4, : network.states]

    def designed(readout):
        sensor = 0.04 * np.eye(len(readout))
        spread = linalg.solve_discrete_are(transition.T, readout.T, 1e-3 * np.eye(network.states), sensor)
        innovation = readout @ spread @ readout.T + sensor
        return transition @ spread @ readout.T @ np.linalg.inv(innovation), linalg.inv(
            linalg.sqrtm(innovation)
        )

    gain, whitening = designed(readout)
    tracker = replace(stepper.tracker, network=network.with_gain(gain), whitening=whitening)
    whole = replace(rod_model.twin, stepper=replace(stepper, tracker=tracker))
    found, (gain, whitening) = Survivors.of(whole, live).twin.stepper.tracker, designed(readout[live])
    np.testing.assert_allclose(found.network.gain, np.insert(gain, 1, 0, axis=1), atol=1e-5)
    np.testing.assert_allclose(found.whitening[np.ix_(live, live)], whitening, atol=1e-5)


@pytest.mark.parametrize("rows", [1, 7, 64])
def test_chunks_hold_just_the_latest_rows(rows):
    stream, chunks, stop = np.arange(400.0)[:, None], (), 0
    for length in np.random.default_rng(rows).integers(1, 20, 20):
        chunks, stop = latest(chunks, stream[stop : stop + length], rows), stop + length
        assert np.array_equal(np.concatenate(chunks), stream[:stop][-rows:])


def test_screening_blanks_impossible_values_and_stuck_outputs_but_not_a_constant_input():
    check, table = SensorCheck(1, np.array([3, 3]), np.zeros(2), np.ones(2), np.ones(2)), np.ones((5, 3))
    table[4] = 1e9, 2, 1e9
    runs, first, early = check.screen(Runs.start(2), table[:2])
    _, second, late = check.screen(runs, table[2:])
    assert np.vstack([early, late]).T.tolist() == [[0, 0, 1, 1, 1], [0, 0, 1, 1, 0]]
    assert np.isnan(np.vstack([first, second])).T.tolist() == [[0, 0, 0, 0, 1], [0, 0, 1, 1, 0], [0] * 5]
    assert np.isnan(check.plausible(table)).sum() == 1 and np.isfinite(table).all()


def test_a_channel_that_may_rest_for_ever_is_never_stuck():
    check = SensorCheck(1, np.array([np.iinfo(np.int64).max]), np.zeros(1), np.ones(1), np.ones(1))
    assert not check.screen(Runs.start(1), np.ones((50, 1)))[2].any()
