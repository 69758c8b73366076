"""The step on one core, with 32 states and the paper's network, against eager and compiled PyTorch."""

import timeit

import numpy as np
import torch

from tests.dynamic.networks import random_network
from twin.lanes import WIDTH, aligned
from twin.models.dynamic import kernel
from twin.models.dynamic.physical.force_training import HIDDEN_WIDTHS

SAMPLES = 1024


def torch_step(network):
    """The same equations with the affine maps fused, as one would write them for speed."""

    def tensor(values):
        return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32)

    def affine(matrix, bias_column):
        return tensor(np.delete(matrix, bias_column, axis=1)), tensor(matrix[:, bias_column])

    n, linear = network.states, torch.nn.functional.linear
    features, readout = affine(network.feature_map, n), affine(network.readout, n)
    update = affine(np.hstack([network.transition, network.drive]), n)
    layers = [affine(layer, 0) for layer in network.layers]
    slopes = tensor(network.coefficients.reshape(len(network.limits), -1).T)

    def step(state, inputs, measured):
        known = torch.cat([state, inputs], 1)
        hidden = seen = linear(known, *features)
        for layer in layers[:-1]:
            hidden = torch.nn.functional.silu(linear(hidden, *layer))
        known = torch.cat([known, linear(hidden, *layers[-1]) + linear(seen, slopes)], 1)
        predicted = linear(known, *readout)
        return linear(torch.cat([known, measured - predicted], 1), *update), predicted

    return step


@torch.inference_mode()
def run_torch(step, states, inputs, measured):
    state, predictions = torch.zeros(inputs.shape[1], states), []
    for row, values in zip(inputs, measured, strict=True):
        state, predicted = step(state, row, values)
        predictions.append(predicted)
    return torch.stack(predictions).numpy()


def in_groups(values):
    """(samples, streams, channels) as the kernel takes it: one stream as it is, many in groups of WIDTH."""
    if values.shape[1] == 1:
        return [values[:, 0].copy()]
    return [group.swapaxes(1, 2).copy() for group in np.split(values, values.shape[1] // WIDTH, axis=1)]


def run_ours(network, inputs, measured):
    predictions = [aligned(*group.shape) for group in measured]
    for group in zip(inputs, measured, predictions, strict=True):
        state = np.zeros((network.states, *group[0].shape[2:]), np.float32)
        kernel.step(network.packed, state, *group, aligned(WIDTH, WIDTH), 0)
    return predictions


def microseconds_per_step(function, *arguments):
    return 1e6 * min(timeit.repeat(lambda: function(*arguments), number=1, repeat=9)) / SAMPLES


def main():
    torch.set_num_threads(1)
    network = random_network(0, hidden=HIDDEN_WIDTHS, exponents=(1,))
    network.limits[:] = 100
    for streams in (1, 64, 1024):
        signals = [
            np.random.default_rng(0).standard_normal((SAMPLES, streams, n), np.float32) for n in (1, 4)
        ]
        grouped, tensors = [in_groups(each) for each in signals], [torch.from_numpy(each) for each in signals]
        peers = {"eager": torch_step(network), "compiled": torch.compile(torch_step(network), dynamic=False)}
        for step in peers.values():
            expected = in_groups(run_torch(step, network.states, *tensors))
            np.testing.assert_allclose(run_ours(network, *grouped), expected, atol=1e-3)
        ours = microseconds_per_step(run_ours, network, *grouped)
        theirs = {
            name: microseconds_per_step(run_torch, step, network.states, *tensors)
            for name, step in peers.items()
        }
        listed = ", ".join(f"{name} {time:.1f}" for name, time in theirs.items())
        print(f"{streams} streams: {min(theirs.values()) / ours:.1f} times (µs: ours {ours:.2f}, {listed})")


if __name__ == "__main__":
    main()
