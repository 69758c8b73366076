"""The service on a real Mosquitto, within the test's process."""

import shutil
import subprocess
import threading

import numpy as np
import pytest

from tests.service.rig import RATE_HZ, TOPIC, Mosquitto, connected, publish, rod_frames, write_config
from tests.support import require, wait_until
from tests.views.influxd import Influxd
from twin.demo.broker import embedded_broker
from twin.errors import InputError
from twin.service.config import load_config
from twin.service.running import Service
from twin.service.tracker import Tracker
from twin.wire import encode_binary, encode_json


def judged(service, samples):
    """The asset's status once that many samples are through."""
    wait_until(lambda: service.wait(0) or service.desk.asset("rod-1").samples >= samples)
    status = service.desk.asset("rod-1")
    assert status.samples == samples
    return status


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
def test_a_broker_that_restarts_with_no_memory_is_subscribed_to_again(serve, broker, healthy, protocol):
    """eclipse-paho/paho.mqtt.python#682"""
    with serve(broker.url, mqtt=f'protocol = "{protocol}"') as service:
        publish(broker.url, healthy[:20])
        judged(service, 20 * 512)
        broker.stop()
        wait_until(lambda: not service.desk.health().ok)
        assert service.desk.health().problems == ("the broker is out of reach",)
        broker.start()
        wait_until(lambda: service.desk.health().ok)
        publish(broker.url, healthy[20:])
        assert judged(service, 48 * 512).status == "healthy"


def test_broken_messages_are_counted_and_stop_nothing(serve, broker, healthy):
    """eclipse-paho/paho.mqtt.python#365"""
    with serve(broker.url) as service:
        first, second = map(encode_json, healthy[:2])
        publish(broker.url, [first, second[:1000], b"", second])
        assert judged(service, 1024).rejected == 2
        assert b'twin_rejected_messages_total{asset="rod-1"} 2.0' in service.desk.metrics()


def test_withheld_blocks_are_one_gap_and_no_damage(serve, broker, healthy, caplog):
    """eclipse-mosquitto/mosquitto#1821"""
    reports = []
    with serve(broker.url, mqtt="reorder_s = 0.2") as service:
        service.desk.watch(lambda _, timed: reports.append(timed.report))
        publish(broker.url, healthy[:20] + healthy[25:])
        status = judged(service, 43 * 512)
    assert (status.gaps, status.lost_samples, status.status, status.alarms) == (1, 2560, "healthy", ())
    assert caplog.text.count("a gap of 2560 samples (1.25 s)") == 1
    ends = np.concatenate([report.ends[report.judged] for report in reports])
    assert not np.any((ends > 20 * 512) & (ends <= 25 * 512))
    assert ends[-1] == 48 * 512


def test_what_is_published_while_the_monitor_is_away_is_judged_once(serve, broker, healthy):
    with serve(broker.url) as service:
        publish(broker.url, healthy[:10])
        judged(service, 10 * 512)
    publish(broker.url, healthy[10:])
    with serve(broker.url) as service:
        assert judged(service, 48 * 512).gaps == 0


def test_a_burst_beyond_the_brokers_queue_loses_nothing_even_while_we_stall(serve, broker):
    """More than Mosquitto lets wait for the socket, less than its queue and our window together."""
    frames = rod_frames((14, 0), samples=16)
    with serve(broker.url) as service:
        stalled, free = threading.Event(), threading.Event()
        service.desk.watch(lambda *_: stalled.set() or free.wait(60))
        publish(broker.url, frames[:16])
        assert stalled.wait(60)
        publish(broker.url, [encode_json(frame) + b" " * 10_000 for frame in frames[16:]])
        free.set()
        assert judged(service, 14 * RATE_HZ).messages == 1792


def test_messages_are_logged_while_a_twin_is_held_up_in_one_step(serve, broker, healthy, monkeypatch):
    free, feed = threading.Event(), Tracker.feed
    monkeypatch.setattr(Tracker, "feed", lambda *both: free.wait(60) and feed(*both))
    with serve(broker.url) as service:
        for count in 2, 20:
            publish(broker.url, healthy[:count])
            wait_until(lambda count=count: service.desk.asset("rod-1").backlog_samples == count * 512)
        free.set()
        judged(service, 20 * 512)


def test_a_full_backlog_leaves_messages_with_the_broker(serve, broker, story):
    with serve(broker.url, mqtt="reorder_s = 0", rest="[store]\nbacklog_mb = 0.1") as service:
        publish(broker.url, story)
        assert judged(service, sum(map(len, story))).gaps == 2


def test_a_retained_message_is_old_news(serve, broker, healthy):
    with connected(broker.url) as client:
        client.publish(TOPIC, encode_binary(healthy[30]), qos=1, retain=True).wait_for_publish()
    with serve(broker.url) as service:
        publish(broker.url, healthy[:2])
        assert judged(service, 1024).messages == 2


def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1(serve, healthy):
    with embedded_broker() as url, serve(url) as service:
        publish(url, healthy[:4])
        judged(service, 2048)


def test_a_broker_that_starts_later_is_waited_for(tmp_path, rod_model_path, needs_mosquitto, caplog):
    broker = Mosquitto(tmp_path)
    with Service(load_config(write_config(tmp_path, rod_model_path, broker.url))) as service:
        wait_until(lambda: "out of reach" in caplog.text)
        with broker:
            assert service.wait_subscribed(60)


def test_an_outage_of_the_database_is_back_filled(serve, broker, damaged, tmp_path):
    require(shutil.which("influxd"), "influxd is not on PATH")
    database, reports = Influxd(tmp_path / "influx"), []
    with serve(broker.url, rest=f'[influxdb]\nurl = "{database.url}"') as service:
        service.desk.watch(lambda _, timed: reports.append(timed.report))
        publish(broker.url, damaged)
        judged(service, 20 * RATE_HZ)
        wait_until(lambda: "InfluxDB takes no deliveries" in service.desk.health().problems)
        with database:
            wait_until(lambda: b'twin_outbox_messages{destination="InfluxDB"} 0.0' in service.desk.metrics())
            (row,) = database.rows("twin", "SELECT count(score) FROM twin_health")
            alarms = database.rows("twin", "SELECT * FROM twin_alarm")
    assert row["count"] == sum(report.judged.sum() for report in reports) > 100
    assert sorted(each["state"] for each in alarms) == ["escalated", "firing"]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Self-signed certificates for the broker and a client, and a password file."""
    require(shutil.which("openssl") and shutil.which("mosquitto_passwd"), "openssl or mosquitto is missing")
    folder = tmp_path_factory.mktemp("keys")
    for name in ("broker", "client"):
        command = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} "
            f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "passwords", "twin", "s3cret"], check=True)
    return folder


def tls_broker(folder, keys, access):
    broker = Mosquitto(folder, f"certfile {keys}/broker.crt\nkeyfile {keys}/broker.key\n{access}")
    broker.url = broker.url.replace("mqtt", "mqtts")
    return broker


def test_tls_with_a_password(serve, keys, tmp_path, healthy, monkeypatch, rod_model_path):
    trust, login = f'ca_file = "{keys}/broker.crt"\n', 'username = "twin"\npassword = "${PASSWORD}"'
    with tls_broker(tmp_path, keys, f"password_file {keys}/passwords") as broker:
        monkeypatch.setenv("PASSWORD", "s3cret")
        with serve(broker.url, mqtt=trust + login) as service:
            publish(broker.url, healthy, username="twin", password="s3cret", ca_file=keys / "broker.crt")
            judged(service, 48 * 512)
        monkeypatch.setenv("PASSWORD", "wr0ng")
        for settings, cause in ((trust + login, "Not authorized"), (login, "certificate verify failed")):
            config = load_config(write_config(tmp_path, rod_model_path, broker.url, mqtt=settings))
            with pytest.raises(InputError, match=cause) as refusal, Service(config) as service:
                service.wait(60)
            assert "wr0ng" not in str(refusal.value)


def test_tls_with_a_certificate(serve, keys, tmp_path, healthy):
    files = {
        "ca_file": keys / "broker.crt",
        "cert_file": keys / "client.crt",
        "key_file": keys / "client.key",
    }
    access = f"cafile {keys}/client.crt\nrequire_certificate true\nuse_identity_as_username true"
    settings = "\n".join(f'{key} = "{path}"' for key, path in files.items())
    with tls_broker(tmp_path, keys, access) as broker, serve(broker.url, mqtt=settings) as service:
        publish(broker.url, healthy[:4], **files)
        judged(service, 2048)
