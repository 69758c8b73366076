from dataclasses import replace

import numpy as np
import pytest

import twin
from simulators import uav
from twin.findings import Report
from twin.mechanics.fatigue import SnCurve, Tally
from twin.models.fleet.logbook import Logbook
from twin.signals import Frame, damage_interval
from twin.signals.resampling import resampled

AIRFRAME = uav.Airframe.draw(1)


@pytest.mark.parametrize("name", ["uav_fleet", "uav_model"])
def test_the_simulators_own_damage_is_inside_the_interval(request, name):
    model = request.getfixturevalue(name)
    flight, airframe = uav.Flight(AIRFRAME, 3, 300), model.twin.airframe
    spots = [(each.position_m, each.angle_deg) for each in model.twin.population.hot_spots]
    stress_pa = flight.stress_pa(spots).T
    assert stress_pa[0, 0] == pytest.approx(airframe.rest_stress_pa, rel=0.25)
    truth = (
        Tally.start(2, stress_pa[0, 0])
        .after(stress_pa, airframe.curve)
        .total(airframe.curve, stress_pa[0, 0])
    )
    (wear,) = twin.replay(model, flight.record()).wear
    low, _, high = damage_interval(wear.damage)
    assert low < truth.max() < high < 4 * low
    assert wear.peak_stress_pa == pytest.approx(stress_pa.max(), rel=0.25)


def test_steady_flight_adds_no_cycles(uav_fleet):
    def damage(seconds):
        states = dict.fromkeys(uav_fleet.inputs, np.zeros(20 * seconds))
        return twin.replay(uav_fleet, states | {"airspeed": np.full(20 * seconds, 16.0)}).wear[0].damage

    assert damage(200) == pytest.approx(damage(10), rel=1e-4)


def test_any_chunks_and_restarts_give_the_same_flights_and_alarms(uav_model):
    frames = list(uav.fly(AIRFRAME, 4, 210, flight_seconds=70, softening=0.3, onset_s=100, samples=5000))
    channels = {name: np.concatenate([each.channels[name] for each in frames]) for name in uav_model.channels}
    whole = twin.Monitor(uav_model).feed(Frame(0, channels))
    monitor, reports, cuts = (
        twin.Monitor(uav_model),
        [],
        np.sort(np.random.default_rng(0).integers(0, 4200, 12)),
    )
    for start, stop in zip([0, *cuts], [*cuts, 4200], strict=True):
        reports.append(
            monitor.feed(Frame(int(start), {name: each[start:stop] for name, each in channels.items()}))
        )
        monitor = twin.Monitor(uav_model, monitor.checkpoint())
    pieces = Report.joined(reports)
    assert [(each.kind, each.index) for each in pieces.findings] == [("damage", whole.findings[0].index)]
    assert len(whole.wear) == 3
    for one, other in zip(whole.wear, pieces.wear, strict=True):
        assert (one.start, one.end, one.landed) == (other.start, other.end, other.landed)
        assert one.damage == pytest.approx(other.damage, rel=1e-4)


@pytest.mark.parametrize(
    ("pause", "seconds", "flights"), [("-", 59, 1), ("-", 60, 2), ("g", 2, 1), ("g", 3, 2)]
)
def test_a_flight_ends_on_the_ground_or_after_a_silence(pause, seconds, flights):
    marks = np.array(list("f" * 10 + pause * seconds + "f" * 10))
    logbook = Logbook(SnCurve(1, 1, 1), rest_stress_pa=-1, rate_hz=1, from_gauges=True)
    _, wear = logbook.enter(None, np.ones((len(marks), 1, 1)), marks == "f", marks == "g", marks == "x")
    assert [each.damage[0] for each in wear] == [2] * flights
    assert sum(each.missing_samples for each in wear) == seconds * (flights == 1)


def test_slow_telemetry_and_holes_are_told(uav_fleet):
    recording = uav.Flight(AIRFRAME, 3, 300).record()
    assert twin.replay(uav_fleet, recording).notes == []
    assert "4 Hz, too slowly" in twin.replay(uav_fleet, resampled(recording, 4)).notes[-1]
    alpha = recording.channels["alpha"].copy()
    alpha[500:680] = np.nan
    holed = twin.replay(uav_fleet, replace(recording, channels={**recording.channels, "alpha": alpha}))
    assert holed.wear[0].missing_samples == 180
    assert any("missing" in note for note in holed.notes)
