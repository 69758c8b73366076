import shutil
from dataclasses import replace

import pytest

from twin.errors import InputError
from twin.service.store.baselines import set_baseline


@pytest.fixture
def refitted(rod_model, tmp_path):
    path = tmp_path / "refitted.twin"
    replace(rod_model, units={}).save(path)
    return path


@pytest.fixture
def timeline(make_timeline, rod_model_path, tmp_path):
    return make_timeline(model=shutil.copy(rod_model_path, tmp_path / "rod.twin"))


def uses_the_refit(timeline):
    return timeline.engine.assets["rod-1"].model.units == {}


@pytest.mark.parametrize("running", [True, False])
def test_a_new_baseline_resolves_the_alarm_and_lasts(timeline, story, refitted, running):
    timeline.feed(story[:16])
    (alarm,) = timeline.alarms()
    asset = timeline.config.asset("rod-1")
    assert set_baseline(timeline.journal, asset, refitted, "fitter", "new bolts") == [alarm.id]
    refitted.unlink()
    if not running:
        timeline.restart()
    timeline.feed(story[16:48])
    assert timeline.states() == ["firing", "escalated", "resolved"]
    assert (timeline.notices()[-1]["resolved_by"], timeline.alarms()[0].note) == ("fitter", "new bolts")
    assert uses_the_refit(timeline) and timeline.status().status == "healthy"
    timeline.restart()
    timeline.feed(story[-16:])
    assert uses_the_refit(timeline)
    assert [alarm.state for alarm in timeline.alarms()] == ["resolved", "firing"]


def test_a_baseline_set_while_samples_are_being_judged_loses_and_repeats_none(timeline, healthy, refitted):
    timeline.take(healthy)
    set_baseline(timeline.journal, timeline.config.asset("rod-1"), refitted, "fitter")
    while timeline.engine.judge():
        pass
    assert uses_the_refit(timeline)
    assert [end for report in timeline.reports for end in report.ends] == list(range(256, 48 * 512 + 1, 256))


def test_a_changed_file_is_the_new_baseline(timeline, healthy, refitted, tmp_path, caplog):
    timeline.feed(healthy[:24])
    refitted.replace(tmp_path / "rod.twin")
    timeline.restart()
    timeline.feed(healthy[24:])
    assert "has changed; it is the new baseline" in caplog.text
    assert uses_the_refit(timeline) and timeline.status().status == "healthy"


def test_a_changed_file_does_not_end_a_damage_alarm_unsigned(timeline, damaged, refitted, tmp_path, caplog):
    timeline.feed(damaged[:32])
    refitted.replace(tmp_path / "rod.twin")
    timeline.restart()
    timeline.feed(damaged[32:])
    assert "twin baseline" in caplog.text
    assert not uses_the_refit(timeline) and timeline.states() == ["firing", "escalated"]
    set_baseline(timeline.journal, timeline.config.asset("rod-1"), None, "fitter")
    timeline.wait(0)
    assert uses_the_refit(timeline) and timeline.states()[-1] == "resolved"


def test_a_broken_model_changes_nothing(timeline, damaged, refitted):
    timeline.feed(damaged[:32])
    refitted.write_bytes(refitted.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"refitted\.twin"):
        set_baseline(timeline.journal, timeline.config.asset("rod-1"), refitted, "fitter")
    assert timeline.alarms()[0].state == "firing"
