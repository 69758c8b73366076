from functools import partial
from itertools import chain

import numpy as np
import pytest
from scipy import signal

from tests.dynamic.networks import random_network, reference_run
from twin.compute.lanes import WIDTH
from twin.compute.together import together
from twin.errors import InputError
from twin.models.dynamic.tangent import Tangent

SHAPES = [
    {"hidden": (8, 12, 12, 10, 10)},
    {"pairs": 1, "inputs": 0, "sensors": 1, "features": 0, "forces": 0},
    {"pairs": 21, "inputs": 3, "sensors": 18, "features": 17, "forces": 5, "hidden": (20, 3)},
    {"pairs": 5, "sensors": 0},
]


def random_signals(network, seed, samples=24):
    random = np.random.default_rng(seed)
    measured = random.normal(size=(samples, network.packed.sensors))
    measured[10:13] = np.nan
    inputs = random.normal(size=(samples, network.packed.inputs))
    return random.normal(size=network.states), inputs, measured


@pytest.mark.parametrize("shape", SHAPES)
def test_one_stream_follows_the_equations(shape, run):
    network = random_network(1, **shape)
    signals = random_signals(network, 2)
    np.testing.assert_allclose(run(network, *signals).predicted, reference_run(network, *signals), atol=2e-4)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("own_weights", [False, True])
def test_streams_in_lanes_equal_single_streams_exactly(shape, own_weights):
    network, random = random_network(3, **shape), np.random.default_rng(4)
    jobs = []
    for seed in range(WIDTH + 7):
        # Each stream has zeros of its own, which the others must not skip.
        weights = network.weights * random.choice([0, 0.9, 1], network.weights.size, p=[0.7, 0.2, 0.1])
        own = network.with_weights(weights) if own_weights else network
        state, inputs, measured = random_signals(own, seed, 120)
        cases = (state, measured, own.packed.columns), (-state, measured * np.nan, seed % 4)
        jobs.append(partial(own.runs, inputs, *cases))
    for job, runs in zip(jobs, together(jobs), strict=True):
        for found, alone in zip(chain(*runs), chain(*job()), strict=True):
            np.testing.assert_array_equal(found, alone)


@pytest.mark.parametrize("shape", SHAPES)
def test_skipping_zero_weights_loses_no_others(shape):
    dense = random_network(3, **shape)
    network = dense.with_weights(dense.weights * (np.random.default_rng(5).random(dense.weights.size) < 0.1))
    signals = random_signals(network, 2, 120)
    np.testing.assert_allclose(network.run(*signals).predicted, reference_run(network, *signals), atol=2e-4)


def test_a_linear_free_run_equals_scipy(run):
    network = random_network(5, features=0, forces=0)
    state, inputs, measured = random_signals(network, 6)
    n = network.states
    system = (network.transition, network.drive[:, :2], network.readout[:, :n], network.readout[:, n:], 1)
    expected = signal.dlsim(system, np.column_stack([np.ones(len(inputs)), inputs]), x0=state)[1]
    np.testing.assert_allclose(run(network, state, inputs, measured * np.nan).predicted, expected, atol=1e-4)


def test_a_huge_load_gives_a_finite_response(run):
    network = random_network(7, exponents=(5,))
    state, inputs, measured = random_signals(network, 8)
    assert np.isfinite(run(network, state, 1e6 * inputs, measured).predicted).all()


def test_wrong_shapes_never_reach_the_kernel():
    network = random_network(7)
    state, inputs, measured = random_signals(network, 8)
    with pytest.raises(ValueError, match="shapes"):
        network.run(state, inputs, measured[:20])


def test_the_tangent_equals_finite_differences():
    network = random_network(9, pairs=4)
    state, inputs, measured = random_signals(network, 10, samples=60)
    random = np.random.default_rng(11)
    directions, whitening = 0.1 * random.normal(size=(len(network.weights), 19)), random.normal(size=(4, 4))
    tangent, seen = Tangent(network, directions, whitening), ~np.isnan(measured[:, 0])
    trace = network.run(state, inputs, measured, traced=True).trace
    _, found = tangent.run(tangent.at_rest(initial_state=True), trace, seen)
    for column, nudge in enumerate(1e-6 * np.eye(19 + network.states)):
        up, down = (
            reference_run(
                network.with_weights(network.weights + directions @ d[:19]), state + d[19:], inputs, measured
            )
            for d in (nudge, -nudge)
        )
        expected = (up - down) / 2e-6 @ whitening.T * seen[:, None]
        np.testing.assert_allclose(found[..., column], expected, atol=1e-3 * abs(expected).max())


def test_a_network_too_large_for_the_stack_is_refused():
    with pytest.raises(InputError, match="too large"):
        _ = random_network(1, pairs=1600).packed
