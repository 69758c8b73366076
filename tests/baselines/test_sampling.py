import httpx
import numpy as np
import pytest

from twin.baselines.sample import Material
from twin.baselines.sampler import Limits
from twin.fitting.roles import Roles
from twin.signals import Recording

SMALL = Limits(samples=20_000, values=100_000, piece_samples=500)
NOON_S = 1777636800


def sampled(data, conditions=(), outputs=("x",), limits=SMALL, **span):
    material, roles = Material(data, None, **span), Roles((), outputs, conditions)
    material.begin(conditions, limits)
    return material.sample(roles, lambda piece: piece.select(roles.channels, {}), lambda _: None)


def long_run(samples, seed=0):
    random, times = np.random.default_rng(seed), np.arange(samples)
    warmth = 10 * np.sin(2 * np.pi * times / samples) + 3 * np.sin(times / 3000)
    warmth[random.integers(samples)] = 40
    return Recording({"x": random.normal(size=samples), "warmth": warmth}, 10.0)


def test_what_fits_is_kept_whole_and_in_order():
    given = [long_run(3000 + 17 * n, n) for n in range(5)]
    sample = sampled(given, ("warmth",))
    assert not sample.remarks
    for kept, recording in zip(sample.recordings, given, strict=True):
        assert np.array_equal(kept.matrix(["x", "warmth"]), recording.matrix(["x", "warmth"]))


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_spans_the_time_and_the_conditions_with_their_extremes(seed):
    whole = long_run(600_000, seed)
    whole.channels["x"][123_000:123_400] *= 3
    sample = sampled(whole, ("warmth",))
    starts = np.array([round(each.start_s * 10) for each in sample.recordings])
    for start, each in zip(starts, sample.recordings, strict=True):
        assert len(each) >= 500
        assert np.array_equal(each.channels["x"], whole.channels["x"][start : start + len(each)])
    assert 19_000 <= sum(map(len, sample.recordings)) <= 20_000
    assert 0 < np.diff(starts, append=600_000).min() <= np.diff(starts).max() < 3 * 600_000 / 40
    warmth = np.sort(np.concatenate([each.channels["warmth"] for each in sample.recordings]))
    assert (warmth[0], warmth[-1]) == (whole.channels["warmth"].min(), 40)
    assert np.diff(warmth[:-1]).max() < 2.5
    assert max(each.channels["x"].std() for each in sample.recordings) > 1.8
    assert "3.33 % of the 600,000 samples" in sample.remarks[0]
    assert [each.start_s for each in sampled(whole, ("warmth",)).recordings] == (starts / 10).tolist()


def test_the_limit_counts_values():
    names = tuple("abcdefghij")
    wide = Recording(dict(zip(names, np.random.default_rng(0).normal(size=(10, 15_000)), strict=True)), 10.0)
    assert sum(map(len, sampled(wide, outputs=names).recordings)) == 10_000


def test_of_very_many_files_only_enough_are_read(tmp_path):
    for number in range(400):
        np.save(tmp_path / f"run{number}.npy", np.random.default_rng(number).normal(number, size=800))
    sample = sampled(tmp_path, outputs=("ch1",))
    numbers = [round(each.channels["ch1"].mean()) for each in sample.recordings]
    assert "100 of the 400 recordings" in sample.remarks[0]
    assert (numbers[0], numbers[-1], len(numbers)) == (0, 399, 25)
    assert 0 < np.diff(numbers).min() <= np.diff(numbers).max() < 45


def test_a_long_range_in_influxdb_is_fetched_in_windows(influxd):
    httpx.post(f"{influxd.url}/query", data={"q": "CREATE DATABASE months"}).raise_for_status()
    bursts = [(day, NOON_S + 86_400 * day) for day in range(30)]
    lines = [f"deck x={1000 * day + k} {s * 1000 + 10 * k}" for day, s in bursts for k in range(300)]
    lines += [f"deck warmth={-9 if day == 13 else day} {s * 1000 + 3}" for day, s in bursts]
    httpx.post(f"{influxd.url}/write?db=months&precision=ms", content="\n".join(lines)).raise_for_status()
    url = influxd.url.replace("http", "influxdb") + "/months/deck"

    sample = sampled(url, ("warmth",), limits=Limits(3200, 10**6, 200))
    assert "in windows over 696.0 h" in sample.remarks[0]
    days = [int(each.channels["x"][0] // 1000) for each in sample.recordings]
    assert {0, 13, 29} <= set(days)
    assert 0 <= np.diff(days).min() <= np.diff(days).max() <= 4
    for day, each in zip(days, sample.recordings, strict=True):
        assert set(np.diff(each.channels["x"])) == {1}
        assert set(each.channels["warmth"][1:]) == {-9 if day == 13 else day}

    sample = sampled(url, ("warmth",), start="2026-05-20T12:00:01", end="2026-05-24")
    found = np.concatenate([each.channels["x"] for each in sample.recordings])
    assert not sample.remarks
    assert found.tolist() == [1000 * day + k for day in range(19, 23) for k in range(300)][100:]
    assert sample.recordings[0].channels["warmth"][0] == 19
