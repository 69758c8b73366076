"""Other people's payloads, with as few settings as each allows."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from influxdb_client import Point

from tests.wire.devices import START_S, Ear, cp_block, cp_metadata, proto, sparkplug, unit_property
from twin.errors import InputError
from twin.wire.limits import MAX_PAYLOAD_BYTES, MAX_TEXT_BYTES
from twin.wire.sparkplug_messages import rebirth_command

CP = "cpsens/rig/m1/1/acc/raw/"
CP_BLOCK = bytes.fromhex(
    "1c00 0200 00f1536500000000 0065cd1d00000000 0004000000000000 0000803f 000000c0 0000003f"
)
BEAM = "spBv1.0/plant/{}/edge1/beam".format
BIRTH = sparkplug(START_S * 1000, 1, [(1, "acc/z"), (2, 7), (4, 30), unit_property("g")])
DATA = bytes.fromhex("08f4d395ffbc31 1214 1007 18f4d395ffbc31 820108 0000803f000000c0 1802")
LINE = r"vib,host=pi,site=north\ pier ax=0.25,n=7i,ok=true 1700000000500000000"
METRIC = (
    '{"fields":{"ax":0.25,"n":7,"ok":true},"name":"vib","tags":{"host":"pi","site":"north pier"},'
    '"timestamp":1700000000}'
)
GATEWAY = '{"timestamp":1700000000900,"values":[{"id":"beam.z","v":9.81,"q":true,"t":1700000000500}]}'
IMU = '{"accX":0.1,"accY":0.0,"accZ":9.8,"timestamp":"%s"}'
XYZ = {"accX": [0.1], "accY": [0.0], "accZ": [9.8]}


@pytest.mark.parametrize("metadata_first", [True, False])
def test_cp_sens_needs_no_settings(metadata_first):
    messages = [(CP + "metadata", cp_metadata(256.0)), (CP + "data", CP_BLOCK)]
    ear = Ear(CP + "data").hear(messages if metadata_first else messages[::-1])
    assert ear.lists() == {"ch1": [1.0, -2.0, 0.5]}
    assert (ear.frames[0].index, ear.frames[0].time_s) == (1024, 1700000000.5)
    assert (ear.decoder.format, ear.decoder.rate_hz, ear.decoder.units) == ("cp-sens", 256, {"ch1": "m/s^2"})


def test_cp_sens_in_doubles_big_endian_and_with_one_channels_metadata():
    ear = Ear("cpsens/#").hear([(CP + "metadata", cp_metadata(256.0, "g", "double"))], retained=True)
    topics = CP, "cpsens/rig/m2/1/acc/raw/", "cpsens/rig/m1/3/force/raw/"
    ear.hear((at + "data", cp_block(0, [0.1, n], order=">", kind="f8")) for n, at in enumerate(topics))
    assert ear.lists() == {"m1/1": [0.1, 0], "m2/1": [0.1, 1], "ch3": [0.1, 2]}
    assert ear.decoder.units == {"m1/1": "g", "m2/1": "g"} and ear.frames[0].time_s is None


def test_a_slower_cp_sens_channel_that_is_not_wanted_is_no_mistake():
    slow = "cpsens/rig/m1/2/temp/raw/"
    ear = Ear("cpsens/#", ["ch1"], 256).hear([(CP + "data", CP_BLOCK)])
    ear.restart()
    ear.hear([(CP + "metadata", cp_metadata(256.0)), (slow + "metadata", cp_metadata(1.0))])
    assert ear.hear([(slow + "data", CP_BLOCK)]).lists() == {"ch1": [1.0, -2.0, 0.5]}


def test_cp_sens_never_guesses_a_rate():
    ear = Ear(CP + "data", ["ch1"], 256).hear([(CP + "data", CP_BLOCK)], step_s=100)
    assert not ear.frames and "set rate_hz and unit" in ear.said[0]
    with pytest.raises(InputError, match="no CP-SENS metadata has come"):
        ear.hear([(CP + "data", cp_block(0, np.zeros(100_000)))] * 10)
    with pytest.raises(InputError, match="512 Hz, not 256 Hz"):
        ear.hear([(CP + "metadata", cp_metadata(512.0)), (CP + "data", CP_BLOCK)])
    told = Ear(CP + "data", rate_hz=256, unit="g").hear([(CP + "data", CP_BLOCK)])
    assert told.lists() == {"ch1": [1.0, -2.0, 0.5]} and told.decoder.units == {"ch1": "g"}


@pytest.mark.parametrize(("time_at", "time_s"), [("first", 1700000000.5), ("last", 1700000000.49)])
def test_a_sparkplug_array_is_named_by_its_birth(time_at, time_s):
    ear = Ear(BEAM("DDATA"), rate_hz=100, time_at=time_at).hear([(BEAM("DBIRTH"), BIRTH)])
    ear.restart()
    assert ear.hear([("spBv1.0/STATE/scada", "{}"), (BEAM("DDATA"), DATA)]).lists() == {"acc/z": [1.0, -2.0]}
    assert ear.frames[0].time_s == pytest.approx(time_s, abs=1e-5)
    assert (ear.decoder.format, ear.decoder.units) == ("sparkplug", {"acc/z": "g"})


@pytest.mark.parametrize("rebirth", [False, True])
def test_a_new_node_birth_ends_the_aliases_and_only_if_allowed_is_one_asked_for(rebirth):
    ear = Ear(BEAM("DDATA"), rebirth=rebirth)
    ear.hear([(BEAM("DBIRTH"), BIRTH), ("spBv1.0/plant/NBIRTH/edge1", sparkplug(1, 0))])
    for _ in range(3):
        with pytest.raises(InputError, match=r"birth of plant/edge1/beam was not heard.*rebirth = true"):
            ear.hear([(BEAM("DDATA"), DATA)])
    assert ear.decoder.rebirths == ["spBv1.0/plant/NCMD/edge1"] * rebirth
    metric = proto((1, "Node Control/Rebirth"), (3, 5000), (4, 11), (14, 1))
    assert rebirth_command(5.0) == proto((1, 5000), (2, metric))


def test_sparkplug_scalars_signs_quality_and_null():
    birth = sparkplug(1, 0, *([(1, name), (2, n), (4, kind)] for n, (name, kind) in enumerate(
        [("python", 2), ("java", 2), ("long", 4), ("unsigned", 6), ("bad", 10), ("null", 10), ("text", 12)]
    )))  # fmt: skip
    stale = 9, proto((1, "Quality"), (2, proto((1, 3), (3, 500))))
    values = [(10, 65535)], [(10, 2**32 - 1)], [(11, 2**64 - 5)], [(10, 65535)], [(13, 1.5), stale], [(7, 1)]
    data = sparkplug(START_S * 1000, 1, *([(2, n), *each] for n, each in enumerate([*values, [(15, "a")]])))
    ear = Ear(BEAM("+"), rate_hz=10).hear([(BEAM("DBIRTH"), birth), (BEAM("DDATA"), data)])
    expected = {
        "python": [-1],
        "java": [-1],
        "long": [-5],
        "unsigned": [65535],
        "bad": [None],
        "null": [None],
    }
    assert ear.lists() == expected


def test_sparkplug_deaths_and_lost_messages_are_told():
    node = "spBv1.0/plant/{}/edge1".format
    ear = Ear("spBv1.0/plant/#", rate_hz=10)
    births = [(node("NBIRTH"), sparkplug(1, 255, [(1, "bdSeq"), (4, 8), (11, 4)]))]
    ear.hear([*births, (node("NDATA"), sparkplug(2, 0)), (node("NDATA"), sparkplug(3, 3))])
    ear.hear((node("NDEATH"), proto((2, proto((1, "bdSeq"), (11, session))))) for session in (3, 4))
    assert ear.said == [
        "2 of the messages of the Sparkplug node plant/edge1 did not come",
        "the Sparkplug node plant/edge1 is offline",
    ]


def test_a_value_that_is_sent_on_change_can_be_held():
    birth = sparkplug(1, 0, [(1, "z"), (2, 1), (4, 10)], [(1, "temperature"), (2, 2), (4, 10), (13, 21.5)])
    ear = Ear(BEAM("DDATA"), ["z", "temperature"], 10, channels={"temperature": {"hold": True}})
    ear.hear([(BEAM("DBIRTH"), birth)])
    ear.hear((BEAM("DDATA"), sparkplug(START_S * 1000 + 100 * n, n, [(2, 1), (13, n / 2)])) for n in range(3))
    assert ear.lists() == {"z": [0, 0.5, 1], "temperature": [21.5] * 3}


@pytest.mark.parametrize(
    ("topic", "payload", "kind", "channels", "time_s"),
    [
        ("telegraf/pi/vib", LINE + "\n", "line-protocol", {"ax": [0.25], "n": [7]}, 1700000000.5),
        ("telegraf/pi/vib", "vib ax=1u\nvib ax=-2e0\n", "line-protocol", {"ax": [1, -2]}, None),
        ("telegraf/pi/vib", METRIC + "\n", "json", {"ax": [0.25], "n": [7]}, 1700000000),
        ("telegraf/pi/vib", f'{{"metrics":[{METRIC}]}}', "json", {"ax": [0.25], "n": [7]}, 1700000000),
        ("telegraf/pi/vib/ax", "0.25", "numbers", {"ax": [0.25]}, None),
        ("rig/imu", '{"X":12,"Y":-40,"Z":8190}', "json", {"X": [12], "Y": [-40], "Z": [8190]}, None),
        ("rig/imu", IMU % "2024-05-01T12:00:00", "json", XYZ, 1714564800),
        ("rig/imu", IMU % "2024-05-01 14:00:00.25+02:00", "json", XYZ, 1714564800.25),
        ("rig/imu", IMU % "N/A", "json", XYZ, None),
        ("rig/imu/csv", "12,-40,8190", "numbers", {"ch1": [12], "ch2": [-40], "ch3": [8190]}, None),
        (
            "rig/imu/csv",
            "\ufeff1,5; 2\r\n\r\n3;None\r\n",
            "numbers",
            {"ch1": [1.5, 3], "ch2": [2, None]},
            None,
        ),
        ("rig/imu/csv", "Time,x\n1700000000.5,4\n", "numbers", {"x": [4]}, 1700000000.5),
        ("rig/z/state", "9.81", "numbers", {"z": [9.81]}, None),
        ("rig/z/state", "None", "numbers", {"z": [None]}, None),
        ("rig", '{"id":"imu","v":3.3,"x":1}', "json", {"v": [3.3], "x": [1]}, None),
        ("rig/z", "[1, null, 3]", "json", {"z": [1, None, 3]}, None),
        ("gateway", GATEWAY, "json", {"beam.z": [9.81]}, 1700000000.5),
        ("gateway", GATEWAY.replace("true", "false"), "json", {"beam.z": [None]}, 1700000000.5),
        ("rig", '{"acc":{"x":"1.5","y":"nan"},"id":"a"}', "json", {"acc.x": [1.5], "acc.y": [None]}, None),
        ("rig", '{"ts":170000000050,"data":[{"x":1},{"x":2}]}', "json", {"x": [1, 2]}, 1700000000.5),
        (
            "rig",
            '{"ts":1700000000500000,"x":[1,2],"y":[3,4]}',
            "json",
            {"x": [1, 2], "y": [3, 4]},
            1700000000.5,
        ),
    ],
)
def test_a_text_message_is_recognised(topic, payload, kind, channels, time_s):
    ear = Ear(topic, rate_hz=100).hear([(topic, payload)])
    assert ear.lists() == channels
    assert (ear.decoder.format, ear.frames[0].time_s) == (kind, time_s)
    # A model that was fitted to these names finds them again.
    assert Ear(topic, list(channels), 100).hear([(topic, payload)]).lists() == channels


def test_lines_from_influxdbs_own_client_come_back_whatever_their_text():
    odd = 'a b,c=d"e'
    point = (
        Point("m ,x").tag("k= ,", "v= ,").field(odd, 1.5).field("note", 'x=2 \\ "y=3",\nz=4').field("n", -7)
    )
    ear = Ear("t", rate_hz=1, channels={"picked": f"m ,x/v= ,/{odd}"})
    assert ear.hear([("t", point.time(START_S * 10**9).to_line_protocol())]).lists() == {
        "picked": [1.5],
        "n": [-7],
    }


def test_homies_other_topics_are_no_mistake():
    ear = Ear("homie/pi/#", ["accel_z"], 10)
    levels = {
        "$state": "ready",
        "vib/accel-z/$name": "accel_z",
        "vib/accel-z": "2",
        "vib/ok": "true",
        "vib/n": "7",
    }
    assert ear.hear((f"homie/pi/{at}", text) for at, text in levels.items()).lists() == {"accel_z": [2]}


def test_channels_are_mapped_scaled_and_given_units():
    channels = {
        "z": {"source": "z", "scale": 0.5, "offset": 190, "unit": "mg"},
        "sway": "X",
        "far": "b/value",
    }
    ear = Ear(["rig/imu", "tags"], ["z", "sway", "far"], 10, channels=channels, scale=2, unit="m/s2")
    ear.hear(
        [("rig/imu", '{"X":12,"Y":-40,"Z":8190}'), ("tags", "vib,sensor=a value=1\nvib,sensor=b value=3")]
    )
    assert ear.lists() == {"z": [4000], "sway": [24], "far": [6]}
    assert ear.decoder.units == {"z": "mg", "sway": "m/s2", "far": "m/s2"}


def test_a_retained_sample_is_ignored():
    assert Ear("a").hear([("a", "1")], retained=True).hear([("a", "2")]).lists() == {"a": [2]}


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        ("", "empty"),
        ("9,81", 'may be one number or two; if it is two, set format = "numbers"'),
        ("hello there", "no known format"),
        (b"\xff\xfe\x01", "no known format"),
        ("1,2,3\n4,5", "not equally long"),
        ("vib x=1 2 3", "not line protocol"),
        ("vib x=one", "'x' has no valid value"),
        ('{"state": "on"}', "holds no numbers"),
        ('{"xx": 1}', r"lacks the model's x; it has xx.*\[assets.channels\]"),
        ('{"x": 1, "time": "noon"}', "neither a number nor ISO 8601"),
        ('{"x": 1, "index": -1}', "cannot count samples"),
        ('{"x": [1, "a"]}', "not a list of numbers"),
        ("vib,s=a x=1\nvib,s=b x=2", "both t/vib/a/x and t/vib/b/x would be the channel 'x'"),
        ('{"a":' * 20 + "1" + "}" * 20, "the limit is 8 levels"),
        (json.dumps(dict.fromkeys(range(1025), 1)), "1 to 1,024"),
        ("1," * 5000, "1 to 1,024"),
        ("1\n" * MAX_TEXT_BYTES, "limit is 2,097,152"),
        (b"\0" * (MAX_PAYLOAD_BYTES + 1), "the limit is 16,777,216"),
        (CP_BLOCK[:-1], "no whole number of float32"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_message_of_no_use_is_explained(payload, cause):
    with pytest.raises(InputError, match=cause):
        Ear("t", ["x"], rate_hz=10).hear([("t", payload)])


MESSAGES = [(CP + "data", CP_BLOCK), (CP + "metadata", cp_metadata(100.0)), (BEAM("DBIRTH"), BIRTH)]
MESSAGES += [
    (BEAM("DDATA"), DATA),
    *(("t", text.encode()) for text in (LINE, METRIC, GATEWAY, "a,time\n1,2")),
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(MESSAGES), st.integers(0, 120), st.binary(max_size=2)), max_size=8))
def test_corrupted_messages_give_frames_or_input_errors(changes):
    ear = Ear("#", rate_hz=100)
    for (topic, payload), place, noise in changes:
        with contextlib.suppress(InputError):
            ear.hear([(topic, payload[:place] + noise + payload[place + len(noise) :])], step_s=1)
        ear.restart()
    for frame in ear.frames + ear.decoder.frames(np.inf):
        assert len({len(values) for values in frame.channels.values()}) == 1
