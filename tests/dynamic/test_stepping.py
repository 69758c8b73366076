"""What a dynamic twin does around its kernels, on random networks."""

import gc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

from tests.dynamic.networks import random_network
from twin.detect.intervals import Jackknife
from twin.models.dynamic.fading import Fading
from twin.models.dynamic.network import Network
from twin.models.dynamic.spread import Errors, Spread
from twin.models.dynamic.stepper import Stepper
from twin.models.dynamic.tracking import FORGETTING_SAMPLES, Tracker
from twin.models.dynamic.training_data import Scaling
from twin.models.dynamic.tuning import Tuning
from twin.models.dynamic.twin import DynamicTwin
from twin.models.dynamic.variation import Ramps, Variation, moved

WARM_UP, RECOVERY, NOISE = 64, 3, 0.05
FIELDS = (
    "measured",
    "mean",
    "low",
    "high",
    "valid",
    "residual",
    "sensitivities",
    "activity",
    "reach",
    "noise",
)


def made_twin(inputs=1, samples=1500, *, varying=False):
    """A twin of two sensors, and a table that it explains but for the noise."""
    network, random = random_network(0, pairs=4, inputs=inputs, sensors=2), np.random.default_rng(1)
    loads, start = random.normal(size=(samples, inputs)), random.normal(size=network.states)
    motion = network.run(start, loads, np.full((samples, 2), np.nan)).predicted
    scaling = Scaling(np.full(inputs + 2, 1e6), np.full(inputs + 2, 0.01), inputs)
    table = np.hstack([loads, motion + NOISE * random.normal(size=motion.shape)]) * 0.01 + 1e6
    directions, variation = 0.01 * np.eye(network.weights.size, 3), None
    if varying:
        one, ramps = np.ones(1), Ramps((), np.zeros(0), np.zeros(0), np.zeros((0, 6)), 1e6)
        variation = Variation(
            directions.T[2:], ramps, 0 * one[None], one, 9 * one, one, ("x",), one, 0, 1, 1.0
        )
    tracker = Tracker(network, np.eye(2) / NOISE, directions, WARM_UP, RECOVERY, None, variation)
    errors = NOISE * random.normal(size=motion.shape)
    spread = Spread.fit(motion, errors, random.uniform(size=(samples, 1)), proportional=False)
    return DynamicTwin(Stepper(scaling, tracker, network, np.zeros(0, np.float32)), spread, spread, ()), table


@pytest.mark.parametrize("samples", [300, 30_000])
def test_the_tabled_interval_is_the_jackknifes(samples):
    random = np.random.default_rng(samples)
    mean, power = random.normal(size=(samples, 1)), np.ones((samples, 1))
    error = 0.1 * mean + random.standard_t(5, (samples, 1))
    spread = Spread.fit(mean, error, power, proportional=True)
    size = np.sqrt(spread.floor + spread.slope)
    exact = Jackknife.fit(np.vander(mean[:, 0], 2, increasing=True), error[:, 0] / size)
    new = np.linspace(-12, 12, 999, dtype=np.float32)
    expected = 5 + 2 * (new + size * exact.bounds(np.vander(np.clip(new, -8, 8), 2, increasing=True)))
    errors, units = Errors(new[None], 0 * new[None], np.ones((1, 999), np.float32)), np.c_[[5.0, 2, 2]]
    for each in (spread, replace(spread, jackknives=(exact,), ends=None)):
        found = np.array(each.in_units(errors, each.variance(errors.power), units))[2:, :, 0]
        assert np.abs(found - expected).max() < 0.05 / samples**0.5 * np.ptp(expected, axis=0).mean()


def test_the_fading_power_is_an_exponential_mean_of_the_samples_before():
    values = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32)
    values[50:60] = np.nan
    squares = pd.DataFrame(np.vstack([np.ones(3), values[:-1] ** 2]))
    expected = squares.ewm(alpha=1 / 96, ignore_na=True).mean().to_numpy().T
    each, pooled = (Fading(96, np.ones(3)).advance(values, pooled=pooled)[1] for pooled in (False, True))
    np.testing.assert_allclose(each, expected, rtol=1e-5)
    np.testing.assert_allclose(pooled[0], expected.mean(axis=0), rtol=1e-5)


def test_the_residual_is_white_noise_after_a_start_in_motion():
    twin, table = made_twin()
    prediction = twin.advance(twin.start(), table)[1]
    assert np.array_equal(prediction.measured, table[:, 1:])
    assert prediction.residual[WARM_UP:].std() == pytest.approx(1, abs=0.1)
    inside = (prediction.low <= prediction.measured) & (prediction.measured <= prediction.high)
    assert inside.mean() == pytest.approx(0.95, abs=0.02) and inside[:WARM_UP].mean() > 0.85


def test_a_hole_costs_a_recovery_and_a_break_a_warm_up():
    twin, table = made_twin()
    table[200:202, 1] = table[400:420, 2] = table[700, 0] = np.nan
    prediction = twin.advance(twin.start(), table)[1]
    lost = np.r_[:WARM_UP, 200 : 202 + RECOVERY, 400 : 420 + WARM_UP, 700 : 701 + WARM_UP]
    assert np.array_equal(np.flatnonzero(~prediction.valid), lost)
    assert not prediction.residual[lost].any()
    assert np.flatnonzero(np.isnan(prediction.mean).any(axis=1)).tolist() == [700]


@pytest.mark.parametrize("cause", ["state", "derivatives"])
def test_a_network_that_runs_away_starts_anew(cause):
    twin, table = made_twin()
    state = twin.advance(twin.start(), table[:500])[0]
    name = "main" if cause == "state" else cause
    wild = replace(state.tracking, **{name: 1e9 + getattr(state.tracking, name)})
    prediction = twin.advance(replace(state, tracking=wild), table[500:])[1]
    assert np.array_equal(np.flatnonzero(~prediction.valid), np.arange(1 + WARM_UP))
    assert np.abs(prediction.sensitivities).max() < 1e3


@pytest.mark.parametrize("varying", [False, True], ids=["steady", "varying"])
@pytest.mark.parametrize("inputs", [0, 1])
def test_any_cuts_give_the_same_prediction(inputs, varying):
    twin, table = made_twin(inputs, varying=varying)
    table[200:202, -1] = table[400:420, -1] = table[800 : 830 + FORGETTING_SAMPLES] = np.nan
    whole, state, pieces = twin.advance(twin.start(), table)[1], twin.start(), []
    for first, stop in pairwise([0, 1, 3, 64, 201, 403, 410, 700, 850, 880, 1200, len(table)]):
        state, piece = twin.advance(state, table[first:stop])
        pieces.append(piece)
    assert whole.valid.sum() > 500
    for name in FIELDS:
        joined = np.concatenate([getattr(piece, name) for piece in pieces])
        np.testing.assert_allclose(joined, getattr(whole, name), rtol=1e-12, err_msg=name)


def test_tuned_weights_are_not_kept_once_no_state_needs_them():
    def networks():
        return sum(type(each) is Network for each in gc.get_objects())

    twin, table = made_twin(samples=12_000, varying=True)
    state = twin.advance(twin.start(), table[:1000])[0]
    before = networks()
    state = twin.advance(state, table[1000:])[0]
    assert networks() <= before + 1


def test_a_pole_that_moves_keeps_its_damping():
    network = random_network(0, pairs=3)
    turn, change = np.array([[0, -0.05], [0.05, 0]]), np.zeros(network.weights.size)
    change[: network.rotation.size] = (network.rotation @ turn).ravel()
    np.testing.assert_allclose(
        moved(network, change).rotation, network.rotation @ linalg.expm(turn), atol=3e-5
    )


def test_several_tracked_coordinates_are_updated_as_by_a_kalman_filter():
    random, one = np.random.default_rng(0), np.ones(3)
    ramps = Ramps((), np.zeros(0), np.zeros(0), np.zeros((0, 6)), 1e6)
    variation = Variation(np.eye(3), ramps, np.zeros((1, 3)), one, 9 * one, one, tuple("xyz"), one, 0, 1, 1.0)
    root, slopes, errors = random.normal(size=(3, 3)), random.normal(size=(50, 3)), random.normal(size=50)
    prior, sums = root @ root.T, np.vstack([slopes.T @ slopes, errors @ slopes, one])
    tuning = replace(Tuning.start(variation), covariance=prior, sums=sums)
    gain = prior @ slopes.T @ np.linalg.inv(slopes @ prior @ slopes.T + np.eye(50))
    np.testing.assert_allclose(tuning.updated(variation, np.zeros(0))[1], gain @ errors)


def test_a_free_run_in_pieces_is_the_whole_one():
    twin, table = made_twin(samples=9000)
    table[5000, 0] = np.nan
    (whole,), pieces = twin.free_pieces([table]), twin.free_pieces(np.split(table, [7, 30, 60, 4096, 8500]))
    for part, parts in zip(whole, zip(*pieces, strict=True), strict=True):
        np.testing.assert_array_equal(np.concatenate(parts), part)
    assert np.std(whole[0][:5000] - table[:5000, 1:]) == pytest.approx(0.01 * NOISE, rel=0.1)
