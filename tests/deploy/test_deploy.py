"""The deployment files, through the programs that read them. No container is started."""

import os
import queue
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import typer.main
import yaml

from tests.support import TWIN, free_port, require, wait_until
from twin.cli import build_app
from twin.service.config import load_config
from twin.signals import Frame
from twin.wire.mqtt import Broker
from twin.wire.publishing import publish

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
TOPIC = "twin/rod-1/telemetry"


def run(*command, **options):
    require(shutil.which(command[0]), f"{command[0]} is not installed")
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture
def deploy(tmp_path):
    return shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))


@pytest.fixture
def services(deploy):
    run("sh", deploy / "make-env.sh", check=True)
    return yaml.safe_load(run("docker-compose", "config", cwd=deploy, check=True).stdout)["services"]


def test_compose_refuses_to_start_without_secrets(deploy):
    result = run("docker-compose", "config", cwd=deploy)
    assert result.returncode != 0
    assert "make-env.sh" in result.stderr


def test_every_secret_is_new_private_and_kept(deploy, services):
    made = dict(line.split("=") for line in (deploy / ".env").read_text().split())
    del made["COMPOSE_PROJECT_NAME"]
    assert len(set(made.values())) == len(made)
    assert min(map(len, made.values())) == 48
    assert (deploy / ".env").stat().st_mode & 0o077 == 0
    used = {
        value.split(":")[-1]
        for service in services.values()
        for name, value in service.get("environment", {}).items()
        if re.search("PASSWORD|TOKEN|KEY", name)
    }
    assert used == set(made.values())
    assert run("sh", deploy / "make-env.sh").returncode == 1


def test_ports_are_published_on_loopback_only():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    assert {port.split(":")[0] for service in services for port in service.get("ports", ())} == {"127.0.0.1"}


def test_the_monitors_configuration_matches_the_stack(services, monkeypatch):
    for name, value in services["twin"]["environment"].items():
        monkeypatch.setenv(name, value)
    config = load_config(DEPLOY / "twin.toml")
    assert config.mqtt.broker().password == services["mosquitto"]["environment"]["MQTT_TWIN_PASSWORD"]
    assert config.influxdb.password.reveal() == services["influxdb"]["environment"]["INFLUXDB_USER_PASSWORD"]
    assert config.web.token.reveal() == os.environ["TWIN_WEB_TOKEN"]


def test_the_stacks_commands_are_understood():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    lines = [
        *re.findall(r"^twin (.*)", services["fit"]["command"][0], re.M),
        services["simulator"]["command"],
    ]
    assert len(lines) == 3
    for line in lines:
        command, words = typer.main.get_command(build_app()), shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("twin", words)


def test_the_systemd_unit_is_valid(tmp_path):
    unit = tmp_path / "twin.service"
    unit.write_text((DEPLOY / "systemd/twin.service").read_text().replace("/opt/twin/bin/twin", TWIN))
    result = run("systemd-analyze", "verify", unit)
    assert result.returncode == 0
    assert "twin.service" not in result.stderr


@pytest.fixture
def mosquitto(tmp_path):
    """Runs the shipped files, moved to a folder and a loopback port of the test's. Gives a way to log in."""
    require(shutil.which("mosquitto"), "Mosquitto is not installed")
    port = free_port()
    for folder in ("config", "data"):
        (tmp_path / folder).mkdir()
    for file in (DEPLOY / "mosquitto").iterdir():
        text = file.read_text().replace("/mosquitto/", f"{tmp_path}/")
        text = text.replace("listener 1883", f"user root\nlistener {port} 127.0.0.1")
        (tmp_path / "config" / file.name).write_text(text)

    def login(user):
        return Broker.at(f"mqtt://127.0.0.1:{port}", user, user and f"{user}-secret")

    def answers():
        with suppress(ConnectionError), connected(login("rig")):
            return True

    @contextmanager
    def running():
        passwords = {"MQTT_TWIN_PASSWORD": "twin-secret", "MQTT_RIG_PASSWORD": "rig-secret"}
        with subprocess.Popen(["sh", tmp_path / "config/start.sh"], env=os.environ | passwords) as process:
            try:
                wait_until(answers)
                yield login
            finally:
                process.terminate()

    return running


@contextmanager
def connected(broker, **options):
    client, arrived = broker.new_client(**options), queue.Queue()
    client.on_subscribe = lambda *_: arrived.put("subscribed")
    client.on_message = lambda _client, _data, message: arrived.put(message.payload)
    broker.connect(client)
    try:
        yield client, arrived
    finally:
        client.disconnect()
        client.loop_stop()


def send(broker, topic, numbers):
    frames = (Frame(number, {}) for number in numbers)
    publish(frames, 1, broker, topic, lambda frame: b"%d" % frame.index, speed=0)


def test_mosquitto_keeps_a_long_queue_through_a_restart(mosquitto):
    session = {"client_id": "monitor", "clean_session": False}
    with mosquitto() as login:
        with connected(login("twin"), **session) as (client, arrived):
            client.subscribe(TOPIC, qos=1)
            assert arrived.get(timeout=30) == "subscribed"
        send(login("rig"), TOPIC, range(3000))
    with mosquitto() as login, connected(login("twin"), **session) as (_, arrived):
        assert [int(arrived.get(timeout=30)) for _ in range(3000)] == list(range(3000))


def test_mosquitto_wants_a_login_and_a_rig_cannot_forge_a_status(mosquitto):
    with mosquitto() as login:
        for stranger in (None, "admin"):
            with pytest.raises(ConnectionError, match="authorized"):
                login(stranger).connect()
        with connected(login("twin")) as (client, arrived):
            client.subscribe("twin/#", qos=1)
            assert arrived.get(timeout=30) == "subscribed"
            send(login("rig"), "twin/rod-1/status", [1])
            send(login("rig"), TOPIC, [2])
            assert arrived.get(timeout=30) == b"2"
