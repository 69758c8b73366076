"""Twins from recordings alone."""

import numpy as np
import pytest

import twin
from benchmarks.real_data import SILVERBOX_TESTS, qugs, silverbox, silverbox_errors_mv, silverbox_model
from simulators.rod import Rod, RodRun
from tests.dynamic.signals import RATE_HZ, ambient
from twin.mechanics.blocks import ringing_frequency_hz


def test_the_fit_finds_the_order_and_the_frequencies():
    network = twin.fit(ambient(0, 120), rate_hz=RATE_HZ).twin.stepper.tracker.network
    found_hz = [ringing_frequency_hz(block, RATE_HZ) for block in network.rotation]
    np.testing.assert_allclose(found_hz, [23, 71], rtol=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_five_seconds_of_outputs_are_enough_for_a_verdict(seed):
    model = twin.fit(ambient(seed, 5), rate_hz=RATE_HZ)
    assert twin.replay(model, ambient(seed + 10, 60)).verdict == "healthy"
    assert twin.replay(model, 1.5 * ambient(seed + 20, 30)).verdict == "healthy"
    assert twin.replay(model, ambient(seed + 30, 10, (20.0, 62.0))).verdict == "damage"


def test_intervals_follow_an_unmeasured_load():
    model = twin.fit(ambient(0, 60), rate_hz=RATE_HZ)
    for factor in (0.3, 3):
        measured = factor * ambient(1, 60)
        columns = twin.predict(model, measured)
        assert (
            0.94
            < np.mean((columns["ch1_low"] <= measured[:, 0]) & (measured[:, 0] <= columns["ch1_high"]))
            < 0.96
        )


def test_a_varying_load_is_not_damage_without_a_measured_input():
    model = twin.fit(RodRun(seed=1).record(200), outputs=["x16", "x22", "v16", "v22"])
    assert twin.replay(model, RodRun(seed=2).record(200)).verdict == "healthy"
    assert twin.replay(model, RodRun(Rod(spring_n_per_m=6.1e5), seed=3).record(10)).verdict == "damage"


def test_a_baseline_that_changes_part_way_is_pointed_out():
    steady, changing = (np.vstack([ambient(0, 100), ambient(1, 100, (hz, 71.0))]) for hz in (23.0, 21.0))
    assert not twin.fit(steady, rate_hz=RATE_HZ).summary.cautions
    assert "seems to change" in twin.fit(changing, rate_hz=RATE_HZ).summary.cautions[0]


def test_holes_in_the_baseline_do_not_stop_the_fit():
    healthy = ambient(0, 60)
    healthy[::997, 0] = healthy[9000:12_000] = np.nan
    model = twin.fit(healthy, rate_hz=RATE_HZ)
    assert twin.replay(model, ambient(1, 60)).verdict == "healthy"
    assert twin.replay(model, ambient(2, 10, (21.0, 71.0))).verdict == "damage"


def test_silverbox(shared):
    model = silverbox_model(shared)
    assert (silverbox_errors_mv(model, shared) < [0.25, 0.40, 0.25]).all()
    assert twin.replay(model, silverbox(shared, SILVERBOX_TESTS["arrow"])).verdict == "healthy"
    detuned = silverbox(shared, SILVERBOX_TESTS["multisine"])
    detuned["V2"] = np.interp(
        np.arange(len(detuned["V2"])) - 0.2, np.arange(len(detuned["V2"])), detuned["V2"]
    )
    assert twin.replay(model, detuned).verdict == "damage"


def test_loosened_bolts_on_the_grandstand(shared):
    model = twin.fit(qugs(shared, "healthy", range(14)), rate_hz=1024)
    unseen = qugs(shared, "healthy", range(14, 21))
    assert twin.replay(model, unseen).verdict == twin.replay(model, 1.3 * unseen).verdict == "healthy"
    (alarm,) = twin.replay(model, qugs(shared, "damaged", range(21))).line()["alarms"]
    assert alarm["kind"] == "damage" and alarm["t"] <= 4
