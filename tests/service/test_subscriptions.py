import hashlib
import hmac
import json
import shutil
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import replace

import httpx
import pytest

from tests.service.rig import Receiver, connected, publish, write_config
from tests.support import free_port, require, wait_until
from twin.alarms.alarm import Alarm
from twin.alarms.journal import Journal
from twin.alarms.outbox import Outbox
from twin.findings import Evidence
from twin.outputs.alertmanager import Alertmanager
from twin.outputs.courier import Courier
from twin.outputs.http import Endpoint
from twin.outputs.messaging import Messenger
from twin.outputs.mqtt import MqttOutput
from twin.outputs.notice import Notice
from twin.outputs.sink import DeliveryError
from twin.outputs.webhook import Webhook
from twin.service.config import load_config
from twin.service.notices.subscribers import build_subscribers
from twin.wire.mqtt import Broker

EVIDENCE = Evidence("score", 2.5, 0.5, ("x16",), "stiffness down")
ALARM = Alarm(
    "a1", 'pier/#3 "<b>"', "damage", "firing", "warning", 1.9e9, time.time(), "softer", (), (EVIDENCE,)
)


def body(state, /, **changes):
    return Notice(replace(ALARM, **changes), state, time.time()).to_json()


@pytest.fixture
def outbox(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        yield Outbox(journal)


def test_a_notice_survives_the_outbox():
    notice = Notice(ALARM, "reminder", 5.0)
    assert Notice.from_json(notice.to_json()) == notice


def test_a_webhook_is_signed(hook):
    Webhook(Endpoint(hook.url, token="t0ken"), secret="s3cret").send(body("firing"))
    (request,) = hook.requests
    signature = hmac.new(b"s3cret", request.body, hashlib.sha256).hexdigest()
    assert request.headers["X-Twin-Signature"] == f"sha256={signature}"
    assert request.headers["Authorization"] == "Bearer t0ken"
    assert [hook.notices[0][key] for key in ("id", "asset", "kind", "state")] == [
        "a1",
        ALARM.asset,
        "damage",
        "firing",
    ]


def test_retries_double_and_keep_the_order(outbox, hook):
    courier = Courier("hook", Webhook(Endpoint(hook.url)), outbox)
    for state in ("firing", "resolved"):
        outbox.put("hook", body(state), 0.0)
    hook.status = 503
    assert [courier.attempt() for _ in range(8)] == [1, 2, 4, 8, 16, 32, 60, 60]
    hook.status = 200
    assert [courier.attempt() for _ in range(3)] == [0, 0, None]
    assert hook.states() == ["firing", "resolved"]
    assert {request.body for request in hook.refused} == {hook.requests[0].body}


def test_a_body_that_is_always_rejected_does_not_block_the_rest(outbox, hook, caplog):
    courier = Courier("hook", Webhook(Endpoint(hook.url)), outbox)
    outbox.put("hook", body("firing"), 0.0)
    hook.status = 400
    assert [courier.attempt() for _ in range(4)] == [1, 2, 0, None]
    assert courier.abandoned == 1 and "giving up" in caplog.text


def test_a_subscriber_that_is_down_delays_and_repeats_nothing_for_others(serve, broker, hook, damaged):
    with Receiver(500) as down:
        rest = f'[[subscriptions]]\nurl = "{down.url}"\n[[subscriptions]]\nurl = "{hook.url}"'
        with serve(broker.url, rest=rest):
            publish(broker.url, damaged[:32])
            wait_until(lambda: len(hook.requests) == 2 and down.refused)
            down.status = 200
            wait_until(lambda: len(down.requests) == 2)
    assert hook.states() == down.states() == ["firing", "escalated"]


def test_a_subscriber_keeps_its_name_when_the_file_is_reordered(tmp_path):
    def names(*paths):
        rest = "".join(f'[[subscriptions]]\nurl = "http://127.0.0.1:1/{path}"\n' for path in paths)
        config = load_config(write_config(tmp_path, "rod.twin", rest=rest))
        return [subscriber.name for subscriber in build_subscribers(config, monitoring=False)]

    assert names("a", "b") == names("b", "a")[::-1]
    assert len(set(names("a", "a"))) == 2


def test_the_heartbeat_stops_when_the_monitor_cannot_hear(serve, broker, hook):
    with serve(broker.url, rest=f'[heartbeat]\nurl = "{hook.url}"\nevery_s = 0.02') as service:
        wait_until(lambda: len(hook.requests) >= 3)
        broker.stop()
        wait_until(lambda: not service.desk.health().ok)
        beats = len(hook.requests)
        time.sleep(0.3)
        assert len(hook.requests) <= beats + 1


def listen(client):
    heard = []
    client.on_message = lambda _client, _data, message: heard.append(message)
    client.subscribe("rig/#", 1)
    return heard


def retained(url):
    """What a client that subscribes now is given, up to a marker of its own."""
    with connected(url) as client:
        heard = listen(client)
        client.publish("rig/marker", b"", qos=1)
        wait_until(lambda: any(message.topic == "rig/marker" for message in heard))
    return {message.topic: message.payload for message in heard if message.retain}


def test_a_rig_reads_the_retained_status(serve, broker, damaged):
    def status():
        return json.loads(retained(broker.url).get("rig/rod-1/status", "{}")).get("status")

    with serve(broker.url, rest=f'[[subscriptions]]\nurl = "{broker.url}/rig"'):
        with connected(broker.url) as client:
            heard = listen(client)
            wait_until(lambda: heard)
            publish(broker.url, damaged[:32])
            notices = wait_until(lambda: [each for each in heard if each.topic == "rig/rod-1/alarms"])
        assert json.loads(notices[0].payload)["state"] == "firing"
        broker.stop()
        broker.start()
        wait_until(lambda: status() == "damage")
        assert retained(broker.url)["rig/monitor"] == b"online"
    assert retained(broker.url)["rig/monitor"] == b"offline"


def test_an_assets_name_is_one_level_of_a_topic(broker):
    with closing(MqttOutput(Broker.at(broker.url), "rig", announces=False)) as output:
        output.show({ALARM.asset: b"{}"})
        assert "rig/pier%2F%233%20%22%3Cb%3E%22/status" in retained(broker.url)
        broker.stop()
        with pytest.raises(DeliveryError):
            output.send(body("firing"))


def test_apprise_delivers_and_reports_failure_without_the_url(hook, caplog):
    messenger = Messenger(hook.url.replace("http", "json") + "/s3cret")
    messenger.send(body("escalated", severity="critical"))
    (sent,) = hook.notices
    assert (sent["type"], sent["title"]) == ("failure", f"{ALARM.asset}: damage alarm escalated (critical)")
    assert "stiffness down" in sent["message"]
    hook.status = 500
    with pytest.raises(DeliveryError) as failure:
        messenger.send(body("resolved"))
    assert "s3cret" not in caplog.text + str(failure.value)


def test_alertmanager_is_refreshed_even_when_acknowledged(make_timeline, damaged):
    timeline = make_timeline(
        '[[subscriptions]]\nname = "am"\ntype = "alertmanager"\nurl = "http://127.0.0.1:1"'
    )
    timeline.feed(damaged[:32])
    assert timeline.states(subscriber="am") == ["firing", "escalated"]
    timeline.book.acknowledge(timeline.alarms()[0].id, "night shift")
    timeline.wait(60)
    assert timeline.states(subscriber="am")[2:] == ["reminder"]


def test_a_real_alertmanager_holds_one_alert_for_a_fault(tmp_path):
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    require(program, "Alertmanager is not on PATH")
    (tmp_path / "routes.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
    address = f"127.0.0.1:{free_port()}"
    options = ["--config.file=routes.yml", "--storage.path=data", "--cluster.listen-address="]
    sink = Alertmanager(Endpoint(f"http://{address}"))

    def active():
        with suppress(httpx.TransportError):
            alerts = httpx.get(f"http://{address}/api/v2/alerts", trust_env=False).json()
            return [(alert["labels"]["asset"], alert["labels"]["severity"]) for alert in alerts]

    command = [program, f"--web.listen-address={address}", *options]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: active() == [])
            sink.send(body("firing"))
            assert active() == [(ALARM.asset, "warning")]
            sink.send(body("escalated", severity="critical"))
            assert active() == [(ALARM.asset, "critical")]
            sink.send(body("resolved", severity="critical", state="resolved"))
            assert active() == []
        finally:
            process.kill()
