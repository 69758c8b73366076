"""Descriptions, the narrowing of the scatter, and what a fit refuses."""

from dataclasses import replace

import numpy as np
import pytest

from simulators.panel import DESCRIPTION, Body, Disbond, PanelRun
from twin.errors import InputError
from twin.mechanics.panel_file import Panel, read_panel
from twin.models.multiscale.panel.scatter import Scatter
from twin.monitor import Monitor
from twin.multiscale.panel import fit_panel
from twin.signals import Recording


def words(model):
    return "\n".join(model.summary.lines())


def findings(model, run, seconds):
    return Monitor(model).feed(run.record(seconds).channels).findings


def with_material(panel, **changes):
    return panel.model_copy(update={"material": panel.material.model_copy(update=changes)})


def test_the_scatter_covers_panels_on_a_finer_grid(panel, scatter):
    middle_k, reach_k = scatter.interval(np.eye(4))
    modes = [Body(panel, number).healthy for number in range(100, 130)]
    errors = np.array([(each.drive @ each.readings)[:-1] - middle_k for each in modes]) / reach_k * 1.96
    assert errors.std() == pytest.approx(1, abs=0.2)
    assert abs(errors.mean()) < 0.4


def test_healthy_data_narrows_the_rises_to_the_true_ones(model, body, scatter):
    truth = (body.healthy.drive @ body.healthy.readings)[:-1]
    assert np.std(model.twin.response.rises_k_w - truth) < 0.1 * np.std(scatter.mean[:-1] - truth)
    assert model.twin.settling.samples == pytest.approx(1 / body.healthy.rates_hz[0], rel=0.3)
    assert "is usual" in words(model)
    assert "Caution" not in words(model)


def test_a_wrong_description_is_pointed_out_and_still_works(panel, scatter):
    body = Body(with_material(panel, conductivity_w_mk=75), 1)
    model = fit_panel(panel, [PanelRun(body, 1, full_power_w=5, hold_s=700).record(10_000)], scatter=scatter)
    assert "is unusual" in words(model)
    (alarm,) = findings(model, PanelRun(body, 2, Disbond.at(panel, "B7"), 4000, 1, 5, 700), 5000)
    assert (alarm.index > 4000, "cell B7" in alarm.message) == (True, True)


def test_another_shape_material_and_rate():
    panel = Panel(
        size_m=[0.3, 0.19],
        thickness_m=0.003,
        face_loss_w_m2k=8,
        cells=6,
        material={"conductivity_w_mk": 40, "deviation": 1, "lengthscales_m": [0.01, 0.01]},
        edges={"left": "held", "right": "held", "bottom": "insulated", "top": "held"},
        heaters={
            f"h{n}": {"at_m": at_m, "size_m": [0.04, 0.02]}
            for n, at_m in enumerate([[0.07, 0.05], [0.23, 0.05], [0.15, 0.14]])
        },
        thermocouples={
            f"t{i}{j}": {"at_m": [0.04 + 0.073 * i, 0.02 + 0.07 * j]} for i, j in np.ndindex(4, 3)
        },
    )
    run = PanelRun(Body(panel, 5), 1, rate_hz=0.1, hold_s=3000)
    model = fit_panel(
        panel, [run.record(25_000), replace(run, seed=2).record(25_000)], scatter=Scatter.of(panel, 150)
    )
    (alarm,) = findings(model, replace(run, seed=3, disbond=Disbond.at(panel, "E2"), onset_s=30_000), 40_000)
    assert (alarm.index > 3000, "cell E2" in alarm.message) == (True, True)


def test_a_log_of_settled_readings_alone(panel, scatter):
    run = PanelRun(Body(with_material(panel, heat_capacity_j_m3k=10), 4), 1, hold_s=0.1)
    model = fit_panel(panel, [run.record(1000)], scatter=scatter)
    (alarm,) = findings(model, replace(run, seed=2, disbond=Disbond.at(panel, "C5"), onset_s=1000), 1300)
    assert (alarm.index > 1000, "cell C5" in alarm.message) == (True, True)


def test_a_coarse_logger_on_a_slightly_nonlinear_panel(panel, body, scatter):
    def logged(run, seconds):
        channels = run.record(seconds).channels
        bent = {name: channels[name] - 5e-4 * (channels[name] - 22) ** 2 for name in panel.thermocouples}
        return Recording({name: values.round(1) for name, values in (channels | bent).items()}, 1.0)

    model = fit_panel(panel, [logged(PanelRun(body, 1), 7200)], scatter=scatter)
    report = Monitor(model).feed(logged(PanelRun(body, 2, Disbond.at(panel, "F7"), 6000), 6600).channels)
    (alarm,) = report.findings
    assert (alarm.index > 6000, "cell F7" in alarm.message) == (True, True)
    assert not any(picture.place for picture in report.pictures if picture.index <= 6000)


def test_heaters_in_lockstep_give_no_verdict_on_other_patterns(panel, body, scatter):
    together = PanelRun(body, 1, heating=lambda t: np.outer(2 + 2 * (t // 500 % 3), np.ones(4)))
    model = fit_panel(panel, [together.record(5000)], scatter=scatter)
    assert "1 of 4 independent mixes" in words(model)
    assert not findings(model, replace(together, seed=2), 2000)
    assert {finding.kind for finding in findings(model, PanelRun(body, 3), 2000)} == {"outside-calibration"}


def test_other_units_are_converted(panel, baseline, scatter, model):
    channels = baseline.channels
    other = edited(baseline, tc02=1.8 * channels["tc02"] + 32, heater_4=1000 * channels["heater_4"])
    fitted = fit_panel(panel, [replace(other, units={"tc02": "°F", "heater_4": "mW"})], scatter=scatter)
    assert fitted.twin.response.rises_k_w == pytest.approx(model.twin.response.rises_k_w, abs=1e-6)
    assert (fitted.units["tc02"], fitted.units["heater_4"]) == ("°C", "W")


def edited(recording, **channels):
    return replace(recording, channels={**recording.channels, **channels})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda run, whole: run.record(200), "too little data"),
        (lambda run, whole: replace(run, hold_s=40).record(3000), "show a settled panel"),
        (lambda run, whole: replace(run, full_power_w=0.01).record(3000), "logged in W"),
        (
            lambda run, whole: replace(run, heating=lambda t: np.full((len(t), 4), 4.0)).record(3000),
            "never changes|change the heating",
        ),
        (lambda run, whole: edited(whole, tc03=np.full(7200, np.nan)), "tc03 has no values"),
        (lambda run, whole: edited(whole, heater_1=np.zeros(7200)), "heater_1 has no values, or always"),
        (lambda run, whole: replace(whole, units={"tc02": "mV"}), "tc02.*mV"),
        (lambda run, whole: whole.select(["heater_1"], {}), "no channel named 'heater_2'"),
    ],
)
def test_recordings_that_cannot_teach_are_refused(panel, body, baseline, scatter, make, message):
    with pytest.raises(InputError, match=message):
        fit_panel(panel, [make(PanelRun(body, 1), baseline)], scatter=scatter)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.06, 0.01]", "[60, 10]", "thermocouple tc02 .* beyond the panel"),
        ("[0.05, 0.03]", "[0.005, 0.03]", "heater heater_1 .* beyond the panel"),
        ("[0.06, 0.01]", "[0.06]", "thermocouples.tc02.at_m: .*2 numbers"),
        ("tc02 =", "TC01 =", "'tc01' is used twice"),
        ("thickness_m = 0.001", "thickness_m = 0", "thickness_m"),
        ("thickness_m = 0.001", "", "thickness_m is missing"),
        ('left = "held"', 'left = "cold"', "edges.left: .*'held' or 'insulated'"),
        ("cells = 8", "cells = 40", "cells: .*12"),
        ("size_m = [0.16, 0.16]", "size_m = [1.6, 0.16]", "narrower than one of its cells"),
    ],
)
def test_a_faulty_description_is_refused_with_the_place(tmp_path, old, new, message):
    (path := tmp_path / "panel.toml").write_text(DESCRIPTION.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read_panel(path)


@pytest.mark.parametrize("place", ["J1", "0.2,0.1", "nan,0.1", "0.1"])
def test_a_disbond_off_the_panel_is_refused(panel, place):
    with pytest.raises(InputError, match="from A1 to H8"):
        Disbond.at(panel, place)
