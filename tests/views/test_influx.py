import shutil
import time
from contextlib import closing
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from tests.support import free_port, require
from tests.views import made_up
from tests.views.influxd import Influxd
from tests.views.made_up import AWKWARD_NAMES, ORIGIN_S, RATE_HZ
from twin.alarms.alarm import Alarm
from twin.errors import InputError
from twin.findings import Finding
from twin.outputs.decimation import Records
from twin.outputs.influx import InfluxSink, alarm_lines, replay_writer, report_lines
from twin.outputs.sink import DeliveryError, RejectedError
from twin.outputs.timed import TimedReport

ORIGIN_NS = int(ORIGIN_S) * 10**9


def send(url, bucket, body, **options):
    with closing(InfluxSink(url, bucket, **options)) as sink:
        sink.send(body)


def lines(report, asset="rod"):
    return report_lines(asset, TimedReport(report, ORIGIN_S, RATE_HZ))


def test_a_report_reads_back_from_a_database_that_did_not_exist(influxd):
    report = made_up.report()
    report.trace.measured[4, 17, 0] = 25.0
    bucket = 'new "db"; x'
    for _ in range(2):
        send(influxd.url, bucket, lines(report))

    health = influxd.rows(bucket, "SELECT * FROM twin_health")
    assert [row["time"] - ORIGIN_NS for row in health] == [n * 100_000_000 for n in range(1, 11)]
    assert {(row["score"], row["judged"], row["format"]) for row in health} == {(0.25, 1, 1)}
    (spike,) = influxd.rows(bucket, "SELECT max(measured), predicted, channel FROM twin_signal")
    assert (spike["time"], spike["max"], spike["channel"]) == (ORIGIN_NS + 417_000_000, 25, "x")
    assert spike["predicted"] == pytest.approx(report.trace.mean[4, 17, 0])
    signals = influxd.rows(bucket, "SELECT * FROM twin_signal")
    assert 8 <= len(signals) <= 60
    assert all(row["low"] < row["predicted"] < row["high"] for row in signals)
    (band,) = influxd.rows(bucket, "SELECT max(evidence), hz FROM twin_spectrum")
    assert (band["max"], band["hz"]) == (6, "102.5")


def test_every_step_keeps_its_extremes_however_the_stream_is_cut(influxd):
    report, records, body = made_up.report(100), Records(), b""
    for start, stop in ((0, 1), (1, 1), (1, 27), (27, 100)):
        body += report_lines("rod", TimedReport(made_up.cut(report, start, stop), ORIGIN_S, RATE_HZ), records)
    assert sorted(body.splitlines()) == sorted(lines(report).splitlines())
    send(influxd.url, "steps", body)
    where = f"channel = 'v' AND time >= {ORIGIN_NS} AND time < {ORIGIN_NS} + 10s"
    query = f"SELECT min(measured), max(predicted) FROM twin_signal WHERE {where} GROUP BY time(2s)"
    rows, trace = influxd.rows("steps", query), report.trace
    assert [row["min"] for row in rows] == pytest.approx(trace.measured[..., 1].reshape(5, -1).min(axis=1))
    assert [row["max"] for row in rows] == pytest.approx(trace.mean[..., 1].reshape(5, -1).max(axis=1))


def test_missing_and_infinite_values_are_left_out(influxd):
    report = made_up.report(3)
    report.judged[0], report.score[0], report.rarity_hours[:2] = False, np.nan, (np.nan, np.inf)
    for part in (report.trace.measured, report.trace.mean, report.trace.low, report.trace.high):
        part[0] = np.nan
    report.trace.measured[1, 5] = np.inf
    report.spectra[0].p_values[:, :10] = np.nan
    report.spectra[0].p_values[:, 30] = 0
    send(influxd.url, "holes", lines(report))
    health = influxd.rows("holes", "SELECT judged, score FROM twin_health")
    assert [(row["judged"], row["score"]) for row in health] == [(0, None), (1, 0.25), (1, 0.25)]
    assert influxd.rows("holes", "SELECT * FROM twin_signal")[0]["time"] >= ORIGIN_NS + 100_000_000


def test_names_stay_text(influxd):
    stored = {name: name for name in AWKWARD_NAMES}
    stored |= {"ends with\\": "ends with\uff3c", "a 1\nother,b=c d=1": "a 1\u240aother,b=c d=1"}
    for name in stored:
        alarm = Alarm("1", name, "damage", "firing", "warning", ORIGIN_S, ORIGIN_S, name)
        send(
            influxd.url, "names", lines(made_up.report(1, names=[name]), name) + alarm_lines(alarm, "firing")
        )
    assert len(influxd.rows("names", "SHOW MEASUREMENTS")) == 4
    found = {(row["asset"], row["channel"]) for row in influxd.rows("names", "SELECT * FROM twin_signal")}
    assert found == {(name, name) for name in stored.values()}
    messages = {row["message"] for row in influxd.rows("names", "SELECT * FROM twin_alarm")}
    assert messages == {name.replace("\n", "\u240a") for name in stored}


def test_a_partial_write_is_not_to_be_retried(influxd):
    with pytest.raises(RejectedError, match="partial write"):
        send(influxd.url, "partial", b"good value=1 1\nbad value=\n")
    assert len(influxd.rows("partial", "SELECT * FROM good")) == 1


def test_the_password_of_version_1(tmp_path):
    require(shutil.which("influxd"), "influxd is not installed")
    with Influxd(tmp_path, auth=True) as server:
        server.rows("", "CREATE USER ops WITH PASSWORD 'se:same' WITH ALL PRIVILEGES")
        with pytest.raises(DeliveryError, match="401") as refusal:
            send(server.url, "twin", b"a value=1 1\n", token="ops:guessed")
        assert not isinstance(refusal.value, RejectedError)
        send(server.url, "twin", b"a value=1 1\n", token="ops:se:same")
        assert len(server.rows("twin", "SELECT * FROM a", auth=("ops", "se:same"))) == 1


@pytest.mark.parametrize(
    ("org", "path", "query"),
    [("my org", "/api/v2/write", {"org": ["my org"], "bucket": ["a&b"]}), (None, "/write", {"db": ["a&b"]})],
)
def test_the_requests_that_versions_2_and_3_document(stub, org, path, query):
    send(stub.url, "a&b", b"a value=1 1\n", org=org, token="t0ken==")
    (request,) = stub.requests
    address = urlsplit(request.path)
    assert (request.method, address.path, parse_qs(address.query)) == ("POST", path, query)
    assert (request.headers["Authorization"], request.body) == ("Token t0ken==", b"a value=1 1\n")


@pytest.mark.parametrize("status", [301, 401, 404, 429, 503])
def test_failures_are_worth_retrying_and_never_show_the_token(stub, status):
    stub.answer = lambda request: (status, f"not with {request.headers['Authorization']}")
    with pytest.raises(DeliveryError, match=str(status)) as failure:
        send(stub.url, "twin", b"a value=1\n", token="t0ken")
    assert not isinstance(failure.value, RejectedError)
    assert "t0ken" not in str(failure.value)


def test_a_database_that_is_down_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(DeliveryError, match=f"{url} cannot be reached"):
        send(url, "twin", b"a value=1\n")


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1", "http://ops:s3cret@127.0.0.1:1", "http://127.0.0.1:1/?p=s3cret", "http://["]
)
def test_a_bad_address_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match="InfluxDB's URL") as refusal:
        InfluxSink(url, "twin")
    assert "s3cret" not in str(refusal.value)


def test_a_replay_writes_its_alarms_and_ends_now_if_it_has_no_date(influxd):
    findings = [Finding("damage", "raised", 300, message="softer"), Finding("damage", "cleared", 800)]
    report = made_up.report(findings=findings)
    report = replace(report, rarity_hours=np.where((report.ends >= 500) & (report.ends < 800), 1e6, 1.0))
    before_s = time.time()
    with replay_writer(influxd.url, "replay", asset="a", model=made_up.model(), start_s=0) as write:
        write(report)
    alarms = influxd.rows("replay", "SELECT * FROM twin_alarm")
    end_ns = influxd.rows("replay", "SELECT last(score) FROM twin_health")[0]["time"]
    assert before_s - 1e-3 <= end_ns / 1e9 <= time.time()
    assert [(row["state"], row["severity"], (end_ns - row["time"]) / 1e9) for row in alarms] == [
        ("firing", "warning", pytest.approx(0.7, abs=1e-5)),
        ("escalated", "critical", pytest.approx(0.5, abs=1e-5)),
        ("resolved", "critical", pytest.approx(0.2, abs=1e-5)),
    ]


def test_a_long_replay_goes_out_in_whole_lines_as_it_runs(stub):
    report = made_up.report(9000)
    with replay_writer(stub.url, "b", asset="rod", model=made_up.model(), start_s=ORIGIN_S) as write:
        write(report)
        assert len(stub.requests) >= 2
    assert all(len(each.body) < 1_001_000 and each.body.endswith(b"\n") for each in stub.requests)
    assert b"".join(each.body for each in stub.requests) == lines(report)
