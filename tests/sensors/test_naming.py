from dataclasses import replace

import numpy as np
import pytest

import twin
from benchmarks.sensor_faults import RMS
from simulators.faults import Fault
from simulators.rod import RodRun
from twin.findings import Report
from twin.models.sensing.inquest import Blame, Result
from twin.models.sensing.keeper import Keeper
from twin.models.sensing.roster import NEVER

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def spoiled(recording, *faults):
    for fault in faults:
        recording = fault.apply(recording, RMS)
    return recording


def alarms(model, recording):
    return twin.replay(model, recording).line()["alarms"]


@pytest.fixture(scope="module")
def healthy():
    return RodRun(seed=40).record(7)


@pytest.fixture(scope="module")
def ambient_model():
    """Its baseline has hum on v22."""
    baseline = spoiled(RodRun(seed=41).record(40), Fault("hum", ("v22",), size=0.3))
    return twin.fit(baseline, outputs=["x22", "v16", "v22"])


@pytest.mark.parametrize(
    ("text", "start_s", "words"),
    [
        ("clipped:x22", 1.3, "x22: clipped at"),
        ("flipped:force", 0, "force: flipped"),
        ("gain:v16:1.1", 1.3, "v16: wrong gain, 1.1"),
        ("drift:x16:0.2", 0, "x16: drifted"),
        ("spikes:force", 1.3, "force: spikes"),
        ("hum:v22:0.2", 1.3, "v22: mains hum of 0.2"),
        ("swapped:x16,x22", 1.3, "x16 and x22: swapped"),
    ],
)
def test_a_fault_is_named_and_is_not_damage(rod_model, healthy, text, start_s, words):
    fault = Fault.parse(text, start_s)
    (alarm,) = alarms(rod_model, spoiled(healthy, fault))
    assert (alarm["kind"], alarm["channels"]) == ("sensor-fault", list(fault.channels))
    assert alarm["message"].startswith(words) and alarm["t"] > start_s


def test_sensors_fail_and_rejoin_while_damage_is_caught_whatever_the_chunks(rod_model):
    faults = Fault("gain", ("v16",), 0.7, 4.5, size=2), Fault("stuck", ("x22",), 3.5)
    recording = spoiled(RodRun(seed=42, damage=20, onset_s=5.5).record(10), *faults)
    whole = twin.Monitor(rod_model).feed(recording.channels)
    assert [(each.kind, each.channels) for each in whole.findings if each.kind != "damage"] == [
        ("sensor-fault", channels) for channels in [("v16",), (), ("x22", "v16"), (), ("x22",)]
    ]
    (damage,) = (each for each in whole.findings if each.kind == "damage")
    assert 5.5 < damage.index / rod_model.rate_hz < 7.5
    monitor, reports = twin.Monitor(rod_model), []
    for frame in recording.frames(1111):
        reports.append(monitor.feed(frame))
        monitor = twin.Monitor(rod_model, monitor.checkpoint())
    pieces = Report.joined(reports)
    assert [(f.index, f.message) for f in pieces.findings] == [(f.index, f.message) for f in whole.findings]
    np.testing.assert_allclose(pieces.score, whole.score, rtol=1e-4)


def test_a_lost_output_is_still_predicted(rod_model):
    measured, truth = RodRun(seed=43).record_with_truth(4)
    trace = twin.Monitor(rod_model).feed(spoiled(measured, Fault("stuck", ("v16",))).channels).trace
    predicted, true = trace.mean[-8:, :, trace.names.index("v16")].ravel(), truth.channels["v16"][-2048:]
    assert np.std(predicted - true) < 0.05 * np.std(true)


@pytest.mark.parametrize("change", [{"damping_factor": 2}, {"added_mass_kg": {40: 0.1}}])
def test_gross_damage_does_not_hide_as_a_fault(rod_model, change):
    (alarm,) = alarms(rod_model, RodRun(seed=44, onset_s=1.3, **change).record(6))
    assert alarm["kind"] == "damage" and alarm["t"] < 2


def test_from_outputs_alone_only_what_the_baseline_lacked_is_a_fault(ambient_model, healthy):
    usual = spoiled(healthy, Fault("hum", ("v22",), size=0.3))
    assert not alarms(ambient_model, usual)
    for fault in (Fault("flipped", ("v16",), 1), Fault("hum", ("x22",), 1, hz=60)):
        (alarm,) = alarms(ambient_model, spoiled(usual, fault))
        assert (alarm["kind"], alarm["channels"]) == ("sensor-fault", list(fault.channels))


def test_a_model_of_an_earlier_release_still_goes_on_without_a_dead_sensor(rod_model):
    model = replace(rod_model, sensors=replace(rod_model.sensors, usual=None))
    recording = spoiled(RodRun(seed=45, damage=20, onset_s=3).record(5), Fault("stuck", ("v22",)))
    assert [each["kind"] for each in alarms(model, recording)] == ["sensor-fault", "damage"]


def test_an_input_gain_beyond_one_repair_is_sized_by_several(rod_model, healthy):
    (alarm,) = (
        each
        for each in alarms(rod_model, spoiled(healthy, Fault("gain", ("force",), size=10)))
        if each["kind"] == "sensor-fault"
    )
    assert float(alarm["message"].removeprefix("force: wrong gain, ").split()[0]) == pytest.approx(
        10, rel=0.1
    )


@pytest.mark.parametrize(("blames", "most_looks"), [([], 7), ([Blame("gain", (0,), 2.0, 0.7)], 26)])
def test_looks_grow_rare_while_a_fault_lasts(rod_model, monkeypatch, blames, most_looks):
    """Every block asks for a look, and each look is a costly one. A window is 2 s."""
    keeper, looks = Keeper(rod_model), []
    roster = keeper.start()

    def examine(*_):
        looks.append(roster.now)
        return Result(blames, 0.0, windows=5)

    monkeypatch.setattr("twin.models.sensing.hearing.examine", examine)
    recent = (np.random.default_rng(0).standard_normal(roster.lookout.samples.shape, np.float32),)
    while roster.now < 8 * 200:
        stirred_at = roster.now if roster.is_whole else NEVER
        roster = replace(roster, lookout=replace(roster.lookout, recent=recent, stirred_at=stirred_at))
        roster = replace(roster, now=roster.now + keeper.blocks_to_review(roster))
        roster = keeper.review(roster, roster, None, is_troubled=False)
    assert 4 < len(looks) <= most_looks
    assert looks[2] - looks[1] <= 3 * 16 and looks[-1] - looks[-2] > 8 * 15
