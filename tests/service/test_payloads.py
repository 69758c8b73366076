"""Other people's payloads and fleets on a wildcard, through the engine and through Mosquitto."""

import json
from itertools import pairwise

import numpy as np
import pytest

from simulators.rod import RodRun
from tests.service.conftest import GROSS, HOOK, Timeline
from tests.service.rig import RATE_HZ, connected
from tests.support import wait_until
from tests.wire.devices import START_S, cp_block, cp_metadata, sparkplug, unit_property
from twin.errors import InputError
from twin.monitor import Monitor
from twin.service import operating
from twin.service.config import load_config
from twin.service.link import Message
from twin.service.listener import Listener
from twin.service.running import Service
from twin.service.store.baselines import set_baseline
from twin.signals import Frame
from twin.wire import encode_binary

SAMPLES = 4096
SMALLER = {"N": "mN", "m": "mm", "m/s": "mm/s"}
BEAM = "spBv1.0/plant/{}/edge1/beam".format


@pytest.fixture(scope="module")
def rod(rod_model):
    """Two seconds, damaged from the first on."""
    channels = RodRun(seed=2, damage=GROSS, onset_s=1).record(SAMPLES / RATE_HZ).channels
    return {name: channels[name] for name in rod_model.channels}


def as_cp_sens(rod, units):
    messages = [
        (f"daq/{number}/raw/data", cp_block(start, 1000 * values[start : start + 128], kind="f8"))
        for start in range(0, SAMPLES, 128)
        for number, values in enumerate(rod.values(), 1)
    ]
    metadata = [
        (f"daq/{number}/raw/metadata", cp_metadata(RATE_HZ, SMALLER[units[name]], "double"))
        for number, name in enumerate(rod, 1)
    ]
    mapping = ", ".join(f'{name} = "{number}"' for number, name in enumerate(rod, 1))
    return f'topic = "daq/+/raw/data"\nchannels = {{ {mapping} }}', metadata + messages


def as_sparkplug(rod, units):
    declared = [
        [(1, name), (2, n), (4, 31), unit_property(SMALLER[units[name]])] for n, name in enumerate(rod)
    ]
    messages = [(BEAM("DBIRTH"), sparkplug(START_S * 1000, 0, *declared))]
    for seq, start in enumerate(range(0, SAMPLES, 128), 1):
        metrics = (
            [(2, n), (16, (1000 * row[start : start + 128]).tobytes())] for n, row in enumerate(rod.values())
        )
        messages.append((BEAM("DDATA"), sparkplug(START_S * 1000 + start * 1000 // RATE_HZ, seq, *metrics)))
    return f'topic = "{BEAM("DDATA")}"', messages


def rows(rod):
    return [dict(zip(rod, row, strict=True)) for row in np.array(list(rod.values())).T.tolist()]


def as_telegraf(rod, _):
    fields = (",".join(f"{name}={value}" for name, value in row.items()) for row in rows(rod))
    lines = [
        f"vib,host=pi {each} {START_S * 10**9 + n * 10**9 // RATE_HZ}\n" for n, each in enumerate(fields)
    ]
    return 'topic = "telegraf/#"', [
        ("telegraf/pi/vib", "".join(lines[n : n + 32])) for n in range(0, SAMPLES, 32)
    ]


def as_plain_json(rod, _):
    return 'topic = "imu"', [("imu", json.dumps({k.upper(): v for k, v in row.items()})) for row in rows(rod)]


def write(folder, model, entry, name="rod-1", url="mqtt://127.0.0.1:1"):
    path = folder / "twin.toml"
    path.write_text(
        f'[mqtt]\nurl = "{url}"\nreorder_s = 0.5\n[[assets]]\nname = "{name}"\nmodel = "{model}"\n{entry}\n'
    )
    return path


def packets(messages):
    return [
        Message(topic, payload.encode() if isinstance(payload, str) else payload, packet=number)
        for number, (topic, payload) in enumerate(messages, 1)
    ]


@pytest.mark.parametrize("device", [as_cp_sens, as_sparkplug, as_telegraf, as_plain_json])
def test_each_sample_is_judged_once_and_as_in_a_replay_across_kills(
    device, rod, rod_model, rod_model_path, tmp_path
):
    entry, messages = device(rod, rod_model.units)
    timeline, messages = Timeline(write(tmp_path, rod_model_path, entry)), packets(messages)
    cuts = [0, *(len(messages) * share // 100 + 1 for share in (11, 58)), len(messages)]
    for start, stop in pairwise(cuts):
        unacknowledged = [each._replace(again=True) for each in messages[max(start - 7, 0) : start]]
        timeline.engine.take(unacknowledged + messages[start:stop])
        timeline.wait(0)
        timeline.restart()
    timeline.wait(5)
    status = timeline.status()
    assert (status.samples, status.gaps, status.restarts, status.rejected) == (SAMPLES, 0, 0, 0)
    replay = Monitor(rod_model).feed(Frame(0, rod))
    np.testing.assert_allclose(np.concatenate([each.score for each in timeline.reports]), replay.score, 1e-6)
    assert (
        [each.kind for each in replay.findings]
        == [each.kind for each in timeline.book.alarms()]
        == ["damage"]
    )
    timeline.journal.close()


def test_a_unit_that_cannot_convert_and_an_unknown_channel_are_named(rod, rod_model_path, tmp_path):
    _, messages = as_plain_json(rod, None)
    timeline = Timeline(write(tmp_path, rod_model_path, 'topic = "imu"\nchannels.x16.unit = "V"'))
    timeline.engine.take(packets(messages[:300]))
    assert timeline.status().backlog_samples == 0 and "x16 is in V, which cannot" in timeline.status().problem
    timeline.journal.close()
    for entry, cause in (('channels.x17 = "a"', "no channel 'x17'"), ("rate_hz = 100", "model's is 2048 Hz")):
        with pytest.raises(InputError, match=cause):
            Timeline(write(tmp_path, rod_model_path, f'topic = "fleet/+"\n{entry}', "{1}"))


def test_a_fleets_assets_appear_stay_and_are_limited(rod, rod_model_path, tmp_path, caplog):
    odd = "<b>'{1}\";.."
    follower = HOOK + 'assets = ["rod {1}"]\n' + HOOK.replace('"hook"', '"one"') + 'assets = ["rod b"]'
    entry = f'topic = "site/+/raw"\nmax_assets = 2\nignore = ["rod retired"]\n{follower}'
    timeline = Timeline(write(tmp_path, rod_model_path, entry, "rod {1}"))
    assert timeline.engine.assets == {}
    with pytest.raises(InputError, match="no fleet has yet heard an asset named 'rod b'"):
        timeline.config.asset("rod b")
    timeline.wait(1000)
    damaged, quiet = (
        encode_binary(Frame(0, rod)),
        encode_binary(Frame(0, {k: v[:512] for k, v in rod.items()})),
    )
    timeline.engine.take([Message("site/old/raw", damaged, retained=True)])
    heard = {"retired": damaged, "line\u2028break": damaged, odd: damaged, "b": quiet, "c": damaged}
    timeline.engine.take(Message(f"site/{name}/raw", payload) for name, payload in heard.items())
    timeline.wait(1)
    assert "rod c is not monitored: rod {1} is at its max_assets, 2" in caplog.text
    assert "line\\u2028break/raw is not monitored" in caplog.text
    assert {(each["asset"], each["kind"]) for each in timeline.notices()} == {(f"rod {odd}", "damage")}

    timeline.restart()
    assert list(timeline.engine.assets) == [f"rod {odd}", "rod b"]
    assert "silenced" in operating.silence(timeline.config, f"rod {odd}", "1s", "me", "")
    assert len(set_baseline(timeline.journal, timeline.config.asset(f"rod {odd}"), None, "me")) == 1
    timeline.wait(31)
    assert [each["message"] for each in timeline.notices("one")] == ["no samples on site/b/raw for 30 s"]
    timeline.journal.close()


def test_an_entry_of_its_own_takes_an_asset_from_its_fleet(rod_model_path, tmp_path):
    own = f'topic = "site/+/raw"\n[[assets]]\nname = "b"\nmodel = "{rod_model_path}"\ntopic = "site/a/raw"'
    timeline = Timeline(write(tmp_path, rod_model_path, own, "{1}"))
    routes = timeline.engine.routes
    assert routes.filters == ["site/+/raw"]
    assert [[each.name for each in routes.of(f"site/{n}/raw")] for n in "abc"] == [["b"], [], ["c"]]
    assert "another asset has that name" in routes.take_refusals()[0]
    timeline.journal.close()


def send(url, messages, **options):
    with connected(url) as client:
        for sent in [client.publish(topic, payload, **options) for topic, payload in messages]:
            sent.wait_for_publish(60)


def status_at(service, name, samples):
    def status():
        return next(
            (each for each in service.desk.assets() if each.name == name and each.samples >= samples), None
        )

    wait_until(lambda: service.wait(0) or status())
    return status()


def test_a_cp_sens_fleet_on_mosquitto_and_a_changed_filter(rod, rod_model, rod_model_path, tmp_path, broker):
    entry, messages = as_cp_sens(rod, rod_model.units)
    messages = [(f"rig-a/{topic}", payload) for topic, payload in messages]
    send(broker.url, messages[:5], qos=1, retain=True)
    config = load_config(write(tmp_path, rod_model_path, entry.replace('"daq', '"+/daq'), "{1}", broker.url))
    with Service(config) as service:
        assert service.wait_subscribed(60)
        send(broker.url, messages[5:83], qos=1)
        status_at(service, "rig-a", 1792)
    send(broker.url, messages[83:120], qos=1)
    config = load_config(
        write(tmp_path, rod_model_path, entry.replace('"daq', '"rig-a/daq'), "rig-a", broker.url)
    )
    with Service(config) as service:
        assert service.wait_subscribed(60)
        send(broker.url, [("rig-b/daq/1/raw/data", b"unheard"), *messages[120:]], qos=1)
        status = status_at(service, "rig-a", SAMPLES)
    assert (status.status, status.samples, status.messages, status.duplicates) == ("damage", SAMPLES, 160, 0)


def test_a_sparkplug_node_is_asked_for_its_birth_on_mosquitto(
    rod, rod_model, rod_model_path, tmp_path, broker
):
    entry, (birth, *data) = as_sparkplug(rod, rod_model.units)
    config = load_config(write(tmp_path, rod_model_path, entry + "\nrebirth = true", url=broker.url))
    with Service(config) as service, connected(broker.url) as node:
        commands = []
        node.on_message = lambda _client, _data, message: commands.append(message.payload)
        node.subscribe("spBv1.0/plant/NCMD/edge1")
        assert service.wait_subscribed(60)
        node.publish(*data[0])
        wait_until(lambda: commands)
        for message in birth, *data:
            node.publish(*message)
        status = status_at(service, "rod-1", SAMPLES)
    assert b"Node Control/Rebirth" in commands[0] and len(commands) == 1
    assert (status.status, status.rejected, status.gaps) == ("damage", 1, 0)


def test_what_mosquitto_sends_again_after_a_lost_acknowledgement_counts_once(
    rod, rod_model_path, tmp_path, broker, monkeypatch
):
    entry, messages = as_plain_json(rod, None)
    config = load_config(write(tmp_path, rod_model_path, entry, url=broker.url))
    with monkeypatch.context() as patch:
        patch.setattr(Listener, "acknowledge", lambda *_: None)
        with Service(config) as service:
            assert service.wait_subscribed(60)
            send(broker.url, messages[:1] * 300, qos=1)
            status_at(service, "rod-1", 300)
    with Service(config) as service:
        send(broker.url, messages[:1] * 100, qos=1)
        status = status_at(service, "rod-1", 400)
    assert (status.samples, status.duplicates, status.restarts) == (400, 300, 0)
