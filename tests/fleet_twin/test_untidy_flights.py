from dataclasses import replace

import numpy as np
import pytest

import twin
from simulators import uav
from twin.fleet import calibrate
from twin.signals.resampling import resampled

AIRFRAME = uav.Airframe.draw(1)


@pytest.fixture(scope="module")
def flight():
    return uav.Flight(AIRFRAME, 9, 200).record()


def changed(recording, names, change):
    return replace(
        recording,
        channels={
            name: change(values.copy()) if name in names else values
            for name, values in recording.channels.items()
        },
    )


def damage(outcome):
    return np.median(outcome.wear[0].damage)


@pytest.mark.parametrize(
    ("model", "name", "value", "rate_hz"),
    [
        ("uav_model", "strain_left", -9999, 20),
        ("uav_model", "strain_left", -9999, 50),
        ("uav_fleet", "airspeed", 655, 20),
    ],
)
def test_a_spike_adds_no_fatigue_and_is_told(request, flight, model, name, value, rate_hz):
    model, clean = request.getfixturevalue(model), resampled(flight, rate_hz)
    outcome = twin.replay(
        model, changed(clean, [name], lambda v: np.where(np.arange(len(v)) == 2000, value, v))
    )
    assert damage(outcome) == pytest.approx(damage(twin.replay(model, clean)), rel=0.02)
    assert outcome.notes == [f"Spikes of one sample are left out: 1 in {name}."]


def test_a_live_spike_adds_no_fatigue_even_at_the_start_of_a_frame(uav_model, flight):
    spiked = changed(flight, ["strain_left"], lambda v: v + 5000 * (np.arange(len(v)) == 2048))
    monitor = twin.Monitor(uav_model)
    wear = [each for frame in spiked.frames(1024) for each in monitor.feed(frame).wear]
    assert np.median(wear[-1].damage) == pytest.approx(damage(twin.replay(uav_model, flight)), rel=0.02)


def test_gauges_in_another_unit_are_converted(uav_model, flight):
    gauges = uav_model.outputs
    other = replace(changed(flight, gauges, lambda v: v / 1000), units=dict.fromkeys(gauges, "mm/m"))
    assert twin.replay(uav_model, other).score == pytest.approx(
        twin.replay(uav_model, flight).score, rel=1e-3
    )


def test_unstated_degrees_are_refused(uav_fleet, flight):
    with pytest.raises(twin.InputError, match=r"\[deg"):
        twin.replay(uav_fleet, changed(flight, uav_fleet.inputs[1:], np.degrees))


def test_a_state_far_outside_the_envelope_is_not_damage(uav_fleet, uav_model, flight):
    in_km_h = changed(flight, ["airspeed"], lambda v: 3.6 * v)
    assert [each.raised.kind for each in twin.replay(uav_model, in_km_h).alarms] == ["outside-calibration"]
    with (
        pytest.raises(twin.InputError, match="airspeed; check that it is in m/s"),
        pytest.warns(twin.DataWarning),
    ):
        calibrate(uav_fleet, [in_km_h])


def test_another_rate_is_not_damage(uav_model, flight):
    assert twin.replay(uav_model, resampled(flight, 50)).verdict == "healthy"


@pytest.mark.parametrize(
    "slow", [lambda v: np.repeat(v[::4], 4), lambda v: np.where(np.arange(len(v)) % 4, np.nan, v)]
)
def test_a_slow_channel_among_fast_ones_is_told(uav_fleet, uav_model, flight, slow):
    outcome = twin.replay(uav_fleet, recording := changed(flight, ["alpha"], slow))
    (note,) = outcome.notes
    assert "logged at 5 Hz" in note
    assert outcome.alarms == []
    with pytest.raises(twin.InputError, match="alpha is logged at 5 Hz, and was at 20 Hz"):
        twin.replay(uav_model, recording)


def test_the_gauges_zeros_do_not_matter(uav_fleet, flight):
    soft = uav.Flight(AIRFRAME, 8, 100, 0.1).record()
    results = []
    for zero in (0, 400):
        healthy, later = (
            changed(each, uav_fleet.outputs, lambda v, zero=zero: v + zero) for each in (flight, soft)
        )
        model = calibrate(uav_fleet, [healthy])
        assert model.twin.own.zero_microstrain == pytest.approx(zero, abs=30)
        results.append((damage(outcome := twin.replay(model, later)), outcome.score))
    assert results[1] == pytest.approx(results[0], rel=0.15)


def test_still_air_cannot_calibrate(uav_fleet, monkeypatch):
    monkeypatch.setattr("simulators.uav.mission.GUST_M_PER_S", 0.01)
    with pytest.raises(twin.InputError, match="rougher air"):
        calibrate(uav_fleet, [uav.Flight(AIRFRAME, 9, 300).record()])


def test_a_stuck_vane_is_told_without_a_baseline(uav_fleet, flight):
    stuck = changed(flight, ["alpha"], lambda v: np.where(np.arange(len(v)) < 2000, v, 0))
    (note,) = twin.replay(uav_fleet, stuck).notes
    assert "alpha stays at one value for 50" in note
