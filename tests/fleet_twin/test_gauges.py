from dataclasses import replace

import numpy as np
import pytest

import twin
from simulators import uav
from twin.fleet import calibrate, given_gauges

AIRFRAME = uav.Airframe.draw(1)


def changed(recording, **channels):
    return replace(recording, channels={**recording.channels, **channels})


def alarms(model, recording):
    return [(each.raised.kind, each.raised.index / 20) for each in twin.replay(model, recording).alarms]


def test_gauges_narrow_the_field_and_keep_its_coverage(uav_fleet):
    x, y, _ = uav.data_set(60, seed=5)
    rows = uav_fleet.twin.airframe.gauge_rows
    readings = np.array([rows(row[-1]) @ field.ravel() for row, field in zip(x, y, strict=True)])
    errors = []
    for given in (np.nan * readings, readings):
        fields = np.array(list(given_gauges(uav_fleet, x, given, 100)))[..., 2]
        low, high = np.quantile(fields, [0.025, 0.975], axis=1, method="weibull")
        assert np.mean((low <= y[..., 2]) & (y[..., 2] <= high)) > 0.88
        errors.append(np.linalg.norm(fields.mean(axis=1) - y[..., 2]))
    assert errors[0] > 2.5 * errors[1]


def test_readings_of_the_wrong_shape_are_refused(uav_fleet):
    with pytest.raises(twin.InputError, match=r"\(2, 4\).*strain_left"):
        given_gauges(uav_fleet, uav.conditions(2, 0), np.zeros((2, 3)), 5)


def test_healthy_flights_with_moving_flaps_raise_nothing(uav_model):
    outcome = twin.replay(
        uav_model, [uav.Flight(AIRFRAME, seed, flap_changes=4).record() for seed in range(6)]
    )
    assert (outcome.verdict, outcome.alarms) == ("healthy", [])


def test_the_intervals_cover_the_gauges(uav_model):
    recording = uav.Flight(AIRFRAME, 7).record()
    columns = twin.predict(uav_model, recording)
    for name in uav_model.outputs:
        flying, reading = np.isfinite(columns[name]), recording.channels[name]
        inside = (columns[f"{name}_low"] <= reading) & (reading <= columns[f"{name}_high"])
        assert 0.93 < inside[flying].mean() < 0.97


@pytest.mark.parametrize(("softening", "within_s"), [(0.1, 200), (0.3, 15), (0.8, 40)])
def test_a_softer_tube_is_damage_however_gross(uav_model, softening, within_s):
    (kind, time_s), *_ = alarms(uav_model, uav.Flight(AIRFRAME, 8, 400, softening, onset_s=100).record())
    assert kind == "damage"
    assert 100 < time_s < 100 + within_s


def test_an_offset_that_no_flap_explains_is_damage(uav_model):
    recording = uav.Flight(AIRFRAME, 9, 200).record()
    yielded = recording.channels["strain_left"] + 2000 * (np.arange(len(recording)) > 2000)
    assert [kind for kind, _ in alarms(uav_model, changed(recording, strain_left=yielded))] == ["damage"]


def test_a_dead_gauge_is_a_sensor_fault_and_fatigue_goes_on(uav_model):
    recording = uav.Flight(AIRFRAME, 9, 200, flap_changes=0).record()
    dead = np.where(np.arange(len(recording)) > 2000, np.nan, recording.channels["strain_left"])
    whole, broken = (
        twin.replay(uav_model, each) for each in (recording, changed(recording, strain_left=dead))
    )
    assert [(each.raised.kind, each.raised.channels) for each in broken.alarms] == [
        ("sensor-fault", ("strain_left",))
    ]
    assert np.median(broken.wear[0].damage) == pytest.approx(np.median(whole.wear[0].damage), rel=0.15)


def test_a_fleets_model_needs_no_gauges_and_gives_no_verdict(uav_fleet):
    outcome = twin.replay(uav_fleet, uav.Flight(AIRFRAME, 9, 100).record().select(uav_fleet.inputs, {}))
    assert (outcome.verdict, outcome.alarms, len(outcome.wear)) == ("no-verdict", [], 1)


def test_flying_beyond_the_envelope_is_told(uav_fleet):
    recording = uav.Flight(AIRFRAME, 9, 100).record()
    outcome = twin.replay(uav_fleet, changed(recording, airspeed=2 * recording.channels["airspeed"]))
    assert [(each.raised.kind, each.raised.channels) for each in outcome.alarms] == [
        ("outside-calibration", ("airspeed",))
    ]
    assert outcome.wear[0].outside_share > 0.9
    assert "airspeed is outside the trained range" in outcome.notes[0]


@pytest.mark.parametrize(
    ("factor", "message"), [(-1, "strain_left .* sign"), (1e-6, "um/m"), (np.nan, "needs strain_left")]
)
def test_a_gauge_that_cannot_be_right_is_refused(uav_fleet, factor, message):
    recording = uav.Flight(AIRFRAME, 9, 200).record()
    with pytest.raises(twin.InputError, match=message):
        calibrate(uav_fleet, [changed(recording, strain_left=factor * recording.channels["strain_left"])])


def test_too_little_flight_is_refused(uav_fleet):
    with pytest.raises(twin.InputError, match="too little data"):
        calibrate(uav_fleet, [uav.Flight(AIRFRAME, 9, 20).record()])
