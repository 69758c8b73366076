"""Assets are judged together, and none delays or disturbs another."""

import time
from dataclasses import replace

import numpy as np
import pytest

from tests.service.rig import RATE_HZ, as_recording, repeated, stamped
from twin.compute.together import pause
from twin.monitor import Monitor
from twin.service import engine, upkeep
from twin.service.desks.latency import BOUNDS_S
from twin.service.desks.status import LinkState
from twin.wire import decode, encode_binary


@pytest.fixture
def make_plant(make_timeline, rod_model_path):
    """A timeline with rod-1 to rod-N, whose `scores` are kept by asset."""

    def make(assets):
        entry = '[[assets]]\nname = "rod-{0}"\nmodel = "{1}"\ntopic = "rods/{0}"\n'
        plant = make_timeline("".join(entry.format(n, rod_model_path) for n in range(2, assets + 1)))
        plant.scores = {name: [] for name in plant.engine.assets}
        plant.engine.on_report.append(lambda name, timed: plant.scores[name].extend(timed.report.score))
        return plant

    return make


def alone(model, frames):
    monitor = Monitor(model)
    return np.concatenate([monitor.feed(decode(encode_binary(frame))).score for frame in frames])


def before_feeding(plant, name, action):
    tracker = plant.engine.assets[name].tracker
    feed = tracker.feed
    tracker.feed = lambda run: action(run) or feed(run)


def burn(seconds):
    deadline_s = time.thread_time() + seconds
    while time.thread_time() < deadline_s:
        pass


def rounds_to_decide(plant, frames):
    """For each of rod-1's messages, which come one after the other."""
    rounds = []
    for frame in frames:
        plant.take([frame])
        rounds.append(0)
        while plant.engine.assets["rod-1"].backlog_samples:
            plant.engine.judge()
            rounds[-1] += 1
    return rounds


def test_each_asset_of_a_batch_has_the_scores_that_it_would_have_alone(make_plant, healthy, rod_model):
    plant = make_plant(18)
    sent = {name: healthy[number % 3 :][:8] for number, name in enumerate(plant.scores)}
    for part in slice(0, 3), slice(3, 4), slice(4, 8):
        for name, frames in sent.items():
            plant.take(frames[part], name)
        plant.wait(0)
    expected = [alone(rod_model, healthy[first:][:8]) for first in range(3)]
    for number, name in enumerate(sent):
        np.testing.assert_allclose(plant.scores[name], expected[number % 3], rtol=1e-5)
    assert sum(plant.engine.latency.counts) == 18 * 8


@pytest.mark.parametrize("nuisance", ["backlog", "one huge message", "gaps", "garbage", "costly", "review"])
def test_no_asset_delays_another(make_plant, healthy, nuisance):
    plant = make_plant(2)
    plant.feed(healthy[:4])
    sent = list(repeated(healthy, 40))
    if nuisance == "one huge message":
        sent = [healthy[0], *stamped(as_recording(sent).frames(10**6))]
        sent[1] = replace(sent[1], channels={name: row[:800_000] for name, row in sent[1].channels.items()})
    elif nuisance == "gaps":
        sent = stamped(replace(frame, index=100 * frame.index) for frame in sent[:200])
    elif nuisance == "garbage":
        sent = [b"TWIN" + bytes(range(256)), b"{", b"\xff" * 10_000] * 100 + sent
    elif nuisance == "costly":
        before_feeding(plant, "rod-2", lambda run: burn(len(run.frame) * 4e-5))
    elif nuisance == "review":
        before_feeding(plant, "rod-2", lambda _: any(pause() or burn(0.002) for _ in range(1000)))
    plant.take(sent, "rod-2")
    plant.now_s += 3
    plant.engine.tick(LinkState(0.0))
    assert np.median(rounds_to_decide(plant, healthy[4:12])) == 1
    other = plant.status("rod-2")
    assert other.backlog_samples > other.samples
    assert other.samples or nuisance == "review"


def test_a_monitor_that_raises_loses_those_samples_visibly_and_goes_on(
    make_plant, healthy, rod_model, caplog
):
    plant = make_plant(2)
    before_feeding(plant, "rod-2", lambda run: 4096 <= run.frame.index < 6144 and 1 / 0)
    for first in range(0, len(healthy), 4):
        for name in plant.scores:
            plant.take(healthy[first : first + 4], name)
        plant.wait(0)
    np.testing.assert_allclose(plant.scores["rod-1"], alone(rod_model, healthy), rtol=1e-5)
    broken = plant.status("rod-2")
    assert (broken.lost_samples, broken.backlog_samples, broken.status) == (2048, 0, "healthy")
    assert "could not be judged: ZeroDivisionError" in broken.problem in caplog.text


def test_falling_behind_shows_and_loses_nothing(timeline, healthy, caplog):
    timeline.take(healthy[:16])
    timeline.now_s += 10
    timeline.engine.tick(LinkState(0.0))
    assert (timeline.status().lag_s, timeline.engine.backlog.is_late) == (10, True)
    assert "fallen behind for 1 of the assets, by up to 10 s (rod-1)" in caplog.text
    timeline.wait(0)
    timeline.wait(0)
    assert (timeline.status().lag_s, timeline.status().samples) == (0, 4 * RATE_HZ)
    assert not timeline.engine.backlog.is_late
    assert timeline.engine.latency.counts[BOUNDS_S.index(15)] == 16


def test_a_restart_within_a_long_message_changes_no_score(timeline, healthy, rod_model):
    frames = [healthy[0], *stamped(as_recording(healthy[:48]).frames(48 * 512))]
    before_feeding(timeline, "rod-1", lambda run: burn(len(run.frame) * 2e-6))
    timeline.take(frames)
    timeline.engine.judge()
    timeline.engine.judge()
    assert timeline.status().backlog_samples
    timeline.restart()
    timeline.wait(0)
    found = np.concatenate([report.score for report in timeline.reports])
    np.testing.assert_allclose(found, alone(rod_model, frames), rtol=1e-4)


def test_after_an_orderly_stop_nothing_is_fed_again(timeline, healthy):
    timeline.feed(healthy[:16])
    timeline.engine.finish()
    timeline.restart()
    assert (timeline.engine.has_work, timeline.status().status) == (False, "healthy")


def test_scores_that_waited_in_memory_are_found_again_after_a_kill(timeline, healthy, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(engine, "_HISTORIES_A_COMMIT", 0)
        timeline.feed(healthy[:16])
    assert not timeline.journal.run("SELECT * FROM scores")
    timeline.restart()
    timeline.wait(0)
    best = np.nanmax(np.concatenate([report.score for report in timeline.reports]))
    assert timeline.journal.value("SELECT max(score) FROM scores") == pytest.approx(best)


def test_silence_is_noticed_in_more_assets_than_a_tick_visits(make_plant, monkeypatch):
    monkeypatch.setattr(upkeep, "VISITED_A_TICK", 2)
    plant = make_plant(5)
    for seconds in 31, 0, 0:
        plant.wait(seconds)
    assert len(plant.alarms("no-data")) == 5
