"""Compiles the GPU's kernel where there is no GPU: `python -m tests.dynamic.compiling ARCH [MODEL]`.

The interpreter accepts code that the compiler rejects. This is a real launch, less its last step.
"""

import json
import re
import subprocess
import sys
import tempfile
from functools import partial
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

import twin
from tests.dynamic.networks import random_network
from twin.models.dynamic.kernels import gpu


class Compiling:
    def __getitem__(self, grid):
        return partial(self._compile, grid=grid)

    def _compile(self, *arguments, kernel=gpu.step, **options):
        self.kernel = kernel.warmup(*arguments, **options)


def resources(networks, traced):
    gpu.DEVICE, gpu.step = "cpu", Compiling()
    streams = gpu.Streams([each.packed for each in networks])
    n, count = streams.sizes, len(networks)
    streams.step(torch.zeros(count, n.states), torch.zeros(2, count, n.inputs + n.sensors), traced=traced)
    kernel = gpu.step.kernel
    with tempfile.NamedTemporaryFile(suffix=".cubin", buffering=0) as file:
        file.write(kernel.asm["cubin"])
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True
        )
    registers, spilled = map(int, re.search(r"REG:(\d+) STACK:(\d+)", usage).groups())
    return {
        "warps": kernel.metadata.num_warps,
        "registers": registers,
        "spilled_bytes": spilled,
        "shared_bytes": kernel.metadata.shared,
        "tensor_cores": "mma" in kernel.asm["ptx"],
    }


def main(architecture, model=None):
    target = GPUTarget("cuda", int(architecture), 32)
    triton.runtime.driver.set_active(
        SimpleNamespace(get_current_device=int, get_current_stream=int, get_current_target=lambda: target)
    )
    if model:
        tracker = twin.load(model).twin.stepper.tracker
        networks = [tracker.network, *([tracker.ideal.network] if tracker.ideal else [])]
    else:
        networks = [random_network(0, hidden=(8, 12, 12, 10, 10), features=2, forces=1)]
    for network in networks:
        copy = network.with_weights(network.weights)
        found = {"shared": resources([network] * 2, False), "own": resources([network, copy], True)}
        print(json.dumps({"states": network.states, **found}))


if __name__ == "__main__":
    main(*sys.argv[1:])
