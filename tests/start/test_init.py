import json
import subprocess
import tomllib

import numpy as np
import pytest

from tests.service.rig import Mosquitto
from tests.start.test_record import METADATA, VALUES, cp_sens, frame, send
from twin.errors import InputError
from twin.fitting.roles import Roles
from twin.service.config import load_config
from twin.start.config_text import table
from twin.start.from_broker import init_from_broker
from twin.start.from_files import init_from_files
from twin.wire import encode_json
from twin.writers import write_table


def listened(url, out, messages):
    return "\n".join(init_from_broker(url, out, "#", 0.5, None, None, lambda _: send(url, messages)))


def test_each_device_on_a_broker_becomes_an_asset(broker, tmp_path):
    odd = 'lab/"a\\b" [[x]] é'
    messages = [("cpsens/rig/m1/1/acc/raw/metadata", METADATA), ("lab/status", "online")]
    for step in range(4):
        messages += [cp_sens(number, 32 * step, VALUES[32 * step :][:32]) for number in (1, 2)]
        messages += [("twin/rod-1/telemetry", encode_json(frame(step))), (odd, json.dumps({"x\ny": step}))]
        messages += [("telegraf/pi/vib", f"vib,host=pi ax={step} {18 * 10**17 + step * 10**7}")]
        messages += [(f"esp/{axis}/state", str(step)) for axis in "xy"]
    told = listened(broker.url, out := tmp_path / "twin.toml", messages)
    assert {asset.name: asset.topics for asset in load_config(out).assets} == {
        "cpsens-rig-m1": ("cpsens/rig/m1/1/acc/raw/data", "cpsens/rig/m1/2/acc/raw/data"),
        "esp": ("esp/x/state", "esp/y/state"),
        "lab-a-b-x-é": (odd,),
        "pi-vib": ("telegraf/pi/vib",),
        "rod-1": ("twin/rod-1/telemetry",),
    }
    assert "ax at 100 Hz" in told and "x, y at an unknown rate" in told
    assert "accel at 128 Hz" in told and "Left out: lab/status" in told and "twin record" in told


def test_a_password_is_used_but_not_written(broker, tmp_path, monkeypatch):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "ann", "sesame"], check=True)
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'users'}") as guarded:
        url = guarded.url.replace("//", "//ann:sesame@")
        told = listened(url, out := tmp_path / "twin.toml", [("rig", encode_json(frame(0)))])
        assert "sesame" not in told + out.read_text()
        monkeypatch.setenv("TWIN_MQTT_PASSWORD", "sesame")
        client = load_config(out).mqtt.broker().connect()
        client.disconnect()
        client.loop_stop()


def test_a_silent_broker_gives_no_file(broker, tmp_path):
    with pytest.raises(InputError, match="no samples were heard"):
        listened(broker.url, tmp_path / "twin.toml", [])
    assert not list(tmp_path.iterdir())


def test_any_text_stays_text():
    text = "".join(map(chr, range(0x250))) + '"""\n[mqtt]\N{GRINNING FACE}\u2028'
    assert tomllib.loads(table("[a]", {"b": text, "c": [text]}, text)) == {"a": {"b": text, "c": [text]}}


def test_recordings_that_cannot_be_fitted_still_give_a_configuration(tmp_path):
    write_table(source := tmp_path / "my rig.csv", {"accel": np.ones(100)})

    def init(rate_hz):
        return init_from_files(
            str(source), tmp_path / "twin.toml", None, rate_hz, Roles(), None, None, None, print
        )

    with pytest.raises(InputError, match="--rate"):
        init(None)
    told = "\n".join(init(100))
    (asset,) = load_config(tmp_path / "twin.toml").assets
    assert asset.folder.is_dir() and asset.model == tmp_path / "my-rig.twin"
    assert "accel is constant" in told and f"twin fit '{source}' --rate 100" in told
    asset.model.write_text("mine")
    with pytest.raises(InputError, match="left as it is"):
        init(100)


def test_a_slow_topic_joins_its_device(broker, tmp_path):
    messages = [("pier/air", json.dumps({"t": 1_800_000_000, "temperature": 4})), ("shed/door", "1")]
    messages += [("pier/vibration", encode_json(frame(step))) for step in range(4)]
    told = listened(broker.url, out := tmp_path / "twin.toml", messages)
    topics = {asset.name: asset.topics for asset in load_config(out).assets}
    assert topics == {"pier": ("pier/vibration", "pier/air"), "shed-door": ("shed/door",)}
    assert "at 128 Hz; slow: temperature" in told and "--conditions temperature" in told
