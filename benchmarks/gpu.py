"""The fused step on a GPU against `torch.compile` with CUDA graphs, and then with its copies.

Under TRITON_INTERPRET=1 it only rehearses, on a few samples and with eager PyTorch.
"""

from functools import partial

import numpy as np
import torch

from benchmarks.stack import least_s, paper_network, run_torch, torch_step
from twin.compute.devices import checked
from twin.compute.together import together
from twin.models.dynamic.kernels.gpu import DEVICE, Streams

IS_REAL = DEVICE == "cuda"
TARGETS = {1024: 15, 131_072: 4} if IS_REAL else {3: 15}
"""By the number of streams: the least ratio."""
SAMPLES = 512 if IS_REAL else 4


def finished_s(job):
    def finished():
        job()
        if IS_REAL:
            torch.cuda.synchronize()

    finished()
    return least_s(finished, 5 if IS_REAL else 1)


def graphed(job):
    """All the steps as one CUDA graph, which leaves the processor nothing to do between them."""
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        job()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        job()
    return graph.replay


def own_networks(network, streams):
    return [network.with_weights(network.weights * (1 - 1e-6 * n)) for n in range(streams)]


def on_the_device(network, streams, target):
    given = torch.randn(SAMPLES, streams, 5, device=DEVICE)
    with torch.inference_mode():
        rest = given.new_zeros(streams, network.states)
    step, signals = torch_step(network, DEVICE), (given[..., :1].contiguous(), given[..., 1:].contiguous())
    peer = partial(run_torch, torch.compile(step, dynamic=False) if IS_REAL else step, rest, *signals)
    state, shared = given.new_zeros(rest.shape), Streams([network.packed] * streams)
    torch.testing.assert_close(shared.step(state, given)[0], peer(), atol=1e-3, rtol=0)
    ours_s, theirs_s = (
        finished_s(partial(shared.step, state, given)),
        finished_s(graphed(peer) if IS_REAL else peer),
    )
    ours, theirs = (SAMPLES * streams / took_s / 1e6 for took_s in (ours_s, theirs_s))
    verdict = "met" if ours >= target * theirs else "MISSED"
    print(f"{streams:,} streams: {ours:.4g} M steps a second against {theirs:.4g}", end=", ")
    print(f"{ours / theirs:.1f} times (target {target}: {verdict})")
    if streams == min(TARGETS):
        own = Streams([each.packed for each in own_networks(network, streams)])
        rate = SAMPLES * streams / finished_s(partial(own.step, state, given)) / 1e6
        print(f"{streams:,} streams, each with its own model: {rate:.4g} M steps a second")


def from_the_host(network, streams):
    signals = [np.random.default_rng(0).standard_normal((SAMPLES, n), np.float32) for n in (1, 4)]
    rest = np.zeros(network.states, np.float32)
    jobs = [partial(each.run, rest, *signals, traced=True) for each in own_networks(network, streams)]
    for device in ("cpu", "cuda"):
        np.testing.assert_allclose(together(jobs, device)[-1].trace, jobs[-1]().trace, atol=1e-3)
        took_s = finished_s(partial(together, jobs, device))
        print(
            f"{streams:,} traced runs from the host's memory, {device}: {1e6 * took_s / streams:.0f} µs each"
        )


def main():
    print(
        torch.cuda.get_device_name(checked("cuda")) if IS_REAL else "A rehearsal: these times mean nothing."
    )
    network = paper_network()
    for streams, target in TARGETS.items():
        on_the_device(network, streams, target)
    from_the_host(network, min(TARGETS))


if __name__ == "__main__":
    main()
