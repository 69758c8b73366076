import contextlib
import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twin.errors import InputError
from twin.signals import Frame
from twin.wire import decode, encode_binary, encode_json
from twin.wire.limits import MAX_CHANNELS, MAX_PAYLOAD_BYTES

FRAME = Frame(4096, {"force": np.array([0.1, np.nan]), "é x": np.array([-2.0, 0.5])}, 1800000002.0)


def payload(**changes):
    return json.dumps({"index": 0, "time": 1.0, "channels": {"a": [1, 2]}} | changes).encode()


@pytest.mark.parametrize(("encode", "dtype"), [(encode_json, np.float64), (encode_binary, np.float32)])
def test_a_frame_comes_back(encode, dtype):
    frame = decode(encode(FRAME))
    assert (frame.index, frame.time_s, list(frame.channels)) == (4096, 1800000002.0, ["force", "é x"])
    for name, values in FRAME.channels.items():
        np.testing.assert_array_equal(frame.channels[name], values.astype(dtype), strict=True)
    assert decode(encode(Frame(0, FRAME.channels))).time_s is None


def test_the_binary_layout_is_the_documented_one():
    header = b"TWIN\x01\x04\x01\x00" + struct.pack("<QdII", 1024, 1700000000.5, 3, 2)
    frame = Frame(1024, {"z": np.array([1.0, -2.0, 0.5])}, 1700000000.5)
    assert encode_binary(frame) == header + b"z\0" + bytes.fromhex("0000803f 000000c0 0000003f")


def test_every_spelling_of_no_value_is_missing():
    frame = decode(b'\xef\xbb\xbf{"index": 2.0, "channels": {"a": [null, NaN, -Infinity, 9.9e37, 1e999, 0]}}')
    np.testing.assert_array_equal(frame.channels["a"], [np.nan] * 5 + [0])
    assert frame.index == 2


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"", "empty"),
        (payload()[:-3], "neither JSON nor"),
        (b"[" * 100_000, "neither JSON nor"),
        (b"[1]", "not a JSON object"),
        (b'{"channels": {}}', "no 'index'"),
        (payload(index=1.5), "whole number"),
        (payload(index=True), "whole number"),
        (payload(index=-1), "counts samples"),
        (payload(time=1.8e12), "not a Unix time in seconds"),
        (payload(time="2027-01-01"), "not a number"),
        (payload(channels={}), "0 channels"),
        (payload(channels={"a": []}), "no samples"),
        (payload(channels={"a": ["1"]}), "'a' is not a list of numbers"),
        (payload(channels={"a": [[1]]}), "'a' is not a list of numbers"),
        (payload(channels={"a": [1], "b": [1, 2]}), "'a' has 1 samples but 'b' has 2"),
        (payload(channels={str(n): [1] for n in range(MAX_CHANNELS + 1)}), "1 to 1,024"),
        (b" " * (MAX_PAYLOAD_BYTES + 1), "the limit is"),
        (encode_binary(FRAME)[:10], "cut short"),
        (encode_binary(FRAME)[:-1], "its header says"),
        (b"TWIN\x02" + encode_binary(FRAME)[5:], "version 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_message_is_named(message, cause):
    with pytest.raises(InputError, match=cause):
        decode(message)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from([encode_json(FRAME), encode_binary(FRAME)]), st.integers(0, 80), st.binary(max_size=4))
def test_a_corrupted_message_is_a_frame_or_an_input_error(message, place, noise):
    with contextlib.suppress(InputError):
        frame = decode(message[:place] + noise + message[place + len(noise) :])
        assert len({len(values) for values in frame.channels.values()}) == 1
        assert decode(encode_binary(frame)).channels.keys() == frame.channels.keys()
