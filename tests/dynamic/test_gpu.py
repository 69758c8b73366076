"""What only the GPU's kernel has. The tests that it shares with the processor's are in test_kernel.py."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.dynamic.networks import random_network
from twin.errors import InputError


def assert_equal_to_the_processor(gpu, networks, samples=5):
    random, model = np.random.default_rng(0), networks[0].packed
    states = random.normal(size=(len(networks), model.states))
    inputs, measured = (
        random.normal(size=(len(networks), samples, n)) for n in (model.inputs, model.sensors)
    )
    measured[random.random(measured.shape) < 0.2] = np.nan
    runs = gpu.run_many(
        [each.packed for each in networks], states, inputs, measured, networks[0].packed.columns
    )
    for found, network, *signals in zip(runs, networks, states, inputs, measured, strict=True):
        for part, expected in zip(found, network.run(*signals, traced=True), strict=True):
            assert part.flags.c_contiguous
            np.testing.assert_allclose(part, expected, atol=1e-4 * abs(expected).max(initial=1), strict=True)


def test_streams_of_one_model_fill_blocks_and_a_part_of_one(gpu):
    assert_equal_to_the_processor(gpu, [random_network(0, hidden=(8, 12))] * (gpu.BLOCK_STREAMS + 3))


def test_each_stream_may_have_its_own_weights_and_terms(gpu):
    first, second = (random_network(seed, hidden=(5,)) for seed in (1, 2))
    assert_equal_to_the_processor(gpu, [second, first, second, replace(first, limits=np.arange(1, 5) / 4)])


def test_the_networks_of_a_fitted_rod(gpu, rod_model):
    tracker = rod_model.twin.stepper.tracker
    for network in (tracker.network, tracker.ideal.network):
        assert_equal_to_the_processor(gpu, [network] * 2)


def test_no_samples_leave_the_state_as_it_was(gpu):
    assert_equal_to_the_processor(gpu, [random_network(3)], samples=0)


def test_a_broken_stream_disturbs_no_other(gpu):
    network, inputs = random_network(4), np.ones((2, 4, 1))
    inputs[0, 1] = np.nan
    signals = np.ones((2, network.states)), inputs, np.ones((2, 4, 4))
    broken, whole = gpu.run_many([network.packed] * 2, *signals, 0)
    assert np.isnan(broken.state).all()
    np.testing.assert_allclose(whole.state, network.run(*(each[1] for each in signals)).state, atol=1e-4)


def test_what_the_kernel_cannot_take_never_reaches_it(gpu):
    with pytest.raises(ValueError, match="shapes"):
        gpu.run_many(
            [random_network(5).packed], np.zeros((1, 32)), np.zeros((1, 9, 1)), np.zeros((1, 9, 3)), 0
        )
    with pytest.raises(InputError, match="too large"):
        gpu.Streams([random_network(5, pairs=600, sensors=100).packed])


@pytest.mark.usefixtures("gpu")
def test_it_compiles_for_an_h100_with_the_state_in_registers(tmp_path):
    environment = {**os.environ, "TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.dynamic.compiling", "90"]
    found = json.loads(subprocess.check_output(command, env=environment))
    assert found["shared"]["tensor_cores"]
    assert found["shared"]["spilled_bytes"] < 256 > found["own"]["spilled_bytes"]
