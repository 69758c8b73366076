"""The installed commands, as an operator runs them."""

import json
import resource
import shutil
import socket

import pytest

from tests.service.crashes import survive
from tests.service.rig import RATE_HZ, START_S, TOPIC, Process, Receiver, publish, write_config
from tests.support import require, run_twin, wait_until
from twin.errors import InputError
from twin.service.config import load_config
from twin.service.console import expected_false_alarms
from twin.service.operating import silence
from twin.service.running import Service
from twin.service.settings import WebSettings
from twin.service.web_server import WebServer
from twin.wire import encode_json


def listed(config, *options):
    return [json.loads(line) for line in run_twin("alarms", config, "--json", *options).stdout.splitlines()]


def test_from_a_fault_to_its_repair(tmp_path, rod_model_path, broker, hook, damaged):
    shutil.copy(rod_model_path, tmp_path / "rod.twin")
    config = tmp_path / "twin.toml"
    config.write_text(
        f'[mqtt]\nurl = "{broker.url}"\n[[assets]]\nname = "rod-1"\nmodel = "rod.twin"\ntopic = "{TOPIC}"\n'
        f'[[subscriptions]]\nurl = "{hook.url}/hook/s3cret"\n'
    )
    with Process(config) as monitor:
        monitor.ready()
        assert "at most one in 720 hours" in monitor.errors
        publish(broker.url, map(encode_json, damaged))
        monitor.wait_for(
            lambda: "escalated" in hook.states() and monitor.metric("twin_samples_total") == 20 * RATE_HZ
        )
        (alarm,) = listed(config, "--acknowledge", hook.notices[0]["id"], "--by", "night shift")
        assert (alarm["asset"], alarm["kind"], alarm["state"]) == ("rod-1", "damage", "acknowledged")
        assert 4 < alarm["time"] - START_S < 6
        assert f"rod-1: damage alarm firing (warning) [{alarm['id']}]" in monitor.output
        assert "another monitor is already running" in run_twin("run", config, status=2).stderr
        assert alarm["id"] in run_twin("baseline", config, "rod-1", "--by", "fitter").stdout
        monitor.wait_for(lambda: "resolved" in hook.states())
        assert monitor.terminate() == 0
    assert hook.states() == ["firing", "escalated", "resolved"]
    assert "by night shift" in monitor.output and "set by fitter" in monitor.output
    assert "s3cret" not in monitor.output + monitor.errors
    table = run_twin("alarms", config, "--silence", "rod-1", "--for", "2h", "--note", "works").stdout
    assert "resolved by fitter" in table and "rod-1 is silenced until" in table


def test_sigterm_flushes_the_database(tmp_path, rod_model_path, broker, healthy):
    """influxdata/influxdb-client-python#504"""
    with Receiver() as database:
        rest = f'[influxdb]\nurl = "{database.url}"\nflush_s = 60'

        def points():
            return sum(request.body.count(b"twin_health") for request in database.requests)

        with Process(write_config(tmp_path, rod_model_path, broker.url, rest=rest)) as monitor:
            monitor.ready()
            publish(broker.url, healthy[:1])
            monitor.wait_for(lambda: points() == 2)
            publish(broker.url, healthy[1:6])
            monitor.wait_for(lambda: monitor.metric("twin_samples_total") == 6 * 512)
            assert points() == 2
            assert monitor.terminate() == 0
        assert points() == 12


def test_a_store_that_cannot_grow_ends_the_process_and_loses_nothing(
    tmp_path, rod_model_path, broker, story, serve
):
    """eclipse-paho/paho.mqtt.python#365: a worker dies, and the process with it."""
    with Process(write_config(tmp_path, rod_model_path, broker.url)) as monitor:
        monitor.ready()
        resource.prlimit(monitor.popen.pid, resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
        publish(broker.url, story)
        assert monitor.popen.wait(60) == 1
    assert "disk is full" in monitor.errors and "Traceback" not in monitor.errors
    with serve(broker.url, mqtt="reorder_s = 0.5") as service:
        wait_until(lambda: service.desk.asset("rod-1").samples == sum(map(len, story)))
        assert [alarm.state for alarm in service.desk.alarms()] == ["firing", "resolved"]


def test_any_workers_death_ends_the_service(serve, broker, healthy):
    with pytest.raises(ZeroDivisionError), serve(broker.url) as service:
        service.desk.watch(lambda *_: 1 / 0)
        publish(broker.url, healthy[:2])
        assert service.wait(60)


def test_kills_and_restarts_change_nothing(tmp_path, rod_model_path, needs_mosquitto):
    require(shutil.which("influxd"), "influxd is not on PATH")
    found, expected, repeats = survive(tmp_path, rod_model_path, kills=3, restarts=1, seed=1)
    assert found == expected
    assert found.alarms and repeats <= 3


def test_listing_needs_no_secret_and_makes_no_store(tmp_path):
    config = write_config(tmp_path, "absent.twin", url="${TWIN_NOT_SET}")
    assert listed(config) == []
    assert not (tmp_path / "state").exists()
    with (
        pytest.raises(InputError, match="mqtt: the environment variable TWIN_NOT_SET"),
        Service(load_config(config)),
    ):
        pass


@pytest.mark.parametrize(
    ("target", "duration", "cause"), [("rod-9", "1h", "neither an asset"), ("rod-1", "5", "not a duration")]
)
def test_a_silence_that_would_do_nothing_is_refused(tmp_path, target, duration, cause):
    with pytest.raises(InputError, match=cause):
        silence(load_config(write_config(tmp_path, "rod.twin")), target, duration, "night shift", "")


def test_notify_says_what_arrived(tmp_path, hook):
    with Receiver(503) as down:
        rest = "".join(
            f'[[subscriptions]]\nname = "{name}"\nurl = "{url}/s3cret"\n'
            for name, url in (("down", down.url), ("up", hook.url))
        )
        result = run_twin("notify", write_config(tmp_path, "rod.twin", rest=rest), status=1)
    assert result.stdout == "down: it answered 503 Service Unavailable\nup: delivered\n"
    assert hook.states() == ["test"]


def test_false_alarm_rates_add_up():
    assert "one in 240 hours (36.5 a year), and 0.2 a year" in expected_false_alarms([720, 360])


def test_another_address_than_loopback_needs_a_token():
    with pytest.raises(InputError, match="needs a token"):
        WebServer(WebSettings(host="0.0.0.0"))


def test_a_port_in_use_is_refused_if_chosen_and_avoided_if_not(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port} is in use"):
            WebServer(WebSettings(port=port))
        monkeypatch.setattr("twin.service.web_server.DEFAULT_PORT", port)
        server = WebServer(WebSettings())
        server.close()
    assert server.url.startswith("http://127.0.0.1:") and not server.url.endswith(f":{port}")
