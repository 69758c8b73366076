import importlib.util
import json
import os
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support import free_port, require, run_twin
from tests.views import made_up
from tests.views.made_up import AWKWARD_NAMES, ORIGIN_S, RATE_HZ
from twin.alarms.alarm import Alarm
from twin.outputs.fatigue import FlightSum
from twin.outputs.grafana.dashboards import dashboards
from twin.outputs.influx import InfluxSink, alarm_lines, fatigue_line, report_lines
from twin.outputs.timed import TimedReport

PROVISIONING = Path(__file__).parents[2] / "deploy/grafana/provisioning"
FLEET, ASSET, FATIGUE, SURFACE, TRENDS = ALL = dashboards()


def interpolate(query, name):
    """Fill in the variables as Grafana does."""
    pattern = re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", name)
    during = f"time >= {int(ORIGIN_S)}000ms and time <= {int(ORIGIN_S) + 60}000ms"
    query = query.replace("$timeFilter", during).replace("$__interval", "1s").replace("${mode:regex}", "1")
    return re.sub(r"\$\{(asset|channel):regex\}", lambda _: pattern, query)


def queries(dashboard):
    return [
        *(target["query"] for panel in dashboard["panels"] for target in panel["targets"]),
        *(annotation["target"]["query"] for annotation in dashboard["annotations"]["list"]),
        *(variable["query"] for variable in dashboard["templating"]["list"]),
    ]


@pytest.fixture(scope="module")
def ask(influxd):
    """Asset number n has the score n, a channel of its own name, two flights and a past alarm."""
    with closing(InfluxSink(influxd.url, "grafana")) as sink:
        for number, name in enumerate(AWKWARD_NAMES):
            report = made_up.report(30, names=[name], score=float(number))
            flights = made_up.wear(0, 1000, number * 1e-6), made_up.wear(2000, 3000, 3e-6, landed=False)
            report = replace(made_up.pictured(report, [number + 1] * 30), wear=flights)
            readings = (made_up.reading(1000, 49 - number, name, temperature=30),)
            report = replace(report, readings=readings, diagnoses=(made_up.diagnosis(1000, place=name),))
            sink.send(report_lines(name, TimedReport(report, ORIGIN_S, RATE_HZ)))
            flown = FlightSum()
            for flight in flights:
                flown = flown.plus(flight, RATE_HZ)
                sink.send(fatigue_line(name, flown.fatigue, ORIGIN_S + flight.end / RATE_HZ))
            alarm = Alarm(str(number), name, "damage", "firing", "warning", ORIGIN_S + 1, ORIGIN_S, "softer")
            alarm = replace(alarm, resolved_time=ORIGIN_S + 2, acknowledged_at=ORIGIN_S + 30)
            changes = ["firing", "acknowledged", "resolved"]
            sink.send(b"".join(alarm_lines(alarm, change) for change in changes))
    return lambda query, name="": influxd.rows("grafana", interpolate(query, name))


@pytest.mark.parametrize("dashboard", ALL, ids=lambda dashboard: dashboard["uid"])
def test_dashboards_fit_grafanas_schema(shared, dashboard):
    schema = json.loads((shared / "data/grafana/dashboard.jsonschema.json").read_text())
    jsonschema.validate(dashboard, schema)
    for panel in dashboard["panels"]:
        jsonschema.validate(panel, schema | {"$ref": "#/definitions/Panel"})


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_every_query_finds_data_on_the_real_database(ask, name):
    for query in {query for dashboard in ALL for query in queries(dashboard)}:
        rows = ask(query, name)
        assert any(
            value is not None for row in rows for key, value in row.items() if key not in ("time", "hz")
        ), query
        if "${asset" in query:
            assert {row.get("asset", name) for row in rows} == {name}


def test_panels_show_the_right_values(ask):
    worst, latest = (ask(panel["targets"][0]["query"]) for panel in FLEET["panels"][:2])
    assert {row["asset"]: row["score"] for row in worst} == {name: n for n, name in enumerate(AWKWARD_NAMES)}
    assert [row["state"] for row in latest] == ["resolved"] * len(AWKWARD_NAMES)
    assert {row["max"] for row in ask(ASSET["panels"][0]["targets"][0]["query"], AWKWARD_NAMES[2])} == {2}


def test_the_trends_have_raw_and_corrected_values(ask):
    _, regions, frequency, _, diagnoses = (
        [ask(target["query"], AWKWARD_NAMES[1]) for target in panel["targets"]] for panel in TRENDS["panels"]
    )
    name = AWKWARD_NAMES[1]
    assert [rows[0]["mean"] for rows in frequency] == [47, 48, 47.9, 48.1, 50]
    assert [(row["region"], row["mean"]) for row in regions[0]] == [(name, -8)]
    assert [(row["place"], row["size_low"]) for row in diagnoses[0]] == [(name, -9)]


def test_the_ranking_and_the_flights_have_their_intervals(ask):
    ranked = {row["asset"]: row for row in ask(FATIGUE["panels"][0]["targets"][0]["query"])}
    for number, name in enumerate(AWKWARD_NAMES):
        figures = [ranked[name][key] for key in ("low", "damage", "high", "flights")]
        assert figures == pytest.approx([*((number + 3) * 1e-6 * factor for factor in (0.5, 1, 2)), 2])
    flights = ask(SURFACE["panels"][-1]["targets"][0]["query"], AWKWARD_NAMES[2])
    assert [(row["damage"], row["landed"], row["outside_share"]) for row in flights] == [
        (2e-6, 1, 0.1),
        (3e-6, 0, 0.1),
    ]


def test_the_picture_pivots_into_an_ordered_grid_that_keeps_its_peak(ask):
    """Grafana orders a pivot's rows and columns by their first appearance."""
    picture = SURFACE["panels"][0]
    rows, pivot = (
        ask(picture["targets"][0]["query"], AWKWARD_NAMES[2]),
        picture["transformations"][0]["options"],
    )
    across, down = (
        list(dict.fromkeys(row[pivot[key]] for row in rows)) for key in ("columnField", "rowField")
    )
    assert (across, down, len(rows)) == (sorted(across), sorted(down), len(across) * len(down))
    (peak,) = [row for row in rows if row[pivot["valueField"]]]
    assert (peak["value"], peak["row_at"], peak["column_at"]) == (-3, pytest.approx(0.5, abs=0.1), 100)


def test_the_provisioned_files_are_current(tmp_path):
    run_twin("grafana", "export", tmp_path)
    exported, provisioned = (
        {path.name: path.read_text() for path in folder.iterdir()}
        for folder in (tmp_path, PROVISIONING / "dashboards/twin")
    )
    assert exported == provisioned
    (source,) = yaml.safe_load((PROVISIONING / "datasources/twin.yaml").read_text())["datasources"]
    assert {panel["datasource"]["uid"] for each in ALL for panel in each["panels"]} == {source["uid"]}
    (provider,) = yaml.safe_load((PROVISIONING / "dashboards/twin.yaml").read_text())["providers"]
    assert (
        PROVISIONING / Path(provider["options"]["path"]).relative_to("/etc/grafana/provisioning")
    ).is_dir()


def install(url, status=0):
    require(importlib.util.find_spec("grafana_client"), "the grafana extra is not installed")
    secrets = {"TWIN_GRAFANA_TOKEN": "glsa_secret", "TWIN_INFLUXDB_TOKEN": "influx_secret"}
    result = run_twin(
        "grafana", "install", url, "--influxdb", "http://db:8086", status=status, env=os.environ | secrets
    )
    assert "_secret" not in result.stdout + result.stderr
    return result


def test_install_creates_and_then_updates(stub):
    stored = {"/g/api/datasources": [], "/g/api/folders": [], "/g/api/dashboards/db": []}

    def grafana(request):
        path = request.path.partition("?")[0]
        if request.method == "POST":
            stored[path].append(json.loads(request.body))
        return 200, json.dumps(stored[path] if request.method == "GET" else {})

    stub.answer = grafana
    for _ in range(2):
        assert f"{stub.url}/g/d/twin-fleet" in install(f"{stub.url}/g").stdout
    (source,), (folder,), posted = stored.values()
    assert (source["url"], source["jsonData"]["dbName"]) == ("http://db:8086", "twin")
    assert source["secureJsonData"] == {"httpHeaderValue1": "Token influx_secret"}
    assert posted == 2 * [
        {"dashboard": each, "folderUid": folder["uid"], "overwrite": True} for each in dashboards()
    ]
    assert [each.path for each in stub.requests if each.method == "PUT"] == [
        "/g/api/datasources/uid/twin-influxdb"
    ]
    assert {each.headers["Authorization"] for each in stub.requests} == {"Bearer glsa_secret"}


def test_install_names_what_went_wrong(stub):
    stub.answer = lambda request: (401, '{"message": "Invalid API key"}')
    assert "refused the token" in install(stub.url, status=2).stderr
    assert "cannot be reached" in install(f"http://127.0.0.1:{free_port()}", status=1).stderr
