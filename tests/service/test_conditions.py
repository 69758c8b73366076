"""A slow temperature beside the rod's channels, however it is sent."""

import json
import struct
from dataclasses import replace

import numpy as np
import pytest

from tests.service.conftest import Timeline
from tests.service.rig import RATE_HZ
from tests.service.test_payloads import BEAM, packets, write
from tests.wire.devices import START_S, cp_block, cp_metadata, sparkplug
from twin.service.link import Message
from twin.service.samples import standing
from twin.service.store.sample_log import SampleLog
from twin.signals import Frame
from twin.wire import encode_binary

BLOCK, BLOCKS = 256, 12
SENT = {0: 20.0, 4: 21.5, 9: 19.0}
"""By the block that it comes before."""
EXPECTED = np.repeat([20.0, 21.5, 19.0], BLOCK * np.array([4, 5, 3]))


@pytest.fixture(scope="module")
def warm_model_path(rod_model, tmp_path_factory):
    """Its twin ignores the temperature: these tests end at the sample log."""
    units = rod_model.units | {"temperature": "degC"}
    path = tmp_path_factory.mktemp("model") / "warm.twin"
    replace(rod_model, conditions=("temperature",), units=units).save(path)
    return path


@pytest.fixture(scope="module")
def blocks(healthy, rod_model):
    whole = {name: np.concatenate([each.channels[name] for each in healthy]) for name in rod_model.channels}
    return [{name: row[n * BLOCK :][:BLOCK] for name, row in whole.items()} for n in range(BLOCKS)]


def time_s(number):
    return START_S + number * BLOCK / RATE_HZ


def own(number, block, **more):
    channels = {name: values.tolist() for name, values in block.items()} | more
    return json.dumps({"index": number * BLOCK, "time": time_s(number), "channels": channels})


def binary(number, block):
    return encode_binary(Frame(number * BLOCK, block, time_s(number)))


def lines(number, block):
    rows = (",".join(f"{name}={row[n]}" for name, row in block.items()) for n in range(BLOCK))
    return "".join(
        f"vib {row} {START_S * 10**9 + (number * BLOCK + n) * 10**9 // RATE_HZ}\n"
        for n, row in enumerate(rows)
    )


def spark(number, values):
    metrics = ([(1, name), (4, 31), (16, np.asarray(row, float).tobytes())] for name, row in values.items())
    return BEAM("DDATA"), sparkplug(round(time_s(number) * 1000), number, *metrics)


def cp_sens(number, block):
    return [(f"rig/{name}/data", cp_block(number * BLOCK, row, kind="f8")) for name, row in block.items()]


WAYS = {
    "own, a bare number on its own topic": (
        '["rig/vib", "rig/temperature"]',
        lambda n, block: [("rig/vib", binary(n, block))],
        lambda n, value: [("rig/temperature", str(value))],
    ),
    "own, on its own topic with its own counter": (
        '"rig/#"',
        lambda n, block: [("rig/vib", binary(n, block))],
        lambda n, value: [
            ("rig/air", encode_binary(Frame(n // 4, {"Temperature": np.array([value])}, time_s(n))))
        ],
    ),
    "own, alone on the same topic": (
        '"rig"',
        lambda n, block: [("rig", binary(n, block))],
        lambda n, value: [("rig", own(0, {}, temperature=[value]))],
    ),
    "own, as plain JSON in kelvin on the same topic": (
        '"rig"',
        lambda n, block: [("rig", binary(n, block))],
        lambda n, value: [("rig", json.dumps({"name": "temperature", "value": value + 273.15, "unit": "K"}))],
    ),
    "own, a single value now and then": (
        '"rig"',
        lambda n, block: [("rig", own(n, block, **({"temperature": SENT[n]} if n in SENT else {})))],
        None,
    ),
    "own, at every sample": (
        '"rig"',
        lambda n, block: [("rig", binary(n, block | {"temperature": EXPECTED[n * BLOCK :][:BLOCK]}))],
        None,
    ),
    "JSON lists, at every sample": (
        '"rig"',
        lambda n, block: [
            (
                "rig",
                json.dumps(
                    {"t": time_s(n), "temperature": [EXPECTED[n * BLOCK]] * BLOCK}
                    | json.loads(own(n, block))["channels"]
                ),
            )
        ],
        None,
    ),
    "Telegraf, stamped and a block early": (
        '"telegraf/#"',
        lambda n, block: [("telegraf/vib", lines(n, block))],
        lambda n, value: [("telegraf/air", f"air temperature={value} {round(time_s(n) * 1e3)}000000")],
    ),
    "Sparkplug": (
        f'"{BEAM("DDATA")}"',
        lambda n, block: [spark(n, block)],
        lambda n, value: [spark(n, {"temperature": [value]})],
    ),
    "CP-SENS, at a rate of its own": (
        '"rig/+/data"',
        lambda n, block: (
            [(f"rig/{name}/metadata", cp_metadata(RATE_HZ, "", "double")) for name in block if not n]
            + cp_sens(n, block)
        ),
        lambda n, value: [
            ("rig/temperature/metadata", cp_metadata(1, "degC", "double")),
            ("rig/temperature/data", struct.pack("<HHQQQd", 28, 2, 0, 0, n, value)),
        ],
    ),
}


def messages_of(way, blocks):
    _, fast, slow = WAYS[way]
    messages = []
    for number, block in enumerate(blocks):
        for due in [0] * (not number) + [number + 1] if "early" in way else [number]:
            messages += slow(due, SENT[due]) if slow and due in SENT else []
        messages += fast(number, block)
    return messages


def logged(timeline):
    runs = SampleLog(timeline.journal, "rod-1", RATE_HZ).runs(0, 2**62)
    return np.concatenate([run.frame.channels["temperature"] for run in runs])


@pytest.mark.parametrize("way", WAYS)
def test_each_value_stands_from_its_own_sample_and_costs_no_other(way, blocks, warm_model_path, tmp_path):
    timeline = Timeline(write(tmp_path, warm_model_path, f"topic = {WAYS[way][0]}"))
    messages = packets(messages_of(way, blocks))
    timeline.engine.take(messages[: (cut := len(messages_of(way, blocks[:8])))])
    timeline.wait(1)
    timeline.restart()
    timeline.engine.take(messages[cut:])
    assert len(logged(timeline)) == BLOCK * BLOCKS, "no time has passed, so nothing may be waiting"
    timeline.wait(1)
    status = timeline.status()
    assert (status.samples, status.gaps, status.restarts, status.rejected) == (BLOCK * BLOCKS, 0, 0, 0)
    assert (status.late, status.duplicates, status.problem, status.status) == (0, 0, None, "healthy")
    np.testing.assert_allclose(logged(timeline), EXPECTED, rtol=1e-6)
    timeline.journal.close()


def test_a_missing_or_silent_condition_is_named_and_raises_nothing(
    blocks, warm_model_path, tmp_path, monkeypatch
):
    monkeypatch.setattr(standing, "FIRST_DUE_S", 0.3)
    monkeypatch.setattr(standing, "SECOND_DUE_S", 0.6)
    timeline = Timeline(write(tmp_path, warm_model_path, 'topic = "rig"'))

    def problem_after(numbers, *before):
        timeline.engine.take([*before, *(Message("rig", binary(n, blocks[n])) for n in numbers)])
        timeline.restart()
        timeline.wait(1)
        return timeline.status().problem

    assert problem_after([0, 1]) is None
    assert "no value of the condition temperature" in problem_after([2])
    # A repeat is known as one, although the temperature beside it has changed.
    assert problem_after([1, 2, 3], Message("rig", b'{"temperature": 7}', retained=True)) is None
    assert "temperature has been silent" in problem_after(range(4, BLOCKS))
    assert (timeline.book.alarms(), timeline.status().duplicates, logged(timeline)[-1]) == ([], 2, 7)

    timeline.now_s += 40
    timeline.engine.take([Message("rig", b'{"temperature": 8}')])
    timeline.wait(0)
    assert timeline.status().status == "no-data"
    timeline.journal.close()


def test_a_short_vibration_channel_is_still_refused(blocks, warm_model_path, tmp_path):
    timeline = Timeline(write(tmp_path, warm_model_path, 'topic = "rig"'))
    timeline.engine.take(packets([("rig", own(0, blocks[0], x16=[1, 2]))]))
    assert "'x16' has 2 samples but" in timeline.status().problem
    timeline.journal.close()


def test_one_thermometer_serves_a_fleet_and_other_assets(blocks, warm_model_path, tmp_path):
    other = f'[[assets]]\nname = "rod-1"\nmodel = "{warm_model_path}"\ntopic = ["lone", "site/temperature"]'
    entry = f'topic = ["site/+/vib", "site/temperature"]\n{other}'
    timeline = Timeline(write(tmp_path, warm_model_path, entry, "rod {1}"))
    sent = [[(topic, binary(n, blocks[n])) for topic in ("site/a/vib", "site/b/vib", "lone")] for n in (0, 1)]
    timeline.engine.take(packets([("site/temperature", "3"), *sent[0], ("site/temperature", "4"), *sent[1]]))
    values = {
        name: each.intake.stream.conditions["temperature"].value
        for name, each in timeline.engine.assets.items()
    }
    assert values == {"rod-1": 4, "rod a": 4, "rod b": 4}
    timeline.journal.close()
