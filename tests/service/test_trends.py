"""Trends, limits and alarms that change, with a monitor whose readings and findings the test dictates."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests.service.rig import RATE_HZ, START_S
from tests.views import made_up
from twin.alarms.crossings import Crossings
from twin.alarms.journal import Journal
from twin.alarms.limits import Limit
from twin.errors import InputError
from twin.findings import Finding
from twin.monitor import Monitor
from twin.outputs.trends import Thinned
from twin.service import operating
from twin.service.store import trend_book
from twin.service.store.baselines import set_baseline
from twin.service.store.trend_book import TrendBook

FRAME = 512
FALL = "[[assets.limits]]\nmode = 1\nfall_percent = 2\n"
NOTHING = made_up.report(1)


@pytest.fixture
def script(monkeypatch):
    """What the monitor adds to its report, by the field's name."""
    added, feed = {"readings": [], "findings": [], "diagnoses": []}, Monitor.feed

    def scripted(monitor, frame):
        report = feed(monitor, frame)
        return replace(
            report,
            **{
                name: tuple(each for each in found if each.index in report.ends)
                for name, found in added.items()
            },
        )

    monkeypatch.setattr(Monitor, "feed", scripted)
    return added


def changes(frequencies_hz, temperature=20.0, **limit):
    readings = tuple(
        made_up.reading(n, each, temperature=temperature) for n, each in enumerate(frequencies_hz)
    )
    report = Crossings([Limit(**limit)]).added_to(replace(NOTHING, readings=readings))
    return [(finding.change, finding.index) for finding in report.findings]


def test_a_limit_takes_two_readings_to_cross_and_seven_to_return():
    assert changes([50, 40, 50, 50, 48, 48, 48, *[50] * 9], mode=1, low=49) == [
        ("raised", 5),
        ("cleared", 13),
    ]
    assert changes([51.5] * 3, rise_percent=2) == [("raised", 1)]
    assert changes([50] * 3, quantity="damping", mode=2, low=1.5) == [("raised", 1)]


def test_warmth_crosses_only_a_limit_on_the_raw_value():
    assert changes([50] * 9, 40, mode=1, fall_percent=2) == []
    assert changes([50] * 9, 40, mode=1, fall_percent=2, corrected=False) == [("raised", 1)]


def test_a_value_that_sits_on_its_limit_does_not_chatter():
    """Even with half as much scatter again as its intervals claim."""
    noise = np.random.default_rng(0).normal(0, 1.5 * 0.1 / 1.96, 3000)
    assert np.count_nonzero(np.diff(noise > 0)) > 1000
    assert [change for change, _ in changes(49 + noise, mode=1, low=49)] == ["raised"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mode=1", "needs low, high"),
        ("low=3", "needs its mode"),
        ("mod=1,low=3", "mod: "),
        ("mode=1,low=x", "low: "),
    ],
)
def test_a_wrong_limit_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        Limit.parse(text)


def test_a_limit_on_a_mode_that_is_not_followed_is_refused(make_timeline):
    with pytest.raises(InputError, match="rod-1: a limit names mode 99"):
        make_timeline("[[assets.limits]]\nmode = 99\nlow = 1\n")


def test_readings_and_their_limit_alarm_happen_once_across_restarts(script, make_timeline, healthy):
    values = [50, 50, 48, 48, 48, *[50] * 7, 48, 48]
    script["readings"] += [made_up.reading(2 * FRAME * (n + 1), each) for n, each in enumerate(values)]
    timeline = make_timeline(FALL)
    for start in range(0, 28, 6):
        timeline.feed(healthy[max(start - 2, 0) : start + 6])
        timeline.restart()
    first, second = timeline.alarms("limit")
    assert (first.time - START_S, first.resolved_time - START_S, second.state) == (2, 6, "firing")
    assert "corrected frequency of mode 1 is 48 Hz (47.9 to 48.1), below its limit of 49 Hz" in first.message
    assert (timeline.states("limit"), timeline.status().status) == (["firing", "resolved", "firing"], "limit")
    whole = TrendBook(timeline.journal, "rod-1").between(0, 2 * START_S).pooled(1e12)
    assert whole.sums[0, 0, -1] == 10 * len(values)
    assert whole.figures[0, 0, 3] == pytest.approx(np.mean(values))

    set_baseline(timeline.journal, timeline.config.assets[0], None, "day shift")
    script["readings"] += [made_up.reading(n * FRAME, 48) for n in (36, 38)]
    timeline.feed(healthy[30:40])
    timeline = make_timeline()
    timeline.wait(0)
    assert timeline.alarms("limit")[1].resolved_by == "day shift"
    assert timeline.notices()[-1]["text"].endswith("the limits were changed")


def test_years_of_trends_fit_in_a_fixed_number_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(trend_book, "KEPT_ROWS", 30)
    with closing(Journal(tmp_path)) as journal, journal.transaction():
        book, day_s = TrendBook(journal, "pier"), 86_400
        for day in range(25):
            readings = tuple(made_up.reading(1800 * n, 50 - day / 100 + (-1) ** n) for n in range(48))
            book.add([(day * day_s + each.index, each) for each in readings], {})
        assert journal.value("SELECT count(*) FROM trends") == 3 * 30 + 25
        np.testing.assert_allclose(book.between(0, 25 * day_s).figures[:, 0, 3], 50 - np.arange(25) / 100)
        assert len(book.between(24 * day_s, 25 * day_s).times_s) == 24
        assert len(book.between(24.5 * day_s, 25 * day_s).times_s) == 24


def test_a_long_recordings_trends_keep_their_mean():
    thinned, values = Thinned(8), np.linspace(50, 49, 101)
    for number, value in enumerate(values):
        reading = made_up.reading(number, value)
        thinned.add(number, reading if number else replace(reading, regions=()), {})
    assert len(thinned.trends.times_s) <= 8
    assert thinned.trends.pooled(1e9).figures[0, 0, 3] == pytest.approx(values.mean())


def test_a_diagnosis_stays_current_and_only_a_new_place_is_news(script, make_timeline, healthy):
    timeline, first = make_timeline("[alarms]\nno_data_s = inf\nremind_s = 2000\n"), made_up.diagnosis(FRAME)
    script["findings"].append(Finding("damage", "raised", FRAME, ("x",), "first words", (), first))
    script["diagnoses"] += [
        first,
        made_up.diagnosis(8 * FRAME, -9),
        made_up.diagnosis(12 * FRAME, -7, "clamp"),
    ]
    timeline.feed(healthy[:10])
    timeline.restart()
    timeline.wait(700)
    (alarm,) = timeline.alarms()
    assert (alarm.diagnosis.shifts[0].size.low, alarm.diagnosis.since_time) == (-10, START_S + 200 / RATE_HZ)
    assert "joint is -9 % off (since about" in operating.table_lines(timeline.config, [alarm])[1]
    assert timeline.states() == ["firing"]
    timeline.wait(1400)
    timeline.feed(healthy[10:14])
    timeline.wait(700)
    assert [(each["state"], each["diagnosis"]["message"]) for each in timeline.notices()] == [
        ("firing", "joint is -8 % off"),
        ("reminder", "joint is -9 % off"),
        ("updated", "clamp is -7 % off"),
    ]
    assert "clamp is -7 % off" in timeline.notices()[-1]["text"]


def test_a_second_faulty_sensor_updates_the_open_alarm(script, timeline, healthy):
    script["findings"] += [
        Finding("sensor-fault", "raised", FRAME, ("x16",), "x16 is stuck"),
        Finding("sensor-fault", "cleared", 8 * FRAME),
        Finding("sensor-fault", "raised", 8 * FRAME, ("x16", "v22"), "x16 is stuck; v22 is flipped"),
        Finding("sensor-fault", "cleared", 16 * FRAME),
    ]
    timeline.feed(healthy[:12])
    timeline.wait(10)
    assert timeline.status().faulty_channels == ("x16", "v22") and timeline.status().score is not None
    timeline.feed(healthy[12:20])
    assert len(timeline.book.alarms()) == 1
    assert [(each["state"], len(each["channels"])) for each in timeline.notices()] == [
        ("firing", 1),
        ("updated", 2),
        ("resolved", 2),
    ]
