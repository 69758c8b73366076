import itertools
import json
import socket
import threading
from contextlib import contextmanager

import pytest
from typer.testing import CliRunner

from tests.service.rig import Receiver, connected
from tests.start.conftest import RATE_HZ, vibration
from tests.support import free_port
from twin.cli import build_app
from twin.service.config import load_config
from twin.service.running import Service
from twin.signals import Frame
from twin.start import checks
from twin.web import create_app
from twin.wire import encode_binary
from twin.writers import write_table

VALUES = vibration(1, 1)


@pytest.fixture
def config(tmp_path, model_path):
    def write(rest, **sources):
        assets = [
            f'[[assets]]\nname = "{name}"\nmodel = "{model_path}"\n{keys}' for name, keys in sources.items()
        ]
        (path := tmp_path / "twin.toml").write_text("\n".join([*assets, rest]))
        return path

    return write


def checked(path, seconds=30, notify=False):
    return {result.check: result for result in checks.check(path, seconds, notify)}


@contextmanager
def publishing(url, streams):
    """Each topic's channels and rate."""

    def run():
        for index in itertools.count(0, len(VALUES)):
            for topic, (channels, rate_hz) in streams.items():
                client.publish(topic, encode_binary(Frame(index, channels, 1.8e9 + index / rate_hz)), qos=1)
            if done.wait(0.05):
                return

    done = threading.Event()
    with connected(url) as client:
        (thread := threading.Thread(target=run)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def test_every_service_is_written_and_read_beside_a_running_monitor(config, broker, influxd, caplog):
    with Receiver() as hook, publishing(broker.url, {"rig": ({"accel": VALUES}, RATE_HZ)}):
        path = config(
            f'[mqtt]\nurl = "{broker.url}"\nclient_id = "monitor"\n[web]\nport = {free_port()}\n'
            f'[influxdb]\nurl = "{influxd.url}"\nbucket = "checked"\n'
            f'[[subscriptions]]\nname = "hook"\nurl = "{hook.url}"\nkinds = ["no-data"]\n',
            beam='topic = "rig"',
        )
        with Service(load_config(path), create_app) as service:
            assert service.wait_subscribed(60)
            results = checked(path)
            assert service.desk.health().broker_connected and "connection was lost" not in caplog.text
        assert {result.status for result in results.values()} == {"ok"}, results
        assert len(results) == 8 and "the running monitor" in results["web"].detail
        assert len(influxd.rows("checked", "SELECT * FROM twin_check")) == 1
        assert not hook.requests
        assert checked(path, notify=True)["subscription hook"].status == "ok"
        assert [notice["state"] for notice in hook.notices] == ["test"]


def test_streams_are_compared_with_their_models(config, broker):
    streams = {
        "renamed": ({"acel": VALUES}, RATE_HZ),
        "fast": ({"accel": VALUES}, 2 * RATE_HZ),
        "scaled": ({"accel": VALUES / 9.81}, RATE_HZ),
        "Mistyped": ({"accel": VALUES}, RATE_HZ),
    }
    sources = {name.lower(): f'topic = "{name.lower()}"' for name in streams}
    with publishing(broker.url, streams):
        results = checked(config(f'[mqtt]\nurl = "{broker.url}"\n[web]\nenabled = false', **sources), 2)
    for name, status, words in (
        ("renamed", "failed", "acel"),
        ("fast", "failed", "256 Hz"),
        ("scaled", "warning", "times as much"),
        ("mistyped", "warning", "there are messages on Mistyped"),
    ):
        assert results[f"asset {name}"].status == status
        assert words in results[f"asset {name}"].line()


def test_each_failure_has_a_cause_and_a_fix(config, tmp_path):
    (tmp_path / "state").touch()
    (tmp_path / "in").mkdir()
    write_table(tmp_path / "in/1.csv", {"accel [V]": VALUES})
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as taken:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        path = config(
            '[[assets]]\nname = "new"\nmodel = "none.twin"\nfolder = "gone"\n'
            f'[mqtt]\nurl = "mqtt://ann:sesame@{address}"\n[web]\nport = {taken.getsockname()[1]}\n'
            f'[influxdb]\nurl = "http://{address}"\n[heartbeat]\nurl = "http://{address}/sesame"\n'
            f'[[subscriptions]]\nname = "hook"\nurl = "http://{address}/sesame"\n',
            live='topic = "rig"',
            volts='folder = "in"',
        )
        outcome = CliRunner().invoke(build_app(), ["check", str(path), "--json"])
    results = list(map(json.loads, outcome.stdout.splitlines()))
    assert outcome.exit_code == 1 and "sesame" not in outcome.output
    assert [
        result["check"] for result in results if not (result["status"] == "failed" and result["fix"])
    ] == [
        "configuration",
        "model beam.twin",
    ]
    assert len(results) == 11


def test_a_service_that_never_answers_does_not_hold_up_the_rest(config, tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "PATIENCE_S", 1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        rest = f'[web]\nenabled = false\n[influxdb]\nurl = "http://127.0.0.1:{mute.getsockname()[1]}"'
        assert "in time" in checked(config(rest, beam='folder = "."'), 0.1)["influxdb"].detail


def test_a_wrong_configuration_exits_with_2(config):
    outcome = CliRunner().invoke(build_app(), ["check", str(config("", beam='topik = "rig"'))])
    assert outcome.exit_code == 2 and "did you mean 'topic'" in outcome.stdout


def test_a_condition_that_has_not_come_is_only_a_warning(broker, tmp_path, warm_model_path):
    assets = [
        f'[[assets]]\nname = "{name}"\nmodel = "{warm_model_path}"\ntopic = "{name}/#"' for name in "ab"
    ]
    (path := tmp_path / "twin.toml").write_text(
        "\n".join([f'[mqtt]\nurl = "{broker.url}"', "[web]\nenabled = false", *assets])
    )
    with connected(broker.url) as client:
        client.publish("a/temperature", "12", qos=1, retain=True).wait_for_publish(60)
    with publishing(broker.url, {f"{name}/vib": ({"accel": VALUES}, RATE_HZ) for name in "ab"}):
        results = checked(path, seconds=1.5)
    assert (results["asset a"].status, results["asset b"].status) == ("ok", "warning")
    assert "no value of the condition temperature" in results["asset b"].detail
