import csv
import json
import queue
import re
from dataclasses import replace

import numpy as np
import pytest

from simulators import uav
from tests.flights.logs import write
from tests.flights.made_up import LATITUDE, Sortie
from tests.support import run_twin
from twin.demo.broker import embedded_broker
from twin.errors import InputError
from twin.flights.review import review
from twin.readers import read
from twin.wire import decode
from twin.wire.mqtt import Broker
from twin.writers import write_frames

pytestmark = pytest.mark.filterwarnings("ignore::twin.errors.DataWarning")


def test_a_folder_with_a_broken_file_gives_every_output_with_names_as_text(tmp_path):
    name = "=<script>\x1b[2J"
    write(tmp_path / "today" / name / "a.bin", Sortie(1, 40, pull_g=4.4))
    write(tmp_path / "today/owl/a.ulg", Sortie(2, 40))
    (tmp_path / "today/owl/b.ulg").write_bytes(b"not a log")
    outputs = ["--report", "today/page.html", "--csv", "today/flights.csv"]
    shown = run_twin("flights", "today", *outputs, cwd=tmp_path).stdout
    assert shown.startswith(r"Inspect =<script>\x1b[2J (2 flights of 2 airframes")
    assert "b.ulg: not read" in shown
    assert [path.name for path in tmp_path.iterdir()] == ["today"]
    told = run_twin("flights", "today", *outputs, "--json", "--fail-on-alarm", cwd=tmp_path, status=1).stdout
    assert (json.loads(told)["inspect"], len(json.loads(told)["unread"])) == ([name], 1)
    page, table = ((tmp_path / path).read_text() for path in outputs[1::2])
    rows = list(csv.DictReader(table.splitlines()))
    assert [(row["airframe"], row["status"]) for row in rows] == [
        (f"'{name}", "inspect"),
        ("owl", "ok"),
        ("", "unread"),
    ]
    assert "4.4 g" in page
    assert not re.search("<script|https?:", page)
    assert f"{LATITUDE:.3f}"[:-1] not in page + table + told + shown


def test_bad_requests_name_their_cause_and_overwrite_nothing(tmp_path):
    (tmp_path / "a.csv").write_text("time,force\n0,1\n1,2\n")
    for given, options, message in [
        ([], {}, "give flight logs"),
        ([tmp_path / "none"], {}, "no such file"),
        ([tmp_path], {}, "none of accel_z, airspeed"),
        ([tmp_path], {"outputs": [tmp_path / "a.csv"]}, "one of the files to read"),
    ]:
        with pytest.raises(InputError, match=message):
            review(given, **options)


def test_fatigue_counts_once_for_named_airframes_and_ranks_them(tmp_path, judge, uav_fleet_path):
    calm = Sortie(1, 60, gust_g=0.05)
    write(tmp_path / "today/calm/a.bin", calm)
    write(tmp_path / "today/calm/a.tlog", calm)
    write(tmp_path / "today/stranger/a.bin", Sortie(2, 60))
    for seed in (3, 4):
        write(
            tmp_path / f"today/rough/{seed}.ulg",
            replace(calm, seed=seed, gust_g=0.3, start_s=calm.start_s + 999 * seed),
        )
    assert not any(each["fatigue"] for each in judge("today").values())
    models = {"calm": uav_fleet_path, "rough": uav_fleet_path}
    airframes = judge("today", models=models)
    total, flights = airframes["rough"]["fatigue"], airframes["rough"]["flights"]
    assert airframes["stranger"]["fatigue"] is None
    assert (total["rank"], total["flights"], airframes["calm"]["fatigue"]["flights"]) == (1, 2, 1)
    assert 0 < total["low"] < total["damage"] < total["high"]
    assert total["damage"] == pytest.approx(sum(each["fatigue"]["damage"] for each in flights), rel=0.1)
    assert judge("today", models=models)["rough"]["fatigue"] == total
    with pytest.raises(InputError, match="but the airframes are"):
        judge("today", models={"clam": uav_fleet_path})


def test_a_gauges_alarm_stays_when_the_model_is_not_named_again(tmp_path, judge, uav_model_path):
    write_frames(tmp_path / "uav/a.csv", uav.Flight(uav.Airframe.draw(1), 8, 100, 0.3).frames(10_000), 20)
    for models in ({"uav": uav_model_path}, {}):
        assert [each["kind"] for each in judge("uav", models=models)["uav"]["reasons"]] == ["gauges"]


def test_a_published_log_arrives_whole_at_the_given_rate(tmp_path):
    path, messages = write(tmp_path / "a.tlog", Sortie(1, 20)), queue.Queue()
    expected = read(path, 20)
    with embedded_broker() as url:
        client = Broker.at(url).connect()
        client.on_message = lambda _client, _data, message: messages.put(decode(message.payload))
        client.on_subscribe = lambda *_: messages.put(None)
        client.subscribe("uav", qos=1)
        messages.get(timeout=30)
        run_twin("publish", path, "--mqtt", url, "--topic", "uav", "--rate", 20, "--speed", 0)
        frames = sorted(
            (messages.get(timeout=30) for _ in range(0, len(expected), 5)), key=lambda frame: frame.index
        )
        client.disconnect()
        client.loop_stop()
    received = {
        name: np.concatenate([frame.channels[name] for frame in frames]) for name in frames[0].channels
    }
    np.testing.assert_equal(received, expected.channels)
    assert frames[4].time_s - frames[0].time_s == pytest.approx(1)
