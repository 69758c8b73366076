"""Pictures and fatigue from made-up reports, whose right answers are known."""

import re
from dataclasses import replace

import numpy as np
import orjson
import pytest
from playwright.sync_api import expect

from tests.views import made_up
from tests.views.made_up import AWKWARD_NAMES, BLOCK, ORIGIN_S, RATE_HZ
from tests.views.pages import button, card, tip_at
from twin.findings import Finding
from twin.outputs.decimation import Records
from twin.outputs.fatigue import FlightSum
from twin.outputs.influx import replay_writer, report_lines
from twin.outputs.plots.history import ROWS, History
from twin.outputs.timed import TimedReport
from twin.replaying import Outcome
from twin.signals import Axis, Picture
from twin.web.playback import CLOSE_UP_BYTES, Playback
from twin.web.report import HtmlReport

AIRFRAME = {"wear_key": "tube", "false_alarm_hours": None}


def test_draws_add_one_to_one_within_a_key_and_by_size_across_keys():
    first = made_up.wear(0, 100, 1.0)
    mirrored = replace(first, damage=first.damage[::-1])
    related, unrelated = (FlightSum().plus(first, 1, "a").plus(mirrored, 1, key).fatigue for key in "ab")
    assert (related.low, related.high) == (2, 2.5)
    assert (unrelated.low, unrelated.damage, unrelated.high) == (1, 2, 4)


def test_a_live_picture_keeps_the_worst_for_one_span():
    history, heights = History(made_up.model(**AIRFRAME)), np.ones(2 * ROWS)
    heights[100] = 40
    report, seen = made_up.pictured(made_up.report(2 * ROWS), heights), []
    for start in (0, ROWS):
        history.add(TimedReport(made_up.cut(report, start, start + ROWS), 0.0, RATE_HZ))
        seen.append(history.view(0)["pictures"])
    assert [(each["peak"], each["worst"]["time_s"]) for each in seen] == [(40, 10.1), (1, 96)]
    assert [shot["time_s"] for shot in seen[0]["shots"]] == [48]


def test_a_long_flight_keeps_its_worst_picture_in_a_bounded_report():
    playback = Playback(made_up.model(**AIRFRAME), "long")
    for first in range(0, 3000, 500):
        heights = np.where(np.arange(first, first + 500) == 1234, 40.0, 1.0)
        playback.add(made_up.pictured(made_up.report(500, first), heights))
    view = playback.result()["view"]
    assert (view["pictures"]["worst"]["time_s"], view["pictures"]["worst"]["peak"]) == (123.5, 40)
    assert np.diff([shot["time_s"] for shot in view["pictures"]["shots"]]).max() < 1
    assert len(orjson.dumps([view["pictures"], view["close_ups"]])) < 1.4 * CLOSE_UP_BYTES


def test_pictures_are_thinned_but_not_at_a_peak_or_an_alarm():
    heights = np.ones(1200)
    heights[[100, 200]] = 3, 3.1
    report, records = made_up.pictured(made_up.report(1200), heights), Records()
    report = replace(report, findings=(Finding("damage", "raised", 900 * BLOCK),))
    lines = report_lines("a", TimedReport(report, 0.0, RATE_HZ), records).splitlines()
    times_s = {int(line.split()[-1]) / 1e9 for line in lines if line.startswith(b"twin_picture")}
    assert sorted(times_s) == [0.1, 10.1, 60, 90, 120]


def test_a_replay_writes_each_flight_once_and_their_sum(influxd):
    model = made_up.model(**AIRFRAME)
    revisions = (
        [made_up.wear(0, 900, 1e-6, landed=False)],
        [made_up.wear(0, 1200, 2e-6), made_up.wear(1500, 1900, 1e-6)],
    )
    with replay_writer(influxd.url, "worn", asset="a", model=model, start_s=ORIGIN_S) as add:
        for number, flights in enumerate(revisions):
            add(replace(made_up.report(10, 10 * number), wear=tuple(flights)))
    totals = influxd.rows("worn", "SELECT damage, flights FROM twin_fatigue")
    assert [(row["damage"], row["flights"]) for row in totals] == [(1e-6, 1), (pytest.approx(3e-6), 2)]
    flights = influxd.rows("worn", "SELECT last(damage) FROM twin_flight GROUP BY flight")
    assert [row["last"] for row in flights] == [2e-6, 1e-6]


def test_a_flight_report_shows_the_figures_that_it_was_given(page, tmp_path):
    name = AWKWARD_NAMES[3]
    report = HtmlReport(made_up.model([name], **AIRFRAME), "airframe")
    flown = made_up.pictured(made_up.report(names=[name, "hot"]), [*[10] * 3, 72, *[20] * 6], sensor=name)
    flown.trace.measured[..., 1] = np.nan
    flown.trace.measured[-1, -1, 0] = 5
    flights = made_up.wear(0, 400, 1e-6), made_up.wear(600, 1000, 3e-6, landed=False)
    report.follow("flown")(replace(flown, wear=flights))
    report.conclude(Outcome("flown", RATE_HZ, notes=[name]))
    parked = made_up.report(names=[name, "hot"])
    parked.trace.measured[:] = np.nan
    report.follow("parked")(parked)
    report.write(tmp_path / "report.html")

    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".tile b")).to_have_text(
        ["4.0e-6 of 1", "28 h", "0.8 s", "80 MPa", "10.0 %", "5.0 %"]
    )
    expect(page.locator(".tile small").first).to_have_text("95 %: 2.0e-6 to 8.0e-6")
    expect(card(page, "Flights").locator("tbody tr")).to_contain_text(
        ["5.0e-7 to 2.0e-6", "data ends in flight"]
    )
    expect(page.locator(".notice")).to_have_text(name)
    expect(tip_at(page, "At the worst moment", 0.256, 0.264)).to_have_text("0.5 m, 90 deg · -72 MPa")
    expect(page.locator(".pictures .legend b")).to_have_text(["-75", "75 MPa"] * 2)
    expect(card(page, "Sensors against").locator("tr", has=page.locator(".beyond"))).to_contain_text(name)
    page.get_by_role("slider").fill("0.2")
    expect(tip_at(page, re.compile("^Stress"), 0.256, 0.264)).to_have_text("0.5 m, 90 deg · -10 MPa")
    expect(page.locator(".beyond, img")).to_have_count(0)
    expect(page.get_by_role("heading", name="Health score")).to_have_count(0)
    button(page, "parked").click()
    expect(page.locator(".notice")).to_contain_text("No flight was found")
    expect(page.get_by_role("heading", name="Measured against")).to_have_count(0)


def test_a_panel_report_shows_the_map_at_the_highest_score(page, tmp_path):
    axes = (Axis(name, "mm", np.arange(25.0, 400, 50)) for name in "xy")
    blank, replayed = Picture("Likely place", "%", *axes, np.zeros((8, 8)), False), made_up.report()
    likely = np.zeros((8, 8))
    likely[6, 1], replayed.score[4] = 60, 3
    pictures = [replace(blank, index=end) for end in replayed.ends.tolist()]
    pictures[4] = replace(pictures[4], values=likely, place="near x = 325 mm, y = 75 mm")
    report = HtmlReport(made_up.model(), "panel")
    report.follow("run")(replace(replayed, pictures=tuple(pictures)))
    report.write(tmp_path / "report.html")

    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".place")).to_have_text(["", "near x = 325 mm, y = 75 mm"])
    expect(tip_at(page, "At the worst moment", 0.8, 0.2)).to_have_text("325 mm, 75 mm · 60 %")
    expect(page.locator(".tile")).to_have_count(0)
