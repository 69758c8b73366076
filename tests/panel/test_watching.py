"""A panel's model through the monitor."""

from dataclasses import replace

import numpy as np
import pytest

from simulators.panel import Body, Disbond, PanelRun
from twin.findings import Report
from twin.models import load
from twin.monitor import Monitor


def table_of(run, seconds=4000):
    return run.record(seconds).matrix(run.body.panel.channels)


def watch(model, table):
    return Monitor(model).feed(table)


def raised(report):
    return [finding for finding in report.findings if finding.change == "raised"]


def alarm_and_cell(report):
    (alarm,) = raised(report)
    (picture,) = (each for each in report.pictures if each.index == alarm.index)
    return alarm, np.array(np.unravel_index(picture.values.argmax(), picture.values.shape))


def assert_calm(report, judged_share=0.2):
    assert not report.findings
    assert report.judged.mean() > judged_share
    assert max(picture.values.max() for picture in report.pictures) < 5


def test_a_disbond_in_each_cell_raises_an_alarm_that_says_where(model, body):
    for number, name in enumerate(model.twin.locator.cells):
        run = PanelRun(body, number, Disbond.at(body.panel, name), 300)
        monitor = Monitor(model)
        reports = (monitor.feed(frame) for frame in run.frames(7200, 512))
        alarm, (i, j) = alarm_and_cell(next(report for report in reports if report.findings))
        assert (alarm.kind, alarm.index > 300) == ("damage", True)
        assert np.abs(np.subtract((i, j), divmod(number, 8))).max() <= 1, name
        assert alarm.message.startswith(f"disbond likely in cell {'ABCDEFGH'[i]}{j + 1} (x {10 + 20 * i} mm")


@pytest.mark.parametrize(("size_m", "severity"), [(0.02, 0.6), (0.02, 0.999), (0.04, 0.95), (0.012, 0.9)])
def test_disbonds_off_the_grid_and_of_other_sizes_are_placed(model, body, size_m, severity):
    run = PanelRun(body, 1, Disbond((0.037, 0.112), size_m, severity), 300)
    _, cell = alarm_and_cell(watch(model, table_of(run, 2000)))
    assert np.abs(cell - (1, 5)).max() <= 1


def test_healthy_readings_are_white_covered_and_leave_the_map_blank(model, body):
    table = table_of(PanelRun(body, 2), 14_400)
    assert_calm(report := watch(model, table), 0.5)
    assert report.pictures[-1].place == ""
    assert report.pictures[-1].sensors[1] == ("tc02", 60, 10)
    prediction = model.twin.advance(model.twin.start(), table)[1]
    residual, inside = prediction.residual[prediction.valid], prediction.measured < prediction.high
    inside &= prediction.measured > prediction.low
    assert residual.std() == pytest.approx(1, abs=0.06)
    assert abs(np.mean(residual[1:] * residual[:-1])) < 0.05
    assert inside[prediction.valid].mean() == pytest.approx(0.95, abs=0.01)
    assert inside[~prediction.valid].mean() > 0.9


@pytest.mark.parametrize(
    ("frame_k", "air_k"),
    [
        (lambda t: 10 * (t // 700 % 2), lambda t: 10 * (t // 700 % 2)),
        (lambda t: 0 * t, lambda t: t / 150),
        (lambda t: t / 60, lambda t: t / 60),
        (lambda t: np.sin(t / 20), lambda t: 0 * t),
    ],
    ids=["steps", "hot air", "ramp", "a cycling chiller"],
)
def test_the_surroundings_are_not_damage(model, body, frame_k, air_k):
    run = PanelRun(body, 3, surroundings=lambda t: 22 + np.column_stack([frame_k(t), air_k(t)]))
    assert_calm(watch(model, table_of(run)))


@pytest.mark.parametrize("factor", [0.7, 1.25])
def test_a_draught_is_not_damage(model, panel, factor):
    body = Body(panel, 7)
    problem = replace(body.specimen.problem, loss=factor * body.specimen.problem.loss)
    body.specimen = replace(body.specimen, problem=problem)
    assert_calm(watch(model, table_of(PanelRun(body, 4))))


@pytest.mark.parametrize(
    "heating",
    [lambda t: 8 * np.eye(4)[(t // 600 % 4).astype(int)], lambda t: np.full((len(t), 4), 9.0)],
    ids=["one at a time", "above the baseline"],
)
def test_other_heating_is_not_damage(model, body, heating):
    table = table_of(PanelRun(body, 5, heating=heating))
    # A logged set point has no noise, and is no dead channel.
    table[:, :4] = heating(np.arange(len(table)))
    assert_calm(watch(model, table), 0.5)


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ({"heating": lambda t: np.zeros((len(t), 4))}, []),
        ({"hold_s": 40}, []),
        ({"heating": lambda t: np.full((len(t), 4), 40.0)}, ["outside-calibration"]),
    ],
    ids=["no heating", "never settled", "far too strong"],
)
def test_heating_that_allows_no_verdict(model, body, changes, kinds):
    report = watch(model, table_of(PanelRun(body, 6, Disbond.at(body.panel, "B2"), **changes), 1500))
    assert not report.judged.any()
    assert [finding.kind for finding in raised(report)] == kinds


@pytest.mark.parametrize(("value", "first"), [(np.nan, 1000), (0, 1004), (1372, 1015)])
def test_a_dead_thermocouple_is_a_sensor_fault(model, body, value, first):
    table = table_of(PanelRun(body, 7, hold_s=2000), 2500)
    table[first:1600, model.channels.index("tc06")] = value
    fault, back = watch(model, table).findings
    assert (fault.kind, fault.channels, back.change) == ("sensor-fault", ("tc06",), "cleared")


def test_gaps_and_spikes_are_not_damage(model, body):
    table, rng = table_of(PanelRun(body, 8)), np.random.default_rng(0)
    table[1000:1500] = np.nan
    table[rng.random(table.shape) < 0.002] = np.nan
    table[rng.random(table.shape) < 0.0002] = 99
    assert_calm(watch(model, table))


@pytest.mark.parametrize(
    ("channel", "factor", "words"), [("tc06", 1.1, "tc06 reads high"), ("heater_2", 2, "heater_2 gives less")]
)
def test_a_fault_of_the_rig_is_told_from_a_disbond(model, body, channel, factor, words):
    table = table_of(PanelRun(body, 9, heating=lambda t: np.full((len(t), 4), 4.0)), 1000)
    table[500:, model.channels.index(channel)] *= factor
    assert f"probably no disbond, but {words}" in raised(watch(model, table))[0].message


def test_chunks_restarts_and_saving_change_nothing(model, body, tmp_path):
    run = PanelRun(body, 10, Disbond.at(body.panel, "G6"), 500)
    whole = watch(model, table_of(run, 1200))
    model.save(tmp_path / "panel.twin")
    loaded, checkpoint, reports = load(tmp_path / "panel.twin"), None, []
    for frame in run.frames(1200, 37):
        monitor = Monitor(loaded, checkpoint)
        reports.append(monitor.feed(frame))
        checkpoint = monitor.checkpoint()
    pieces = Report.joined(reports)
    assert [(each.index, each.message) for each in pieces.findings] == [
        (each.index, each.message) for each in whole.findings
    ]
    assert whole.findings
    assert pieces.score == pytest.approx(whole.score, nan_ok=True, abs=1e-4)
    assert pieces.pictures[-1].values == pytest.approx(whole.pictures[-1].values)


def test_a_prediction_uses_no_reading_that_it_should_not(model, body):
    table = table_of(PanelRun(body, 11), 2000)
    changed = table.copy()
    changed[50:, 4:] += 5
    first, second = (model.twin.advance(model.twin.start(), each)[1].mean for each in (table, changed))
    assert np.array_equal(first[:51], second[:51])
    mean, low, high, _ = model.twin.free_run(table)
    assert np.array_equal(mean, model.twin.free_run(changed)[0])
    assert np.mean((low < table[:, 4:]) & (table[:, 4:] < high)) > 0.9
    assert np.std(table[:, 4:] - mean) < 0.25 * np.std(table[:, 4:])
