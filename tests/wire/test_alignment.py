"""Samples find their place by counter, by time or by order, whatever happens on the way."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.wire.devices import START_S, Ear, cp_block
from twin.wire import aligner

NAMES = ["ch1", "ch2", "ch3"]
SIGNAL = np.random.default_rng(0).standard_normal((3, 6400)).astype(np.float32)


def block(channel, number, by="counter", first=0):
    samples = SIGNAL[channel - 1, 32 * number :][:32]
    if by == "counter":
        return f"daq/{channel}/data", cp_block(first + 32 * number, samples)
    return f"daq/{channel}/data", json.dumps({"t": START_S + number / 8, "values": samples.tolist()})


def blocks(numbers, channels=(1, 2, 3), **options):
    return [block(channel, number, **options) for number in numbers for channel in channels]


def rig():
    return Ear("daq/#", NAMES, rate_hz=256)


def table(ear):
    channels = ear.end()
    return np.array([channels[name] for name in NAMES])


@pytest.mark.parametrize("by", ["counter", "time"])
def test_a_channel_that_is_three_blocks_late_with_a_repeat_changes_nothing(by):
    """INTO-CPS-Association/example-shm#12"""
    messages = []
    for number in range(43):
        messages += blocks([number], (1, 3), by=by) * (number < 40)
        messages += [block(2, max(number - 3, 0), by)] * (number >= 3) * (2 if number == 30 else 1)
    ear = rig().hear(messages, step_s=1 / 24)
    assert_array_equal(table(ear), SIGNAL[:, :1280])
    assert (ear.said, ear.decoder.counts) == ([], {"duplicates": 1})


def test_a_channel_that_stops_is_named_and_not_waited_for():
    """INTO-CPS-Association/example-shm#12"""
    ear = rig().hear(blocks(range(10)) + blocks(range(10, 100), (1, 3)), step_s=1 / 16)
    assert ear.said == ["ch2 has stopped; the other channels go on"]
    assert sum(map(len, ear.frames)) == 3200 and len(ear.decoder.saved()) < 5000
    expected = SIGNAL[:, :3520].copy()
    expected[1, 320:3200] = np.nan
    assert_array_equal(table(ear.hear(blocks(range(100, 110), (2, 1, 3)))), expected)


def test_what_waits_is_bounded_even_when_no_time_passes(monkeypatch):
    monkeypatch.setattr(aligner, "MAX_WAITING_VALUES", 1000)
    ear = rig().hear(blocks(range(2)) + blocks(range(2, 200), (1, 3)))
    assert sum(map(len, ear.frames)) > 6400 - 500 and "over 1,000 values, the limit" in ear.said[0]


@pytest.mark.parametrize("by", ["counter", "time"])
@pytest.mark.parametrize("seed", range(4))
def test_shuffled_repeated_and_lost_blocks_and_restarts_of_the_monitor(by, seed):
    random, expected, sent = np.random.default_rng(seed), SIGNAL[:, :1920].copy(), []
    for number in range(60):
        for channel in 1, 2, 3:
            if 20 < number < 58 and random.random() < 0.05:
                expected[channel - 1, 32 * number :][:32] = np.nan
            else:
                delays = random.uniform(0, 4 * (number > 0), 1 + (random.random() < 0.1))
                sent += [(number + delay, block(channel, number, by)) for delay in delays]
    ear = rig()
    for _, message in sorted(sent, key=lambda each: each[0]):
        ear.hear([message], step_s=1 / 24)
        if random.random() < 0.1:
            ear.restart()
    assert_array_equal(table(ear), expected)


def test_a_restarted_counter_is_followed_with_nothing_lost():
    old = blocks(range(10), first=10**6)
    old, straggler = old[:-1], old[-1]
    new = blocks(range(10, 20), first=-320)
    ear = rig().hear([*old, *new[:2], straggler, *new[2:]])
    joined = [np.concatenate([frame.channels[name] for frame in ear.frames]) for name in NAMES]
    assert_array_equal(joined, SIGNAL[:, :640])
    assert min(frame.index for frame in ear.frames) == 0


def test_one_wild_counter_does_not_end_the_stream():
    ear = rig().hear([*blocks(range(5)), block(1, 5, first=10**9), *blocks(range(5, 100))], step_s=1 / 24)
    assert (ear.frames[-1].index, len(ear.frames[-1].channels)) == (99 * 32, 3)
    assert_array_equal(list(ear.frames[-1].channels.values()), SIGNAL[:, 3168:3200])


def stamped(times_s, spell=float, key="time"):
    return [("imu", json.dumps({key: spell(START_S + t), "x": n})) for n, t in enumerate(times_s.tolist())]


def test_whole_seconds_are_named_as_too_coarse_and_no_sample_is_merged():
    """influxdata/telegraf#2124"""
    metrics = [
        {"fields": {"ax": n // 7}, "name": "vib", "tags": {}, "timestamp": START_S + n // 200}
        for n in range(130, 2500)
    ]
    for model_hz in 200, None:
        ear = Ear("vib", model_hz=model_hz).hear(
            (("vib", json.dumps(each)) for each in metrics), step_s=0.005
        )
        assert_array_equal(ear.end()["ax"], np.arange(130, 2500) // 7)
        assert ear.decoder.rate_hz == 200
        (said,) = ear.said
        assert "too coarse" in said and "json_timestamp_units" in said


@pytest.mark.parametrize(
    ("rate_hz", "drift", "jitter"),
    [
        (2048, 0, 0),
        (800, 0, 0),
        (300, 0, 0),
        (1000, 0, 0.3),
        (100, 0.005, 0),
        (100, -0.005, 0.2),
        (50, 0, 0.45),
    ],
)
def test_stamps_in_milliseconds_with_drift_and_jitter_make_no_gap_but_a_real_one(rate_hz, drift, jitter):
    numbers = np.arange(5000)
    times_s = (numbers + np.random.default_rng(1).uniform(-jitter, jitter, 5000)) / rate_hz * (1 + drift)
    messages = stamped(times_s, lambda time_s: int(time_s * 1000 + 1e-3))
    del messages[4500:4520]
    ear = Ear("imu", ["x"], rate_hz).hear(messages, step_s=1 / rate_hz)
    found = ear.end()["x"]
    assert_array_equal(found[:4500], numbers[:4500])
    assert_array_equal(found[-480:], numbers[-480:])
    assert abs(len(found) - 5000) <= 1 and np.isfinite(found).sum() == 4980


def test_every_tenth_sample_missing_is_loss_and_half_the_rate_is_refused():
    messages = stamped(np.arange(1000) / 250)
    ear = Ear("imu").hear((each for n, each in enumerate(messages) if n % 10 != 5), step_s=0.004)
    assert_array_equal(ear.end()["x"], np.where(np.arange(1000) % 10 == 5, np.nan, np.arange(1000)))
    assert ear.decoder.rate_hz == 250
    slow = Ear("imu", ["x"], 500).hear(messages, step_s=0.004)
    assert not slow.frames and "250 Hz, but it should be 500 Hz" in slow.said[0]


def test_time_since_boot_needs_its_unit_and_a_reboot_is_followed():
    messages = [("imu", json.dumps({"t": 10 * n, "x": n})) for n in (*range(500, 900), *range(901, 1000))]
    assert len((blind := Ear("imu").hear(messages)).end()["x"]) == 499
    assert "set time_unit" in blind.said[0] and "gaps cannot be detected" in blind.said[1]
    ear = Ear("imu", time_unit="ms").hear(messages, step_s=0.01)
    assert len(ear.end()["x"]) == 500 and ear.frames[0].time_s is None and ear.decoder.rate_hz == 100
    ear.frames = []
    assert ear.hear(("imu", json.dumps({"t": 10 * n, "x": n})) for n in range(9)).lists() == {
        "x": [*range(9)]
    }


@pytest.mark.parametrize("lost", ["x", "y", "z"])
def test_bare_numbers_in_turn_stay_in_step_when_one_is_lost(lost):
    messages = [(f"rig/{name}", str(n)) for n in range(100) for name in "xyz" if (n, name) != (50, lost)]
    expected = {name: [None if (n, name) == (50, lost) else n for n in range(100)] for name in "xyz"}
    assert Ear("rig/+", list("xyz"), 100).hear(messages, step_s=0.003).lists() == expected


def test_a_packet_that_the_broker_sends_again_counts_once_and_an_equal_value_does_not_hide():
    ear = Ear("z", ["z"], 100)
    for packet in 1, 2:
        ear.hear([("z", "7")], packet=packet)
    ear.restart()
    for packet in 1, 2, 3:
        ear.hear([("z", "7")], packet=packet, again=True)
    assert ear.lists() == {"z": [7, 7, 7]}


def test_unnumbered_samples_are_not_joined_across_an_absence():
    ear = Ear("z", ["z"], 100).hear([("z", "1"), ("z", "2")])
    ear.restart()
    ear.hear([("z", "3")]).hear([("z", "4")], step_s=60)
    assert [frame.index for frame in ear.frames] == [0, 1, 0, 0]
