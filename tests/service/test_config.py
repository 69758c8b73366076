import re
from pathlib import Path

import pytest

from twin.errors import InputError
from twin.service.config import load_config
from twin.service.notices.subscribers import build_database, build_subscribers

MINIMAL = '[mqtt]\nurl = "mqtt://127.0.0.1"\n[[assets]]\nname = "rod-1"\nmodel = "rod.twin"\ntopic = "a"\n'
HOOK = '[[subscriptions]]\nurl = "http://127.0.0.1:1/s3cret"\n'


def load(folder, text, encoding="utf-8"):
    (folder / "twin.toml").write_bytes(text.encode(encoding))
    return load_config(folder / "twin.toml")


def test_paths_are_relative_to_the_file(tmp_path):
    config = load(tmp_path, MINIMAL.replace("\n", "\r\n"), "utf-8-sig")
    assert (config.store.path, config.assets[0].model) == (tmp_path / "state", tmp_path / "rod.twin")
    assert (config.web.host, config.influxdb, config.subscriptions) == ("127.0.0.1", None, ())


@pytest.mark.parametrize("page", ["configuration", "subscriptions", "payloads"])
def test_the_documented_examples_load(tmp_path, page):
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text()
    examples = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        assert load(tmp_path, example if "[mqtt]" in example else MINIMAL + example).assets


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "assets is missing"),
        (MINIMAL[MINIMAL.index("[[") :], "mqtt is missing"),
        (MINIMAL.replace("topic", "topik"), r"assets\[1\]: unknown key 'topik'; did you mean 'topic'\?"),
        (MINIMAL.replace("url", 'URL = "s3cret"\nurl'), "mqtt: two of its keys differ only in letter case"),
        (MINIMAL + "[influx]\n", "unknown key 'influx'; did you mean 'influxdb'"),
        (MINIMAL.replace("[[assets]]", "[assets]"), r"must be a list: \[\[assets\]\]"),
        (MINIMAL + '[web]\nport = "s3cret"', "web.port: .*integer"),
        (MINIMAL + "[web]\ntoken = s3cret", "not valid TOML: .*line 8"),
        (MINIMAL + '[web]\ntoken = ["s3cret"]', "web.token: it must be a text"),
        (MINIMAL + "[alarms]\nremind_s = nan", "alarms.remind_s"),
        (MINIMAL.replace("rod-1", r"rod\n1"), "no line break"),
        (MINIMAL.replace('"a"', '"a/b+"'), "a wildcard stands for whole levels"),
        (MINIMAL.replace('"a"', '"a/+"').replace("rod-1", "{2}"), "has not that many wildcards"),
        (MINIMAL + "max_assets = 5", "'max_assets' has no meaning for one asset"),
        (MINIMAL + 'folder = "data"', "either a topic or a folder"),
        (MINIMAL + "channels.x = { scal = 2 }", "channels.x: unknown key 'scal'; did you mean 'scale'"),
        (MINIMAL + MINIMAL[MINIMAL.index("[[") :], "2 assets have the name 'rod-1'"),
        (MINIMAL + HOOK + 'assets = ["rod-2"]', "names the asset 'rod-2'"),
        (MINIMAL + HOOK + 'kinds = ["damages"]', r"subscriptions\[1\].kinds\[1\]: .*'damage'"),
        (MINIMAL + HOOK + 'topic = "a"', "'topic' has no meaning for the type 'webhook'"),
        (MINIMAL + HOOK.replace("http", "htpp"), r"subscriptions\[1\]: the URL is not"),
        (MINIMAL + HOOK.replace(":1/", ":"), "the URL must look like"),
        (MINIMAL + HOOK + 'secret = { file = "absent" }', "cannot read the secret in .*absent"),
        (
            MINIMAL + '[influxdb]\nurl = "http://127.0.0.1:1"\npassword = "s3cret"',
            "a username and a password",
        ),
        (MINIMAL.replace("mqtt://", "http://u:s3cret@"), "must look like mqtt://"),
        (MINIMAL.replace("[mqtt]", '[mqtt]\nca_file = "ca.pem"'), "use mqtts://"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as mistake:
        config = load(tmp_path, text)
        config.mqtt.broker()
        build_subscribers(config, monitoring=False)
        build_database(config)
    assert "s3cret" not in str(mistake.value)


def test_secrets_come_from_the_environment_and_from_files(tmp_path, monkeypatch):
    monkeypatch.setenv("USER_NAME", "twin")
    (tmp_path / "password").write_text("s3cret\n")
    login = '[mqtt]\nusername = "plant-${USER_NAME}"\npassword = { file = "password" }'
    config = load(tmp_path, MINIMAL.replace("[mqtt]", login) + HOOK)
    broker = config.mqtt.broker()
    assert (broker.username, broker.password) == ("plant-twin", "s3cret")
    assert "s3cret" not in f"{config!r} {broker!r} {broker}"


def test_letter_case_of_keys_and_stray_spaces_change_nothing(tmp_path):
    clean = (
        MINIMAL + 'format = "json"\nchannels.accZ = { source = "Z", unit = "g" }\n[alarms]\nno_data_s = inf\n'
    )
    clean += HOOK + 'secret = { file = "key" }\nkinds = ["damage"]'
    shouted = re.sub(r"\w+(?= =|\]|\.accZ)", lambda key: key[0].upper(), clean).replace("ACCZ", "accZ")
    spaced = re.sub(r'"(?!mqtt|http)([^" ]+)"', r'" \1 "', shouted).replace("json", "JSON")
    assert repr(load(tmp_path, spaced.replace("\n", " \r\n"), "utf-8-sig")) == repr(load(tmp_path, clean))
