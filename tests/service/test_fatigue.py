"""Airframes in the service: each flight counts once, and one that is switched off pages nobody."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

import twin
from simulators.uav import Airframe, Flight
from tests.service.rig import START_S
from tests.support import run_twin
from twin.errors import InputError
from twin.service.desks.status import LinkState
from twin.service.store.baselines import set_baseline
from twin.service.store.flight_book import latest_flights
from twin.signals import damage_interval

HOUR_S = 3600


@pytest.fixture(scope="module")
def flown():
    return [Flight(Airframe.draw(1), seed, 240).record() for seed in (1, 2)]


@pytest.fixture(scope="module")
def draws(uav_fleet, flown):
    """Of each flight, from a replay."""
    return [twin.replay(uav_fleet, flight).wear[0].damage for flight in flown]


@pytest.fixture
def timeline(make_timeline, uav_fleet_path):
    return make_timeline(model=uav_fleet_path)


def frames(flight, start_s=START_S, index=0):
    return [replace(each, time_s=start_s + (each.index - index) / 20) for each in flight.frames(100, index)]


def stored(timeline):
    return latest_flights(timeline.journal, "rod-1")[::-1]


def interval(fatigue):
    return pytest.approx((fatigue.low, fatigue.damage, fatigue.high), rel=1e-3)


def test_restarts_and_repeats_count_each_flight_once(timeline, flown, draws):
    """The second flight is a day later with a restarted counter, and has a checkpoint within it."""
    chance = random.Random(0)
    for day, flight in enumerate(flown):
        sent = frames(flight, START_S + 24 * HOUR_S * day)
        for start in range(0, len(sent), 12):
            timeline.take(sent[start : start + (cut := chance.randrange(2, 12))])
            timeline.engine.judge()
            timeline.restart()
            timeline.feed(sent[start + cut - 2 : start + 12])
    assert [(each.state, (each.start_s - START_S) // HOUR_S) for each in stored(timeline)] == [
        ("landed", 0),
        ("landed", 24),
    ]
    assert damage_interval(sum(draws)) == interval(total := timeline.status().fatigue)
    assert timeline.journal.value("SELECT position FROM checkpoints") > len(flown[0])
    timeline.now_s = START_S + 400 * 24 * HOUR_S
    timeline.restart()
    timeline.wait(60)
    assert timeline.status().fatigue == total


def test_silence_pages_only_in_flight_and_that_flight_is_kept(timeline, flown, draws):
    timeline.wait(HOUR_S)
    timeline.feed(frames(flown[0]))
    timeline.wait(HOUR_S)
    assert timeline.states("no-data") == []
    timeline.feed(frames(flown[1], START_S + HOUR_S)[:30])
    timeline.restart()
    timeline.wait(60)
    assert timeline.states("no-data") == ["firing"]
    lost = stored(timeline)[1].fatigue
    timeline.feed(frames(flown[0], START_S + 2 * HOUR_S))
    timeline.wait(0)
    assert timeline.states("no-data") == ["firing", "resolved"]
    assert [each.state for each in stored(timeline)] == ["landed", "cut-short", "landed"]
    assert stored(timeline)[1].fatigue == lost and lost.damage > 0
    assert damage_interval(draws[0]) == interval(stored(timeline)[2].fatigue)


def test_on_the_ground_a_lost_broker_or_unusable_messages_still_page(timeline):
    timeline.now_s += 60
    timeline.engine.tick(LinkState(None, "the broker is away"))
    timeline.wait(1)
    assert timeline.states("no-data") == ["firing", "resolved"]
    timeline.feed([b"nonsense"])
    assert "rejected a message" in timeline.alarms("no-data")[-1].message


def test_no_data_can_be_turned_off(make_timeline, uav_fleet_path, flown):
    timeline = make_timeline("[alarms]\nno_data_s = inf\n", model=uav_fleet_path)
    timeline.feed(frames(flown[0])[:10])
    timeline.wait(HOUR_S)
    assert timeline.status().flying and timeline.book.alarms() == []


def test_a_slow_publisher_is_not_overdue_after_a_restart(timeline, flown):
    timeline.feed(list(flown[0].frames(1200))[:2])
    timeline.restart()
    timeline.wait(170)
    assert timeline.states("no-data") == []
    timeline.wait(20)
    assert timeline.states("no-data") == ["firing"]


@pytest.mark.parametrize("upset", ["baseline", "checkpoint"])
def test_a_fresh_twin_in_mid_flight_counts_no_sample_twice(timeline, flown, uav_model_path, upset):
    sent = frames(flown[0])
    timeline.feed(sent[:24])
    (before,) = stored(timeline)
    if upset == "baseline":
        set_baseline(timeline.journal, timeline.config.asset("rod-1"), uav_model_path, "fitter")
    else:
        timeline.journal.run("UPDATE checkpoints SET state = x'00'")
        timeline.restart()
    timeline.feed(sent[24:36])
    timeline.restart()
    timeline.feed(sent[36:])
    first, second = stored(timeline)
    assert first == replace(before, state="cut-short")
    assert second.start_s == pytest.approx(first.start_s + first.fatigue.hours * HOUR_S)
    assert timeline.status().fatigue.damage > first.fatigue.damage


def test_a_new_part_counts_from_zero_and_loses_no_flight(timeline, flown, draws):
    timeline.feed(frames(flown[0]))
    set_baseline(timeline.journal, timeline.config.asset("rod-1"), None, "fitter", new_part=True)
    timeline.wait(0)
    assert timeline.status().fatigue.damage == 0
    timeline.feed(frames(flown[1], START_S + HOUR_S))
    assert damage_interval(draws[1]) == interval(timeline.status().fatigue)
    assert timeline.journal.value("SELECT count(*) FROM flights") == 2


def test_fatigue_shows_only_with_a_model_that_counts_it(timeline, flown, rod_model_path):
    timeline.feed(frames(flown[0]))
    asset, total = timeline.config.asset("rod-1"), timeline.status().fatigue
    with pytest.raises(InputError, match="counts none"):
        set_baseline(timeline.journal, asset, rod_model_path, "fitter", new_part=True)
    for model, shown in ((rod_model_path, None), (None, total)):
        set_baseline(timeline.journal, asset, model, "fitter")
        timeline.wait(0)
        assert timeline.status().fatigue == shown


def test_gauges_that_never_come_are_no_fault(timeline, flown, uav_fleet, draws):
    timeline.feed(frames(flown[0].select(uav_fleet.inputs, {})))
    status = timeline.status()
    assert (status.status, status.problem) == ("no-verdict", None)
    assert damage_interval(draws[0]) == interval(status.fatigue)


def test_the_command_ranks_the_store(make_timeline, uav_fleet_path, rod_model_path, flown, draws):
    others = {"worn": uav_fleet_path, "parked": uav_fleet_path, "rod": rod_model_path}
    rest = "".join(
        f'[[assets]]\nname="{name}"\nmodel="{path}"\ntopic="{name}"\n' for name, path in others.items()
    )
    timeline = make_timeline(rest, model=uav_fleet_path)
    timeline.feed(frames(flown[0]))
    timeline.feed(frames(flown[0]) + frames(flown[1], START_S + 240, len(flown[0])), "worn")
    printed = run_twin("fleet", "rank", timeline.config_path, "--json").stdout
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [(row["asset"], row["flights"]) for row in rows] == [("worn", 2), ("rod-1", 1), ("parked", 0)]
    assert rows[0]["damage"] == pytest.approx(np.median(sum(draws)), rel=1e-3)
    table = run_twin("fleet", "rank", timeline.config_path, "--asset", "worn").stdout.splitlines()
    assert [line.split()[1] for line in table] == ["state", "landed", "landed"]
