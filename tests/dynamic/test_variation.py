"""Structures whose frequencies move with the weather."""

import numpy as np
import pytest
from scipy import signal

import twin
from twin.fitting import fit
from twin.models.dynamic.held import OUTAGE_SAMPLES, Held
from twin.models.dynamic.training_data import Segment
from twin.models.dynamic.weather.alignment import frequency_shifts, slowed
from twin.signals import Frame, Recording

RATE_HZ, FREQUENCIES_HZ = 100.0, np.array([6.0, 14.0, 27.0])
SHAPES = np.array([[1.0, 0.8, 0.6], [0.7, -0.9, 0.9]])


def record(celsius, seed, seconds=60, factors=1.0, driven=False):
    """Three modes, whose frequencies fall by 0.1 % a kelvin."""
    random, count = np.random.default_rng(seed), round(seconds * RATE_HZ)
    loads = random.standard_normal((3, count + 500))
    poles = np.exp((-0.015 + 1j) * 2 * np.pi * FREQUENCIES_HZ * (1.01 - 0.001 * celsius) * factors / RATE_HZ)
    modes = [
        signal.lfilter([0, 0.1], np.poly([pole, pole.conj()]).real, loads[0 if driven else mode])[500:]
        for mode, pole in enumerate(poles)
    ]
    a, b = SHAPES @ modes + (0.3 if driven else 0.05) * random.standard_normal((2, count))
    channels = {"a": a, "b": b, "heat": np.full(count, float(celsius))}
    return Recording(channels | ({"force": loads[0, 500:]} if driven else {}), RATE_HZ)


def kinds(model, *recordings):
    return {alarm.raised.kind for alarm in twin.replay(model, list(recordings)).alarms}


@pytest.fixture(scope="module")
def ambient():
    year = [record(celsius, seed) for seed, celsius in enumerate(np.linspace(-10, 30, 20))]
    return fit(year, outputs=["a", "b"], conditions=["heat"])


@pytest.fixture(scope="module")
def driven():
    """It has no thermometer."""
    days = [record(celsius, seed, 30, driven=True) for seed, celsius in enumerate(np.linspace(0, 20, 12))]
    return fit(days, inputs=["force"], outputs=["a", "b"])


def segment_of(recording):
    measured = recording.matrix(["a", "b"]).astype(np.float32)
    return Segment(measured[:, :0], measured)


def test_spectra_give_each_segments_shift_and_slowing_takes_it_out():
    celsius = np.random.default_rng(0).uniform(-10, 30, 24)
    segments = [segment_of(record(each, seed)) for seed, each in enumerate(celsius)]
    shifts = frequency_shifts(segments)
    assert np.std(shifts + 0.001 * celsius) < 0.35 * np.std(0.001 * celsius)
    truly_slowed = [slowed(each, 0.01 - 0.001 * heat) for each, heat in zip(segments, celsius, strict=True)]
    assert not frequency_shifts(truly_slowed).any()


def test_a_steady_baseline_gets_no_variation():
    model = fit([record(10, seed) for seed in range(12)], outputs=["a", "b"])
    assert model.twin.stepper.tracker.variation is None


def test_another_year_is_healthy_and_its_frequencies_are_tracked(ambient):
    assert not kinds(ambient, *(record(celsius, 100 + celsius, 120) for celsius in (-9, 28, 3, 17)))
    tables = (record(celsius, 7, 120).matrix(ambient.channels) for celsius in (-5, 25))
    cold, warm = (ambient.twin.advance(ambient.twin.start(), each)[1].surroundings for each in tables)
    assert cold.names == ("heat", "overall frequency")
    assert np.mean(cold.values[:, 1] - warm.values[:, 1]) == pytest.approx(3.0, abs=0.3)


@pytest.mark.parametrize("factors", [np.array([1, 0.98, 1]), 0.97], ids=["one mode", "all modes"])
def test_what_the_temperature_does_not_explain_is_damage(ambient, factors):
    assert "damage" in kinds(ambient, record(-5, 200, 300, factors))


@pytest.mark.parametrize("celsius", [-30, 120])
def test_a_temperature_never_seen_is_named_and_not_judged(ambient, celsius):
    outcome = twin.replay(ambient, record(celsius, 201, 120))
    (alarm,) = outcome.alarms
    assert (alarm.raised.kind, alarm.raised.channels[0]) == ("outside-calibration", "heat")
    assert outcome.verdict == "no-verdict"


def test_without_a_thermometer_the_weather_is_followed_but_a_gross_change_is_not(driven):
    assert not kinds(driven, *(record(celsius, 300 + celsius, driven=True) for celsius in (1, 19, 8)))
    assert kinds(driven, record(-12, 301, driven=True)) == {"outside-calibration"}
    assert "damage" in kinds(driven, record(10, 302, factors=0.9, driven=True))
    assert "damage" in kinds(driven, record(18, 303, factors=np.array([1, 0.995, 1]), driven=True))


@pytest.mark.parametrize("name", ["ambient", "driven"])
def test_chunks_and_checkpoints_change_nothing(name, request):
    model = request.getfixturevalue(name)
    table = np.vstack([record(celsius, 400, 30, driven=True).matrix(model.channels) for celsius in (2, 15)])
    table[1500:1600] = np.nan
    whole, monitor, scores = twin.Monitor(model).feed(table), twin.Monitor(model), []
    for first in range(0, len(table), 777):
        monitor = twin.Monitor(model, monitor.checkpoint())
        scores.append(monitor.feed(Frame.of(table[first : first + 777], model.channels, first)).score)
    assert whole.judged.sum() > 5
    np.testing.assert_allclose(np.concatenate(scores), whole.score, rtol=1e-4)


def test_a_free_run_follows_the_measured_temperature():
    days = [record(celsius, seed, 20, driven=True) for seed, celsius in enumerate(np.linspace(0, 20, 8))]
    model, cold = fit(days, inputs=["force"], conditions=["heat"]), record(0, 500, driven=True)
    error = twin.predict(model, cold, free_run=True)["a"] - cold.channels["a"]
    assert error.std() < 0.3 * cold.channels["a"].std()


def test_a_condition_stands_until_it_is_stale_or_the_stream_has_been_away():
    table, seen = np.full((40_000, 1), np.nan), np.ones(40_000, bool)
    table[10] = 5
    values = Held.start(1, 30_000).advance(table, seen)[1][:, 0]
    assert np.flatnonzero(values == 5)[[0, -1]].tolist() == [10, 30_010]
    seen[100 : 100 + OUTAGE_SAMPLES] = False
    assert np.isnan(Held.start(1, 1e6).advance(table, seen)[1][-1, 0])
