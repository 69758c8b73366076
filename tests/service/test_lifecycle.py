"""Alarms as timelines, with a real model and an injected clock."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.service.rig import RATE_HZ, START_S, as_recording, stamped
from twin.errors import InputError
from twin.readers import read
from twin.replaying import replay
from twin.service.desks.status import LinkState

HOUR_S = 3600
PAGER = '[[subscriptions]]\nname = "pager"\nurl = "http://127.0.0.1:1/pager"\nseverity = "critical"\n'


def test_one_fault_is_one_alarm_at_the_time_that_a_replay_gives(timeline, damaged, rod_model):
    timeline.feed(damaged)
    (alarm,) = timeline.book.alarms()
    (expected,) = replay(rod_model, [as_recording(damaged)]).line()["alarms"]
    assert alarm.time == pytest.approx(START_S + expected["t"], abs=1e-5)
    assert 4 < alarm.time - START_S < 6
    assert alarm.evidence and alarm.channels
    told = [(notice["id"], notice["state"], notice["severity"]) for notice in timeline.notices()]
    assert told == [(alarm.id, "firing", "warning"), (alarm.id, "escalated", "critical")]
    assert (timeline.status().status, timeline.status().severity) == ("damage", "critical")


def test_a_healthy_stream_is_healthy(timeline, healthy):
    assert timeline.status().status == "no-verdict"
    timeline.feed(healthy)
    assert (timeline.status().status, timeline.notices()) == ("healthy", [])


def test_silence_of_the_data_neither_resolves_nor_repeats_damage(timeline, damaged):
    """grafana/grafana#105571"""
    timeline.feed(damaged[:40])
    for _ in range(10):
        timeline.wait(60)
    assert timeline.states("no-data") == ["firing"]
    timeline.feed(damaged[50:])
    timeline.wait(1)
    assert timeline.states("no-data") == ["firing", "resolved"]
    assert timeline.states() == ["firing", "escalated"]
    assert [alarm.state for alarm in timeline.alarms()] == ["firing"]


def test_damage_outlasts_the_excitation(timeline, damaged):
    timeline.feed(damaged)
    random, last = np.random.default_rng(0), damaged[-1]
    at_rest = {
        name: 0.01 * values.std() * random.standard_normal(100 * RATE_HZ)
        for name, values in last.channels.items()
    }
    timeline.feed(stamped([replace(last, index=last.index + len(last), channels=at_rest)]))
    assert [alarm.state for alarm in timeline.alarms()] == ["firing"]


def test_acknowledging_stops_reminders_and_hides_no_new_fault(timeline, story):
    """prometheus/alertmanager#1860"""
    timeline.feed(story[:16])
    timeline.wait(HOUR_S - 10)
    assert timeline.states() == ["firing", "escalated"]
    timeline.wait(10)
    assert timeline.states() == ["firing", "escalated", "reminder"]
    (alarm,) = timeline.alarms()
    timeline.book.acknowledge(alarm.id, "night shift")
    timeline.wait(5 * HOUR_S)
    assert timeline.states() == ["firing", "escalated", "reminder"]
    assert timeline.status().status == "damage"
    timeline.feed(story[16:])
    assert timeline.states()[3:] == ["resolved", "firing", "escalated"]
    first, second = timeline.alarms()
    assert (first.state, first.acknowledged_by, second.state) == ("resolved", "night shift", "firing")
    with pytest.raises(InputError, match="resolved already"):
        timeline.book.acknowledge(first.id, "night shift")


def test_a_restart_keeps_the_alarm_and_sends_nothing_twice(timeline, story):
    """influxdata/kapacitor#1898"""
    timeline.feed(story[:12])
    before = timeline.book.acknowledge(timeline.alarms()[0].id, "night shift", "looking into it")
    timeline.restart()
    timeline.feed(story[:200])
    assert [replace(alarm, diagnosis=before.diagnosis) for alarm in timeline.alarms()] == [before]
    timeline.restart()
    timeline.feed(story[200:-16])
    timeline.restart()
    timeline.wait(1)
    assert timeline.states() == ["firing", "escalated", "resolved"]
    assert {notice["id"] for notice in timeline.notices()} == {before.id}


def test_reminders_do_not_pile_up_for_a_subscriber_that_is_down(timeline, damaged):
    timeline.feed(damaged[:32])
    for _ in range(5):
        timeline.wait(HOUR_S)
    assert timeline.states() == ["firing", "escalated"]


def test_a_silence_holds_notices_back_until_it_ends(timeline, damaged):
    timeline.book.silence("rod-1", 600, "night shift")
    timeline.feed(damaged[:32])
    assert timeline.states() == []
    assert timeline.alarms()[0].silenced_until
    timeline.wait(600)
    assert timeline.states() == ["firing"]
    assert timeline.alarms()[0].silenced_until is None


def test_a_fault_that_comes_and_goes_within_a_silence_is_never_told(timeline, healthy):
    timeline.book.silence("rod-1", 600, "night shift")
    timeline.wait(60)
    timeline.feed(healthy[:4])
    assert [alarm.state for alarm in timeline.alarms("no-data")] == ["resolved"]
    assert timeline.notices() == []


def test_filters(make_timeline, story, rod_model_path):
    timeline = make_timeline(
        PAGER
        + '[[subscriptions]]\nname = "network"\nurl = "http://127.0.0.1:1/n"\nkinds = ["no-data"]\n'
        + '[[subscriptions]]\nname = "other"\nurl = "http://127.0.0.1:1/o"\nassets = ["rod-2"]\n'
        + f'[[assets]]\nname = "rod-2"\nmodel = "{rod_model_path}"\ntopic = "b"\n'
    )
    timeline.feed(story[:-16])
    timeline.wait(60)

    def heard(name):
        return [(each["asset"], each["kind"], each["state"]) for each in timeline.notices(name)]

    assert heard("pager") == [("rod-1", "damage", "firing"), ("rod-1", "damage", "resolved")]
    assert heard("network") == [("rod-1", "no-data", "firing"), ("rod-2", "no-data", "firing")]
    assert heard("other") == [("rod-2", "no-data", "firing")]


def test_the_monitors_own_downtime_is_not_silence_of_the_asset(timeline, healthy):
    timeline.feed(healthy[:4])
    timeline.now_s += HOUR_S
    timeline.restart()
    timeline.wait(29)
    assert timeline.book.alarms() == []
    timeline.wait(1)
    timeline.restart()
    timeline.wait(1)
    assert timeline.states("no-data") == ["firing"]


def test_an_asset_taken_out_of_the_configuration_is_not_missed(timeline):
    timeline.wait(30)
    timeline.config_path.write_text(timeline.config_path.read_text().replace("rod-1", "rod-2"))
    timeline.restart()
    timeline.wait(1)
    timeline.wait(1)
    assert timeline.states("no-data") == ["firing", "resolved"]


def test_no_data_names_its_cause(timeline):
    timeline.now_s += 60
    timeline.engine.tick(LinkState(None, "the broker is out of reach"))
    assert timeline.alarms("no-data")[0].message.endswith("30 s: the broker is out of reach")


def test_a_channel_that_stops_is_a_sensor_fault(timeline, healthy, caplog):
    timeline.feed(healthy[:16])
    timeline.feed(
        replace(frame, channels={name: values for name, values in frame.channels.items() if name != "v16"})
        for frame in healthy[16:]
    )
    assert [(alarm.kind, alarm.channels) for alarm in timeline.book.alarms()] == [("sensor-fault", ("v16",))]
    assert "lacks the model's v16" in caplog.text


@pytest.mark.filterwarnings("ignore:.*values are missing")
def test_saved_telemetry_reproduces_the_alarm(timeline, story, rod_model):
    timeline.feed(story)
    for alarm in timeline.alarms():
        recording = read(alarm.telemetry)
        assert recording.rate_hz == pytest.approx(RATE_HZ, rel=1e-6)
        found = replay(rod_model, [recording]).line()["alarms"]
        assert [each["kind"] for each in found] == ["damage"]
        assert recording.start_s + found[0]["t"] == pytest.approx(alarm.time, abs=0.26)
    assert 30 <= alarm.time - recording.start_s < 40


def test_saved_telemetry_gains_its_aftermath_and_moves_with_the_store(timeline, damaged, tmp_path):
    timeline.feed(damaged[:24])
    assert len(read(timeline.alarms()[0].telemetry)) == 6 * RATE_HZ
    timeline.journal.close()
    shutil.move(tmp_path / "state", tmp_path / "moved")
    with timeline.config_path.open("a") as file:
        file.write('[store]\npath = "moved"\n')
    timeline.restart()
    timeline.feed(damaged[24:])
    (alarm,) = timeline.alarms()
    recording = read(alarm.telemetry)
    assert recording.start_s + len(recording) / RATE_HZ == pytest.approx(alarm.time + 10, abs=1e-3)
    sent = as_recording(damaged).channels["x16"][: len(recording)]
    np.testing.assert_array_equal(recording.channels["x16"], sent.astype(np.float32))


def test_samples_lost_without_a_jump_in_the_index_are_not_damage(timeline, healthy):
    lost = healthy[25].index - healthy[20].index
    timeline.feed(healthy[:20] + [replace(frame, index=frame.index - lost) for frame in healthy[25:]])
    assert not timeline.book.alarms() and "jumps by" in timeline.status().problem


def test_messages_without_any_value_are_no_data(timeline, healthy):
    timeline.feed(healthy[:10])
    for frame in healthy[10:20]:
        timeline.feed(
            [replace(frame, channels={name: values * np.nan for name, values in frame.channels.items()})]
        )
        timeline.wait(5)
    (alarm,) = timeline.book.alarms()
    assert alarm.kind == "no-data" and "every value" in alarm.message
