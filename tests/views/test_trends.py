import csv
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.views import made_up
from tests.views.made_up import AWKWARD_NAMES
from tests.views.pages import button, card, tip_at
from twin.errors import InputError
from twin.findings import Finding
from twin.outputs.trend_table import trends_writer
from twin.web.report import HtmlReport

MODEL = made_up.model(conditions=("temperature",), units={"temperature": "degC"})


def test_the_csv_has_every_figure_even_of_series_that_begin_late(tmp_path):
    first, second = made_up.reading(500), made_up.reading(1000, 49, "=joint", temperature=30)
    with trends_writer(tmp_path / "trends.csv", MODEL) as follow:
        follow("=a.csv", 100.0)(replace(made_up.report(), readings=(replace(first, regions=()), second)))
    early, late = csv.DictReader((tmp_path / "trends.csv").read_text().splitlines())
    expected = {
        "time [s]": "101.000",
        "mode 1 frequency [Hz]": "48",
        "mode 1 frequency corrected low [Hz]": "48.9",
        "mode 2 damping baseline [%]": "1",
        "'=joint stiffness corrected [%]": "-4",
        "temperature [degC]": "30",
        "file": "'=a.csv",
    }
    assert {name: late[name] for name in expected} == expected
    assert early["'=joint stiffness corrected [%]"] == ""
    with pytest.raises(InputError, match=r"should end in \.csv"), trends_writer(tmp_path / "t.xlsx", MODEL):
        pass


def test_a_report_shows_trends_the_diagnosis_and_the_faulty_channel(page, tmp_path):
    name = AWKWARD_NAMES[3]
    findings = [
        Finding("damage", "raised", 400),
        Finding("sensor-fault", "raised", 600, ("v",), "v is stuck"),
    ]
    readings = tuple(made_up.reading(100 * n, 50 - n / 10, name, 20 + n) for n in range(1, 11))
    diagnoses = made_up.diagnosis(400), made_up.diagnosis(900, -9, name, "growing")
    report = HtmlReport(MODEL, "pier")
    report.follow("run")(replace(made_up.report(findings=findings), readings=readings, diagnoses=diagnoses))
    report.write(tmp_path / "report.html")

    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".diagnosis b")).to_have_text([name, "-9 %", "0.20 s", "growing"])
    trends, estimates = card(page, "Trends"), card(page, "Estimates at the playhead")
    expect(trends.locator("h3")).to_have_text(["Mode 1: frequency (Hz)", "temperature (degC)"])
    expect(tip_at(page, "Trends", 0.5)).to_have_text(
        "0.50 s · 49.5 Hz (49.4 to 49.6) · raw 49 Hz (48.9 to 49.1)"
    )
    expect(estimates.locator("tbody tr").first).to_have_text("Mode 149 Hz-2.00 %2 %")
    button(page, "-4 %").click()
    expect(trends.locator("h3").first).to_have_text(f"{name}: stiffness (%)")
    expect(page.locator("button.faulty")).to_have_text("v · faulty")
    expect(card(page, "At the playhead").first).to_contain_text("monitoring goes on without v")
    page.get_by_role("slider").fill("0.3")
    expect(page.locator("button.faulty")).to_have_count(0)
    expect(estimates).to_contain_text("49.7 Hz")
    assert page.locator("img").count() == 0
