"""What a damage alarm says, against the simulator's truth."""

import json
from dataclasses import replace

import numpy as np
import pytest

import twin
from simulators.rod import Rod, RodRun
from twin import Monitor
from twin.findings import Report

ONSET_S = 4.0


def replayed(model, seconds, **change):
    recording = RodRun(seed=11, onset_s=ONSET_S, **change).record(seconds)
    outcome = twin.replay(model, recording)
    (alarm,) = json.loads(json.dumps(outcome.line(), allow_nan=False))["alarms"]
    return outcome, alarm


@pytest.mark.parametrize(
    ("change", "place", "quantity", "unit", "truth"),
    [
        ({"softening": 0.01}, "joint", "stiffness", "%", -1),
        ({"softening": 0.4}, "joint", "stiffness", "%", -40),
        ({"damage": 20}, "joint", "friction", "N", 20 * Rod().slip_n),
        ({"damping_factor": 2.5}, "every mode's", "damping", "%", 150),
    ],
)
def test_a_sudden_change_is_placed_sized_and_dated(rod_model, change, place, quantity, unit, truth):
    outcome, alarm = replayed(rod_model, 40, **change)
    latest, first = alarm["diagnosis"], outcome.alarms[0].raised.diagnosis.shifts[0].size
    found = latest["changes"][0]
    assert (found["place"], found["quantity"], found["unit"]) == (place, quantity, unit)
    assert found["low"] < truth < found["high"] and found["value"] == pytest.approx(truth, rel=0.3)
    assert (found["high"] - found["low"]) / abs(found["value"]) < (first.high - first.low) / abs(first.value)
    assert latest["since"] == pytest.approx(ONSET_S, abs=1) and latest["trend"] == "steady"
    assert alarm["message"].startswith(place) and latest["message"] in outcome.lines()[-1]


def test_a_growing_change_is_given_as_it_stands_and_with_its_rate(rod_model):
    latest = replayed(rod_model, 80, damage=10, growth_s=76)[1]["diagnosis"]
    slip_n, found = 10 * Rod().slip_n, latest["changes"][0]
    assert latest["trend"] == "growing" and found["low"] < slip_n < found["high"]
    assert latest["per_hour"]["low"] < slip_n * 3600 / 76 < latest["per_hour"]["high"]
    assert latest["since"] < 20


def test_a_change_outside_the_region_is_not_put_down_to_it(rod_model):
    latest = replayed(rod_model, 10, added_mass_kg={50: 0.01})[1]["diagnosis"]
    assert latest["place"].startswith("mode") and "no region" in latest["message"]
    assert all(each["quantity"] == "frequency" and each["high"] < 0 for each in latest["changes"])


def test_a_large_change_with_a_sensor_out_is_called_rough(rod_model):
    recording = RodRun(seed=12, onset_s=6, softening=0.3).record(12)
    recording.channels["x22"][2048:] = np.nan
    with pytest.warns(twin.DataWarning):
        alarm = twin.replay(rod_model, recording).alarms[-1]
    assert "rough" in alarm.diagnosis.message


def test_any_chunking_with_restarts_gives_the_same_diagnoses_and_readings(rod_model):
    recording = RodRun(seed=13, onset_s=7, softening=0.1).record(21)
    whole, monitor, reports = Monitor(rod_model).feed(recording.channels), Monitor(rod_model), []
    for frame in recording.frames(3001):
        reports.append(monitor.feed(frame))
        monitor = Monitor(rod_model, monitor.checkpoint())
    pieces = Report.joined(reports)
    assert (len(whole.readings), len(whole.diagnoses)) == (2, 6)
    assert (pieces.readings, pieces.diagnoses) == (whole.readings, whole.diagnoses)


def test_the_stated_smallest_change_is_caught_in_a_minute_and_a_quarter_of_it_is_not(rod_model):
    stated = next(each for each in rod_model.summary.overview.visible if each.quantity == "stiffness")
    assert stated.in_an_hour < stated.in_a_minute
    runs = (RodRun(seed=14, softening=share * stated.in_a_minute / 100) for share in (1, 1 / 4))
    assert [twin.replay(rod_model, run.record(60)).verdict for run in runs] == ["damage", "healthy"]


def test_a_model_from_before_diagnoses_keeps_the_detectors_own_message(rod_model):
    alarm = replayed(replace(rod_model, diagnoser=None), 6, damage=20)[1]
    assert "joint" in alarm["message"] and "diagnosis" not in alarm
