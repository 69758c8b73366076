"""What the journal promises across bad streams, restarts and its limits."""

import errno
import json
import os
import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from simulators.rod import RodRun
from tests.service.rig import RATE_HZ, START_S, as_recording, stamped
from twin.alarms.journal import FILE_NAME, FORMAT_VERSION, Journal, StoreError
from twin.alarms.outbox import Outbox
from twin.errors import InputError
from twin.models import load
from twin.monitor import Monitor
from twin.service.desks.status import LinkState
from twin.wire import decode, encode_binary, encode_json


def scores(reports):
    return np.concatenate([report.score for report in reports])


def test_restarts_repeats_and_disorder_change_no_score(timeline, story, rod_model):
    chance = random.Random(0)
    batches = [story[:1]] + [story[start : start + 17] for start in range(1, len(story), 17)]
    for batch in batches:
        sent = chance.sample(batch, len(batch)) + chance.choices(batch, k=3)
        timeline.take(sent[: (cut := chance.randrange(len(sent)))])
        if chance.random() < 0.5:
            timeline.engine.judge()
            timeline.restart()
        timeline.feed(sent[max(0, cut - 5) :])
    monitor = Monitor(rod_model)
    expected = [monitor.feed(decode(encode_binary(frame))) for frame in story]
    np.testing.assert_allclose(scores(timeline.reports), scores(expected), rtol=1e-6)
    raised = [each.index for report in expected for each in report.findings if each.change == "raised"]
    assert [round((alarm.time - START_S) * RATE_HZ) for alarm in timeline.alarms()] == raised
    assert timeline.status().samples == sum(map(len, story))
    assert timeline.states() == ["firing", "escalated", "resolved", "firing", "escalated"]


def test_missing_frames_are_not_given_up_while_they_cannot_arrive(timeline, healthy):
    timeline.take([healthy[0], healthy[2]])
    timeline.now_s += 10
    for link in (LinkState(None), LinkState(timeline.now_s - 1), LinkState(0.0, unread=True)):
        timeline.engine.tick(link)
    timeline.feed([healthy[1]])
    assert (timeline.status().gaps, timeline.status().samples) == (0, 3 * 512)


def test_a_restarted_publisher_is_no_damage_and_is_still_watched(timeline, healthy, damaged):
    timeline.feed(healthy)
    timeline.feed(stamped(damaged, START_S + 100))
    (alarm,) = timeline.book.alarms()
    assert 104 < alarm.time - START_S < 106
    assert (timeline.status().restarts, timeline.status().gaps) == (1, 0)


def test_channel_names_match_in_any_case_and_others_are_ignored(timeline, healthy, caplog):
    renamed = [
        replace(
            frame,
            channels={name.upper(): values for name, values in frame.channels.items()} | {"t": np.ones(512)},
        )
        for frame in healthy
    ]
    timeline.feed([*map(encode_json, renamed), replace(healthy[0], channels={"speed": np.ones(3)})])
    assert (timeline.status().status, timeline.status().rejected) == ("healthy", 1)
    assert "it has t, speed" in caplog.text


def test_another_sample_rate_is_no_damage(timeline, healthy):
    for frame in stamped(as_recording(healthy).frames(4096)):
        halved = {name: values[::2] for name, values in frame.channels.items()}
        timeline.take([replace(frame, index=frame.index // 2, channels=halved)])
        timeline.wait(0.5)
    timeline.wait(30)
    (alarm,) = timeline.book.alarms()
    assert alarm.kind == "no-data" and "sample rate of 1024 Hz, but the model's is 2048 Hz" in alarm.message
    assert (timeline.status().rejected, timeline.status().samples, timeline.status().backlog_samples) == (
        6,
        0,
        0,
    )


def test_wild_values_do_not_stop_the_monitor(timeline, healthy):
    wild = {name: np.resize([np.inf, 1e29, np.nan, -1e300], 512) for name in healthy[0].channels}
    timeline.feed([*healthy[:8], encode_json(replace(healthy[8], channels=wild)), *healthy[9:]])
    assert timeline.status().samples == len(as_recording(healthy))


def test_a_broken_publisher_cannot_flood_the_log(timeline, caplog):
    timeline.feed([b"\x1b[2J"] * 500)
    assert timeline.status().rejected == 500
    assert len(caplog.records) == 5


def test_the_sample_log_is_bounded(make_timeline, story):
    timeline = make_timeline("[store]\nlead_in_s = 30\n")
    timeline.feed(story[:-16])
    assert timeline.journal.value("SELECT sum(sent_samples) FROM samples") <= 70 * RATE_HZ


def test_a_full_backlog_pauses_the_intake_and_raises_nothing(make_timeline, healthy):
    timeline = make_timeline("[store]\nbacklog_mb = 0.5\n")
    timeline.take(healthy)
    timeline.wait(60)
    assert timeline.engine.backlog.is_full
    timeline.wait(60)
    assert not timeline.engine.backlog.is_full and timeline.book.alarms() == []


def test_a_full_backlog_is_worked_off_though_no_second_message_confirms_the_rate(make_timeline, healthy):
    timeline = make_timeline("[store]\nbacklog_mb = 0.01\n")
    timeline.feed(healthy[:1])
    assert timeline.status().samples == 512


def test_history_keeps_peaks_and_retention_keeps_open_alarms(timeline, story, tmp_path):
    timeline.feed(stamped(story, timeline.now_s))
    tracker = timeline.engine.assets["rod-1"].tracker
    for seconds, points in ((3600, 3600), (3600, 10), (86_400, 100)):
        times_s, peaks = tracker.scores.peaks(tracker.time_s, seconds, points)
        assert len(times_s) <= points and peaks.max() == np.nanmax(scores(timeline.reports))
    resolved, still_open = timeline.alarms()
    timeline.now_s += 91 * 86_400
    timeline.feed([replace(story[-1], index=10**6, time_s=timeline.now_s)])
    timeline.wait(60)
    assert [alarm.id for alarm in timeline.alarms()] == [still_open.id]
    kept = {path.stem for path in (tmp_path / "state" / "telemetry").iterdir()}
    assert still_open.id in kept and resolved.id not in kept
    assert tracker.scores.peaks(tracker.time_s - 86_400, 1e8, 10)[0].size == 0


def test_a_full_outbox_drops_the_oldest_signals_and_no_alarm(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        outbox = Outbox(journal)
        for number in range(10):
            outbox.put("db", b"%d" % number, 0.0, alarm_id="a" if number == 1 else None)
        assert outbox.trim(max_bytes=4, queued_before_s=0.0) == 6
        assert outbox.oldest("db", batch_bytes=100)[1] == b"1789"
        assert outbox.oldest("db", batch_bytes=2)[1] == b"17"


@pytest.mark.parametrize("what", ["journal", "samples"])
def test_a_full_disk_is_named_and_costs_nothing(timeline, damaged, what, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    timeline.feed(damaged[:8])
    if what == "journal":
        timeline.journal.run(f"PRAGMA max_page_count = {timeline.journal.value('PRAGMA page_count')}")
    else:
        monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(StoreError, match="disk is full"):
        timeline.take(stamped(as_recording(damaged).frames(64))[64:])
    monkeypatch.undo()
    timeline.restart()
    assert timeline.journal.value("PRAGMA integrity_check") == "ok"
    timeline.feed(damaged[8:])
    assert (timeline.status().samples, timeline.states()) == (20 * RATE_HZ, ["firing", "escalated"])


def test_a_store_that_lost_its_samples_says_so_and_carries_on(timeline, healthy, tmp_path, caplog):
    timeline.feed(healthy[:8])
    timeline.take(healthy[8:12])
    shutil.rmtree(tmp_path / "state/samples")
    timeline.restart()
    timeline.feed(healthy[12:])
    assert caplog.text.count("1.bin is gone") == 1
    assert (timeline.status().backlog_samples, timeline.status().status) == (0, "healthy")
    assert not timeline.alarms()


def test_a_store_of_format_1_carries_on(make_timeline, tmp_path):
    """It holds the first 2 s of this very run, and their acknowledged alarm."""
    tests = Path(__file__).parents[1]
    (tmp_path / "state").mkdir()
    shutil.copy(tests / "service/released/1.sqlite", tmp_path / "state" / FILE_NAME)
    timeline = make_timeline(model=tests / "monitor/released/1.twin")
    timeline.feed(stamped(RodRun(seed=2, damage=100, onset_s=0).frames(3, 512)))
    (alarm,) = timeline.alarms()
    assert (alarm.id, alarm.acknowledged_by) == ("3a90d1c13e5a", "night shift")
    assert (timeline.status().samples, timeline.status().duplicates) == (3 * RATE_HZ, 8)
    assert timeline.journal.value("SELECT count(*) FROM baselines") == 1
    assert timeline.journal.value("SELECT count(*) FROM flights") == 0
    assert timeline.journal.value("PRAGMA user_version") == FORMAT_VERSION


def test_a_store_of_format_3_carries_on(make_timeline, tmp_path):
    """It holds the first 2 s of this run as plain JSON, their alarm, and its notices."""
    tests = Path(__file__).parents[1]
    (tmp_path / "state").mkdir()
    shutil.copy(tests / "service/released/3.sqlite", tmp_path / "state" / FILE_NAME)
    timeline = make_timeline(model=tests / "monitor/released/1.twin")
    timeline.feed(
        json.dumps(
            {"index": frame.index, "time": frame.time_s} | json.loads(encode_json(frame))["channels"]
        ).encode()
        for frame in stamped(RodRun(seed=2, damage=100, onset_s=0).frames(3, 512))[8:]
    )
    timeline.wait(20)
    (alarm,) = timeline.alarms()
    assert (alarm.id, alarm.acknowledged_by, alarm.diagnosis) == ("35073cb3acf1", "night shift", None)
    assert (timeline.status().samples, timeline.status().gaps, timeline.status().restarts) == (
        3 * RATE_HZ,
        0,
        0,
    )
    assert timeline.states() == ["firing", "escalated"]
    assert timeline.journal.value("PRAGMA user_version") == FORMAT_VERSION


@pytest.mark.parametrize(("version", "alarm_id"), [(4, "5f51f60af743"), (5, "f0600194550f")])
def test_a_store_with_samples_at_every_stage_carries_on(make_timeline, tmp_path, version, alarm_id):
    """It holds a checkpoint after frame 3 of this run, 4 to 6 as judged, 7 as logged, and 9 as held."""
    tests = Path(__file__).parents[1]
    shutil.copytree(tests / f"service/released/{version}", tmp_path / "state")
    timeline = make_timeline(model=(model := tests / "monitor/released/1.twin"))
    frames = stamped(RodRun(seed=2, damage=100, onset_s=0).frames(3, 512))
    timeline.feed([frames[7], frames[8], *frames[10:]])
    (alarm,) = timeline.alarms()
    assert (alarm.id, alarm.acknowledged_by) == (alarm_id, "night shift")
    assert (timeline.status().samples, timeline.status().duplicates) == (3 * RATE_HZ, 1)
    monitor = Monitor(load(model))
    expected = [monitor.feed(decode(encode_binary(frame))) for frame in frames]
    np.testing.assert_allclose(scores(timeline.reports), scores(expected[7:]), rtol=1e-3)
    assert timeline.journal.value("SELECT count(*) FROM former_samples") == 0


def test_a_newer_store_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99, from a newer release"):
        Journal(tmp_path)


def test_another_file_is_not_taken_for_a_journal(tmp_path):
    (tmp_path / FILE_NAME).write_text("time,force\n" * 100)
    with pytest.raises(InputError, match="is no journal"):
        Journal(tmp_path)
