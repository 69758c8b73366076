import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from simulators.rod import RodRun
from tests.support import run_twin
from tests.views import made_up
from tests.views.made_up import AWKWARD_NAMES
from tests.views.pages import COLOURED, button, card, tip_at
from tests.views.plant import running_plant
from twin.findings import Finding
from twin.web.report import HtmlReport
from twin.writers import write_table


def test_the_fleet_lists_the_worst_first_and_names_stay_text(page, plant):
    page.goto(plant.url)
    expect(page.locator(".row .name")).to_have_text(["broken", *AWKWARD_NAMES, "sound"])
    expect(page.locator(".row .badge")).to_have_text(
        ["Damage", *["No verdict"] * len(AWKWARD_NAMES), "Healthy"]
    )
    page.get_by_role("searchbox").fill("SOUN")
    expect(page.locator(".row:visible .name")).to_have_text(["sound"])
    for name in AWKWARD_NAMES:
        page.goto(plant.url)
        page.get_by_text(name, exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(card(page, "Stream")).to_contain_text("never")
        assert page.locator("img").count() == 0


def test_an_asset_shows_its_evidence_and_plots(page, plant):
    (alarm,) = plant.desk.alarms("broken")
    page.goto(f"{plant.url}/#asset?name=broken")
    expect(page.locator(".alarm th")).to_have_text([seen.test for seen in alarm.evidence])
    expect(page.locator(".plot:not(.waiting)")).to_have_count(8)
    expect(page.locator(".diagnosis b").first).to_have_text(alarm.diagnosis.place)
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text().splitlines())
    assert float(row["mode 1 frequency [Hz]"]) == pytest.approx(24.9, abs=0.2)
    for title in ("Measured against predicted", "Deviatoric force"):
        assert card(page, title).locator("canvas").evaluate(COLOURED) > 0.02
    expect(tip_at(page, "Residual spectrum", 0.2)).to_contain_text("smallest p")


def test_an_open_page_follows_the_stream_and_acknowledges(page, tmp_path, rod_model_path):
    with running_plant(tmp_path, rod_model_path, ["rod"]) as plant:
        page.goto(f"{plant.url}/#asset?name=rod")
        expect(page.locator(".title .badge")).to_have_text("No verdict")
        plant.publish("rod", RodRun(seed=1, damage=20, onset_s=4), 12)
        button(page, "Acknowledge").click()
        page.get_by_label("Your name").fill("<b>night shift</b>")
        button(page, "Confirm").click()
        expect(page.locator(".alarm")).to_contain_text("acknowledged by <b>night shift</b>")
        expect(button(page, "Acknowledge")).to_have_count(0)
        (alarm,) = plant.desk.alarms()
        assert (alarm.state, alarm.acknowledged_by) == ("acknowledged", "<b>night shift</b>")
    expect(page.locator("#connection")).to_contain_text("stale")


def test_an_alarm_replays_with_play_pause_and_seek(page, plant):
    page.goto(f"{plant.url}/#alarms")
    page.locator(".alarm").get_by_role("link", name="Replay").click()
    slider, reading = page.get_by_role("slider"), page.locator(".reading")
    button(page, "Go to").click()
    expect(reading).to_contain_text("Damage")
    assert 6 < float(slider.input_value()) <= 16
    slider.fill("3")
    expect(reading).to_contain_text("Healthy")

    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    button(page, "Play").click()
    page.clock.run_for(1000)
    button(page, "Pause").click()
    page.clock.run_for(1000)
    assert float(slider.input_value()) == pytest.approx(4, abs=0.1)


def test_an_uploaded_recording_is_replayed_or_its_fault_named(page, plant, tmp_path):
    write_table(tmp_path / "run 7.csv", RodRun(seed=1, damage=20, onset_s=4).record(12).channels)
    write_table(tmp_path / "other.csv", {"a": np.arange(5000.0) % 7})
    before = plant.desk.asset("sound")
    page.goto(f"{plant.url}/#replay")
    page.get_by_label("Asset").select_option("sound")
    page.get_by_label("Recording").set_input_files(tmp_path / "other.csv")
    expect(page.locator(".error")).to_contain_text("other.csv: no channel named 'force'")
    page.get_by_label("Recording").set_input_files(tmp_path / "run 7.csv")
    expect(page.locator(".title", has_text="run 7.csv")).to_contain_text("Damage")
    assert plant.desk.asset("sound") == before


def test_a_report_plots_the_values_that_it_was_given(page, tmp_path):
    name = AWKWARD_NAMES[3]
    model = made_up.model([name, "v"])
    report = HtmlReport(model, name)
    report.follow("empty")
    replayed = made_up.report(names=model.outputs, findings=[Finding("damage", "raised", 500, (name,), name)])
    replayed.trace.measured[4, 10:12, 0] = -7, 9
    replayed.score[4] = 3.5
    report.follow(name)(replayed)
    report.write(tmp_path / "report.html")

    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1, .file, .alarm > p")).to_have_text([name] * 3)
    expect(tip_at(page, "Health score", 0.5)).to_have_text("0.50 s · 3.50")
    expect(tip_at(page, "Measured against predicted", 0.5)).to_have_text("0.50 s · -7 to 9")
    expect(tip_at(page, "Residual spectrum", 0.5)).to_have_text("0.50 s · smallest p 1e-6 at 103 Hz")
    assert card(page, "Residual spectrum").locator("canvas").evaluate(COLOURED) > 0.01
    assert page.locator("img").count() == 0
    button(page, "empty").click()
    expect(page.locator(".reading")).to_contain_text("No verdict")


def test_the_replay_command_writes_a_report_and_the_database(page, influxd, tmp_path, rod_model_path):
    write_table(tmp_path / "run.csv", RodRun(seed=1, damage=20, onset_s=4).record(12).channels)
    outputs = ["--report", tmp_path / "run.html", "--influxdb", influxd.url, "--bucket", "command"]
    outputs += ["--trends", tmp_path / "trends.csv", "--limit", "mode=1,fall_percent=5"]
    run_twin("replay", rod_model_path, tmp_path / "run.csv", *outputs)
    page.goto((tmp_path / "run.html").as_uri())
    expect(page.locator(".alarm .badge")).to_have_text("Damage")
    (row,) = csv.DictReader((tmp_path / "trends.csv").read_text().splitlines())
    (point,) = influxd.rows("command", """SELECT * FROM twin_mode WHERE "mode" = '2'""")
    assert float(row["mode 2 damping corrected [%]"]) == pytest.approx(point["corrected_damping_percent"])
    assert len(influxd.rows("command", "SELECT judged FROM twin_health")) == 12 * 8
    assert influxd.rows("command", "SELECT * FROM twin_alarm")[0]["kind"] == "damage"
