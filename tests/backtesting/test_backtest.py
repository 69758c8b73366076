import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import twin
from benchmarks.backtest import real_delay_s
from simulators import uav
from simulators.rod import RodRun
from twin.backtesting.changes import changes_for
from twin.backtesting.history import History
from twin.backtesting.places import MOST_PLACES
from twin.backtesting.trials import median_delay
from twin.cli import build_app
from twin.models.marks import Marks
from twin.replaying import replay
from twin.writers import write_table


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr("twin.backtesting.history.LEAST_WORK_VALUES", 0)


def places_in(model, recording):
    history = History(model)
    outcome = replay(model, [recording], monitor=history.monitor())
    return history._places.all, outcome


@pytest.mark.parametrize("seed", range(20))
def test_the_median_is_kaplan_and_meiers(seed):
    random = np.random.default_rng(seed)
    lengths, alarmed = random.integers(1, 12, 9), random.random(9) < 0.7
    unseen = stats.ecdf(stats.CensoredData.right_censored(lengths, ~alarmed)).sf
    expected = next(iter(unseen.quantiles[unseen.probabilities < 0.499]), None)
    assert median_delay(list(zip(lengths, alarmed, strict=True))) == expected


@pytest.mark.parametrize(("number", "size"), [(0, 0.002), (1, 0.2)])
def test_an_injected_change_moves_the_data_as_the_real_one_does(rod_model, number, size):
    healthy = RodRun(seed=3).record(6)
    place, change = places_in(rod_model, healthy)[0][0], changes_for(rod_model)[number]
    onset_s, samples = (place.index + place.onset) / healthy.rate_hz, 8192
    real = (
        {"stiffness": lambda time_s: np.where(time_s < onset_s, 1, (1 - size) ** 2)},
        {"damping_factor": 1 + size},
    )[number]
    before, after = (
        each.matrix(rod_model.channels)[place.index : place.index + samples]
        for each in (healthy, RodRun(seed=3, onset_s=onset_s, **real).record(6))
    )
    stream = change.stream(place, size, 0.5)
    injected = np.vstack([stream(0, 1000), stream(1000, samples)])
    np.testing.assert_allclose(injected[:, 0], before[:, 0], atol=1e-5)
    errors, effects = (np.linalg.norm((after - other)[:, 1:], axis=0) for other in (injected, before))
    assert (errors < 0.15 * effects).all()


def test_delays_are_those_of_real_changes(rod_model):
    result = twin.backtest(rod_model, RodRun(seed=4).record(30))
    assert not result.alarms and result.hours == pytest.approx(30 / 3600)
    for change in ("frequency drop", "added damping"):
        rows = [row for row in result.injected if row.change == change and row.delay_s]
        assert len(rows) >= 2 and rows[-1].size < rows[0].size and rows[-1].delay_s > rows[0].delay_s
        real_s = np.median([real_delay_s(rod_model, seed, change, rows[1].size, 3, 0) for seed in range(3)])
        assert 0.5 < rows[1].delay_s / real_s < 2


def test_no_trial_reaches_real_damage_and_the_places_are_few(rod_model):
    damaged = RodRun(seed=5, damage=10, onset_s=30).record(36)
    places, outcome = places_in(rod_model, damaged)
    assert 5 < len(places) <= MOST_PLACES
    assert max(place.index + place.samples for place in places) < 30 * damaged.rate_hz
    assert (
        outcome.verdict == "damage"
        and outcome.line()["alarms"][0]["t"] == (twin.replay(rod_model, damaged).line()["alarms"][0]["t"])
    )


def test_a_history_that_is_damaged_throughout_takes_no_changes(rod_model):
    line = twin.backtest(rod_model, RodRun(seed=6, damage=20).record(8)).line()
    assert [alarm["kind"] for alarm in line["alarms"]] == ["damage"] and line["injected"] == []
    assert any("No synthetic changes" in note for note in line["notes"])


def test_a_fleet_model_says_that_it_takes_no_changes(uav_model):
    line = twin.backtest(uav_model, uav.Flight(uav.Airframe.draw(1), 7).record()).line()
    assert line["injected"] == [] and 0 < line["no_verdict_share"] < 1 and 0.85 < line["coverage"] < 1
    assert any("no modes" in note for note in line["notes"])


def test_slow_signals_take_a_step():
    random = np.random.default_rng(0)
    baseline, history = ({name: 5 + random.normal(size=2000) for name in "abc"} for _ in range(2))
    rows = twin.backtest(twin.fit(baseline, rate_hz=1), history).injected
    assert {row.change for row in rows} == {"level drop"}
    assert rows[0].delay_s <= 8 and rows[0].size > 1 and (rows[-1].delay_s or rows[-1].within_s) > 30


def test_the_command_reports_gaps_overlap_and_a_page(rod_model, tmp_path):
    recording = RodRun(seed=8).record(16)
    table = recording.matrix(rod_model.outputs)
    replace(rod_model, marks=Marks.of([table[:8192]])).save(tmp_path / "rod.twin")
    columns = {"time": np.arange(len(recording)) / recording.rate_hz, **recording.channels}
    kept = (columns["time"] < 6) | (columns["time"] >= 10)
    write_table(tmp_path / "history.parquet", {name: values[kept] for name, values in columns.items()})
    files = [str(tmp_path / name) for name in ("rod.twin", "history.parquet")]
    with pytest.warns(twin.DataWarning) as warned:
        done = CliRunner().invoke(
            build_app(), ["backtest", *files, "--json", "--report", str(tmp_path / "r.html")]
        )
    line = json.loads(done.stdout)
    assert any("overlaps" in str(each.message) for each in warned) and "overlaps" in line["notes"][0]
    assert 3600 * line["overlap_hours"] == pytest.approx(4, abs=0.2)
    assert line["alarms"] == [] and 0.25 < line["no_verdict_share"] < 0.6
    assert line["coverage"] == pytest.approx(0.95, abs=0.01)
    assert all(row["synthetic"] and (row["delay"] or 0) <= row["within"] for row in line["injected"])
    assert '"change":"added damping"' in (tmp_path / "r.html").read_text()
