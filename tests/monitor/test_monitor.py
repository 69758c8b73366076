from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twin
from benchmarks.rod_cases import only_tests
from simulators.rod import Rod, RodRun
from twin import Frame, Monitor
from twin.findings import Gap, Report
from twin.signals.surroundings import Surroundings

RATE_HZ = 2048

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::twin.errors.DataWarning")


def alarms(model, data):
    return [(each["kind"], each["t"], each["cleared"]) for each in twin.replay(model, data).line()["alarms"]]


def changed(recording, start_s, stop_s, value, names=None):
    channels = {name: values.copy() for name, values in recording.channels.items()}
    for name in names or channels:
        channels[name][round(start_s * RATE_HZ) : round(stop_s * RATE_HZ)] = value
    return replace(recording, channels=channels)


def piece(recording, start, stop):
    return Frame(start, {name: values[start:stop] for name, values in recording.channels.items()})


@pytest.fixture(scope="module")
def eventful():
    recording = RodRun(seed=2, damage=10, onset_s=9).record(12)
    recording = changed(changed(recording, 1.1, 1.3, np.nan), 3, 5, 0.1, ["v16"])
    return changed(changed(recording, 7, 7.001, np.nan, ["x22"]), 7.5, 7.5005, np.nan, ["force"])


@pytest.fixture(scope="module")
def whole(rod_model, eventful):
    return Monitor(rod_model).feed(piece(eventful, 0, len(eventful)))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(cuts=st.lists(st.integers(0, 12 * RATE_HZ), max_size=30))
def test_any_chunking_with_restarts_gives_the_same_results(rod_model, eventful, whole, cuts):
    assert [(each.kind, each.change) for each in whole.findings] == [
        ("sensor-fault", "raised"),
        ("sensor-fault", "cleared"),
        ("damage", "raised"),
    ]
    monitor, reports = Monitor(rod_model), []
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), len(eventful)], strict=True):
        reports.append(monitor.feed(piece(eventful, max(0, start - 7), stop)))
        monitor = Monitor(rod_model, monitor.checkpoint())
    pieces = Report.joined(reports)
    assert [(f.kind, f.index, f.message) for f in pieces.findings] == [
        (f.kind, f.index, f.message) for f in whole.findings
    ]
    np.testing.assert_allclose(pieces.score, whole.score, rtol=1e-5)
    np.testing.assert_array_equal(pieces.trace.mean, whole.trace.mean)


@pytest.mark.parametrize(("level", "within_s"), [(10, 1.5), (20, 0.75)])
def test_damage_raises_one_alarm_that_says_what_and_where(rod_model, level, within_s):
    (alarm,) = twin.replay(rod_model, RodRun(seed=3, damage=level, onset_s=5).record(90)).line()["alarms"]
    assert 5 < alarm["t"] <= 5 + within_s and alarm["cleared"] is None
    assert "joint" in alarm["message"] and "v16" in alarm["channels"]


def test_the_papers_tests_alone_see_strong_damage(rod_model):
    model = only_tests(rod_model, lambda name: not name.startswith("score"))
    ((kind, t, _),) = alarms(model, RodRun(seed=4, damage=20, onset_s=5).record(40))
    assert kind == "damage" and 5 < t < 35


def test_a_change_outside_the_region_is_seen(rod_model):
    ((kind, t, _),) = alarms(rod_model, RodRun(seed=5, onset_s=5, added_mass_kg={40: 0.01}).record(15))
    assert kind == "damage" and t > 5


def test_an_alarm_clears_a_minute_after_a_repair_and_not_during_silence(rod_model):
    damaged, repaired = RodRun(seed=6, damage=20).record(5), RodRun(seed=7).record(80)
    silence = changed(RodRun(Rod(load_n=0.0), seed=8).record(100), 99, 100, np.nan)
    ((kind, _, cleared),) = alarms(rod_model, [changed(damaged, 4.9, 5, np.nan), silence, repaired])
    assert kind == "damage" and 105 + 50 < cleared < 105 + 75


def test_recordings_that_start_in_motion_are_healthy(rod_model):
    run = RodRun(seed=9)
    run.record(3)
    assert {twin.replay(rod_model, run.record(4)).verdict for _ in range(25)} == {"healthy"}


@pytest.mark.parametrize("missing", [1, 300, 200_000])
def test_a_gap_is_reported_and_equals_missing_values(rod_model, missing):
    recording = RodRun(seed=10).record(10 + missing / RATE_HZ)
    monitor = Monitor(rod_model)
    monitor.feed(piece(recording, 0, 5000))
    report = monitor.feed(piece(recording, 5000 + missing, len(recording)))
    assert report.gaps == (Gap(5000, missing),) and not report.findings and report.judged[-1]
    filled = changed(recording, 5000 / RATE_HZ, (5000 + missing) / RATE_HZ, np.nan)
    expected = Monitor(rod_model).feed(piece(filled, 0, len(filled)))
    np.testing.assert_allclose(report.score[-50:], expected.score[-50:], rtol=1e-5)


def test_an_enormous_jump_in_the_index_costs_nothing(rod_model):
    monitor, channels = Monitor(rod_model), RodRun(seed=11).record(2).channels
    monitor.feed(Frame(77, channels))
    report = monitor.feed(Frame(10**15, channels))
    assert report.ends[-1] > 10**15 and report.judged[-1] and not report.findings


@pytest.mark.parametrize("value", [np.nan, 0.0, 1e30])
@pytest.mark.parametrize("name", ["force", "v22"])
def test_a_dead_sensor_is_named_and_is_not_damage(rod_model, name, value):
    line = twin.replay(rod_model, changed(RodRun(seed=12).record(25), 5.03, 12.07, value, [name])).line()
    (alarm,) = line["alarms"]
    assert (line["verdict"], alarm["channels"]) == ("sensor-fault", [name])
    assert 5 < alarm["t"] < 7 and 12 < alarm["cleared"] < 14


def test_every_tenth_sample_missing_is_reported_and_is_not_damage(rod_model):
    channels = RodRun(seed=13).record(3).channels
    for values in channels.values():
        values[::10] = np.nan
    with pytest.warns(twin.DataWarning, match="10 % of force"):
        assert not alarms(rod_model, channels)


def test_no_excitation_is_no_verdict(rod_model):
    quiet = RodRun(Rod(load_n=0.0), seed=14).record(20)
    for recording in (quiet, changed(quiet, 0, 20, 0.0), changed(quiet, 0, 20, 0.0, ["force"])):
        line = twin.replay(rod_model, recording).line()
        assert (line["verdict"], line["score"], line["alarms"]) == ("no-verdict", None, [])


@pytest.mark.parametrize(("load_n", "kinds"), [(5, set()), (13, set()), (40, {"outside-calibration"})])
def test_another_load_level_is_not_damage(rod_model, load_n, kinds):
    assert {kind for kind, _, _ in alarms(rod_model, RodRun(Rod(load_n=load_n), seed=15).record(60))} == kinds


def test_arrays_and_data_frames_continue_the_stream(rod_model):
    table = RodRun(seed=16, damage=20, onset_s=3).record(4).matrix(rod_model.channels)
    monitor = Monitor(rod_model)
    assert not monitor.feed(table[:5000]).findings
    report = monitor.feed(pd.DataFrame(table[5000:], columns=[name.upper() for name in rod_model.channels]))
    assert not report.gaps and monitor.open_kinds == {"damage"}


def test_a_bad_frame_is_refused_and_changes_nothing(rod_model):
    monitor = Monitor(rod_model)
    before = monitor.state
    for frame, cause in (
        (Frame(0, {"other": np.zeros(3)}), "none of the model's channels"),
        (Frame(0, {"force": np.zeros(3), "x16": np.zeros(4)}), "equally long"),
        (np.zeros((10, 4)), "5 columns"),
    ):
        with pytest.raises(twin.InputError, match=cause):
            monitor.feed(frame)
    assert monitor.state is before


def test_values_in_another_unit_are_not_passed_over_in_silence(rod_model):
    channels = RodRun(seed=17).record(12).channels
    for name in rod_model.outputs:
        channels[name][4 * RATE_HZ :] *= 1000
    ((_, t, cleared), *_) = alarms(rod_model, channels)
    assert 4 < t < 8 and cleared is None


def test_joining_pieces_equals_the_whole_and_joining_strangers_is_not_damage(rod_model):
    run = RodRun(seed=18, damage=10, onset_s=5)
    pieces, whole = [run.record(1.3) for _ in range(6)], RodRun(seed=18, damage=10, onset_s=5).record(7.8)
    assert alarms(rod_model, pieces) == alarms(rod_model, whole) != []
    assert not alarms(rod_model, [RodRun(seed=seed).record(3) for seed in range(19, 25)])


def test_the_reference_recordings_with_a_twin_of_our_own_simulation(rod_model, shared):
    """Their response leads their force by a twentieth of a sample, which ours does not."""
    assert not alarms(rod_model, shared / "rod/healthy.csv")
    ((kind, t, _),) = alarms(rod_model, shared / "rod/damaged.csv")
    assert kind == "damage" and 2 < t < 3


def test_a_condition_is_no_sensor_and_is_named_when_it_leaves_the_baselines_range(rod_model, monkeypatch):
    plain = type(rod_model.twin).advance

    def advance(self, state, table):
        state, prediction = plain(self, state, table[:, :-1])
        degrees = table[:, -1:]
        around = Surroundings(("air",), degrees, degrees > 30, degrees[:, :0])
        return state, replace(prediction, surroundings=around)

    monkeypatch.setattr(type(rod_model.twin), "advance", advance)
    model = replace(rod_model, conditions=("air",))
    air = np.repeat([np.nan, 20, 1e9, 20], 3 * RATE_HZ)
    report = Monitor(model).feed({**RodRun(seed=26).record(12).channels, "air": air})
    assert [(each.kind, each.change, each.index / RATE_HZ) for each in report.findings] == [
        ("outside-calibration", "raised", 8),
        ("outside-calibration", "cleared", 11),
    ]
    assert report.findings[0].channels == ("air",)
