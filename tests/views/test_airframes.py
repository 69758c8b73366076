"""Real airframes in a running monitor, as the browser shows them."""

import pytest
from playwright.sync_api import expect

from simulators.uav import Airframe, Flight
from tests.support import wait_until
from tests.views.made_up import AWKWARD_NAMES
from tests.views.pages import COLOURED, card
from tests.views.plant import running_plant

WORN = AWKWARD_NAMES[3]


@pytest.fixture(scope="module")
def hangar(tmp_path_factory, uav_fleet_path):
    with running_plant(tmp_path_factory.mktemp("store"), uav_fleet_path, ["parked", WORN]) as plant:
        plant.send(WORN, Flight(Airframe.draw(1), 1, 120).frames(200), 20)
        yield plant


def test_the_ranking_leads_to_an_airframes_field_gauges_and_flights(page, hangar, uav_fleet):
    total = hangar.desk.asset(WORN).fatigue
    page.goto(hangar.url)
    ranking = card(page, "Fatigue, the most worn first")
    expect(ranking.get_by_role("link")).to_have_text([WORN, "parked"])
    assert float(ranking.locator("td > b").first.inner_text()) == pytest.approx(total.damage, rel=0.05)
    ranking.get_by_role("link").first.click()
    expect(card(page, "Sensors against").locator("th")).to_have_text(list(uav_fleet.outputs))
    expect(card(page, "Latest flights").locator("tbody tr")).to_have_count(1)
    for title in ("Worst lately", "Hot-spot stress"):
        canvas = card(page, title).locator("canvas")
        wait_until(lambda canvas=canvas: canvas.evaluate(COLOURED) > 0.02)
    assert page.locator("img").count() == 0
    assert f'estimate="median"}} {total.damage}' in hangar.desk.metrics().decode()


def test_an_uploaded_flight_log_gives_a_flight_report(page, hangar, shared):
    page.goto(f"{hangar.url}/#replay")
    page.get_by_label("Asset").select_option("parked")
    page.get_by_label("Recording").set_input_files(next(shared.glob("data/flight/**/cuav_plane_2018.tlog")))
    expect(page.locator(".notice")).to_contain_text("too slowly to count gust cycles")
    expect(card(page, "Flights").locator("tbody tr")).to_contain_text("2018-08")
    expect(card(page, "At the worst moment")).to_contain_text("MPa")
    assert hangar.desk.asset("parked").fatigue.flights == 0
