"""The step on one core, with 32 states and the paper's network, against eager and compiled PyTorch."""

from functools import partial

import numpy as np
import torch

from benchmarks.stack import least_s, paper_network, run_torch, torch_step
from twin.compute.lanes import WIDTH, aligned
from twin.models.dynamic.kernels import kernel

SAMPLES = 1024


def in_groups(values):
    """(samples, streams, channels) as the kernel takes it: one stream as it is, many in groups of WIDTH."""
    if values.shape[1] == 1:
        return [values[:, 0].copy()]
    return [group.swapaxes(1, 2).copy() for group in np.split(values, values.shape[1] // WIDTH, axis=1)]


def run_ours(network, inputs, measured):
    predictions = [aligned(*group.shape) for group in measured]
    for group in zip(inputs, measured, predictions, strict=True):
        state = np.zeros((network.states, *group[0].shape[2:]), np.float32)
        kernel.step(network.packed, state, *group, aligned(0), np.zeros((0, 2), int))
    return predictions


def main():
    torch.set_num_threads(1)
    network = paper_network()
    for streams in (1, 64, 1024):
        signals = [
            np.random.default_rng(0).standard_normal((SAMPLES, streams, n), np.float32) for n in (1, 4)
        ]
        grouped, tensors = [in_groups(each) for each in signals], [torch.from_numpy(each) for each in signals]
        peers = {"eager": torch_step(network), "compiled": torch.compile(torch_step(network), dynamic=False)}
        rest = torch.zeros(streams, network.states)
        jobs = {name: partial(run_torch, step, rest, *tensors) for name, step in peers.items()}
        for job in jobs.values():
            np.testing.assert_allclose(run_ours(network, *grouped), in_groups(job().numpy()), atol=1e-3)
        ours = 1e6 * least_s(partial(run_ours, network, *grouped), 9) / SAMPLES
        theirs = {name: 1e6 * least_s(job, 9) / SAMPLES for name, job in jobs.items()}
        listed = ", ".join(f"{name} {time:.1f}" for name, time in theirs.items())
        print(f"{streams} streams: {min(theirs.values()) / ours:.1f} times (µs: ours {ours:.2f}, {listed})")


if __name__ == "__main__":
    main()
