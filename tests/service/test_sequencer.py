import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twin.service.samples.sequence import REMEMBERED_FRAMES, Sequence
from twin.service.samples.sequencer import MAX_HELD_FRAMES, Sequencer
from twin.service.samples.stamps import Stamps
from twin.signals import Frame

RATE_HZ, GRID, SIZE = 100.0, 16, 10


def frame(number, start_s=1000.0, run=0):
    """Each sample's value is its index, plus a million for each restart."""
    index = number * SIZE
    time_s = None if start_s is None else start_s + index / RATE_HZ
    return Frame(index, {"a": np.arange(index, index + SIZE) + run * 1e6}, time_s)


def arrange(frames, sequencer=None):
    sequencer = sequencer or Sequencer(RATE_HZ, GRID, Sequence())
    placed = [each for now_s, sent in enumerate(frames) for each in sequencer.offer(sent, now_s)]
    return placed + sequencer.give_up(np.inf)


def values(placed):
    return [value for each in placed for value in each.frame.channels["a"]]


def sent_values(frames):
    return [value for each in frames for value in each.channels["a"]]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 40), max_size=120), st.sampled_from([1000.0, None]))
def test_any_order_with_any_repeats_gives_each_delivered_sample_once(numbers, start_s):
    placed = arrange([frame(number, start_s) for number in [0, *numbers]])
    assert values(placed) == sent_values(frame(number) for number in sorted({0, *numbers}))
    assert all(each.frame.index == each.frame.channels["a"][0] and not each.restarted for each in placed)
    assert sum(each.lost_samples for each in placed) == SIZE * (max([0, *numbers]) + 1 - len({0, *numbers}))


@pytest.mark.parametrize("before", [3, 50, REMEMBERED_FRAMES + 200])
@pytest.mark.parametrize(
    ("first_s", "second_s"),
    [(1000.0, 5000.0), (5000.0, 1000.0), (0.0, 0.0), (None, None)],
    ids=["clock goes on", "clock had run ahead", "clock restarts too", "no clock"],
)
def test_a_restarted_counter_is_followed_after_a_break(before, first_s, second_s):
    frames = [frame(n, first_s) for n in range(before)] + [frame(n, second_s, run=1) for n in range(30)]
    placed = arrange(frames)
    assert values(placed) == sent_values(frames)
    assert [each.restarted for each in placed].index(True) == before
    assert placed[before].frame.index > before * SIZE and placed[before].frame.index % GRID == 0


def test_a_restart_shows_when_the_monitor_joined_the_stream_late():
    frames = [frame(n, None) for n in range(500, 520)] + [frame(n, None, run=1) for n in range(30)]
    assert values(arrange(frames)) == sent_values(frames)


def test_a_stream_sent_again_from_long_ago_is_not_a_restart():
    frames = [frame(n) for n in range(REMEMBERED_FRAMES + 200)]
    assert values(arrange(frames + frames)) == sent_values(frames)


def test_an_overlapping_frame_gives_only_its_new_samples():
    overlapping = Frame(15, {"a": np.arange(15.0, 30)}, 1000.15)
    placed = arrange([frame(0), frame(1), overlapping])
    assert values(placed) == list(range(30))
    assert placed[-1].frame.time_s == pytest.approx(1000.2)


def test_frames_that_come_after_their_gap_was_reported_are_dropped():
    sequencer = Sequencer(RATE_HZ, GRID, Sequence())
    arrange([frame(0), frame(6)], sequencer)
    assert values(arrange([frame(n) for n in (1, 2, 3, 4, 5, 7)], sequencer)) == sent_values([frame(7)])
    assert sequencer.state.late == 5


def test_one_wild_frame_behind_is_dropped():
    frames = [frame(n) for n in range(20)]
    assert values(arrange([*frames[:10], frame(2, 9000.0, run=7), *frames[10:]])) == sent_values(frames)


def test_one_wild_frame_far_ahead_does_not_blind_the_monitor():
    sequencer = Sequencer(RATE_HZ, GRID, Sequence())
    assert arrange([frame(0), frame(10**10)], sequencer)[-1].frame.index < 10**6
    frames = [frame(n) for n in range(1, 40)]
    assert values(arrange(frames, sequencer)) == sent_values(frames)


def test_waiting_is_bounded():
    sequencer = Sequencer(RATE_HZ, GRID, Sequence())
    placed = [each for n in range(0, 3 * MAX_HELD_FRAMES, 2) for each in sequencer.offer(frame(n), 0.0)]
    assert len(sequencer.held) == MAX_HELD_FRAMES
    assert len(placed) == MAX_HELD_FRAMES // 2


def stamp_all(frames, rate_hz):
    complaints = []
    stamps = Stamps(rate_hz, lambda _, text: complaints.append(text))
    return [stamps.origin_of(each, 2000.0) for each in frames], complaints


def test_whole_seconds_are_named_as_too_coarse_and_merge_nothing():
    """influxdata/telegraf#2124"""
    frames = [Frame(n, {"a": np.ones(1)}, float(int(1000.4 + n / 200))) for n in range(1000)]
    placed = arrange(frames, Sequencer(200.0, GRID, Sequence()))
    assert [each.frame.index for each in placed] == list(range(1000))
    origins_s, complaints = stamp_all([each.frame for each in placed], 200.0)
    times_s = np.array(origins_s) + np.arange(1000) / 200
    assert np.all(np.diff(times_s) > 0)
    assert times_s[-1] == pytest.approx(1000.4 + 999 / 200, abs=0.006)
    (complaint,) = complaints
    assert "too coarse" in complaint and "json_timestamp_units" in complaint


def test_another_sample_rate_is_named_and_not_judged():
    origins_s, complaints = stamp_all([frame(n) for n in range(10)], 2 * RATE_HZ)
    assert origins_s[2:] == [None] * 8
    assert "sample rate of 100 Hz, but the model's is 200 Hz" in complaints[0]


def test_stamps_taken_when_sending_faster_than_real_time_lose_nothing():
    sent_s = 1000 + np.cumsum(np.random.default_rng(0).uniform(0.001, 0.002, 500))
    origins_s, complaints = stamp_all(
        [Frame(n * SIZE, {"a": np.ones(SIZE)}, t) for n, t in enumerate(sent_s)], RATE_HZ
    )
    assert None not in origins_s and complaints == []
