"""Networks on the GPU. Importing this loads torch and Triton."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

from twin.errors import InputError
from twin.models.dynamic.kernels.gpu_kernel import step
from twin.models.dynamic.kernels.gpu_tiles import Tiles, sizes_of, tiles_of
from twin.models.dynamic.kernels.packing import Packed, Run
from twin.signals import Floats

DEVICE = "cpu" if triton.knobs.runtime.interpret else "cuda"
BLOCK_STREAMS = 64
"""The rows of one product on Hopper's tensor cores, which four warps share."""
MOST_BLOCK_STATES, MOST_BLOCK_WEIGHTS = 64, 2**13
"""A block keeps its states in registers, and its weights in shared memory at eight bytes each."""
WARP_WEIGHTS, MOST_WARPS = 2**10, 8
"""A single stream keeps them in registers, as far as those go."""
MOST_WEIGHTS = 2**18


class Streams:
    """A network for each stream, all of one shape, with their weights on the device."""

    def __init__(self, packed: Sequence[Packed]) -> None:
        distinct, numbers = np.unique(list(map(id, packed)), return_index=True, return_inverse=True)[1:]
        models = [packed[first] for first in distinct]
        self.sizes, self._traced_columns = sizes_of(models), models[0].columns
        tiles = tiles_of(models, self.sizes)
        weights = sum(tile[0].size for tile in tiles)
        if weights > MOST_WEIGHTS:
            raise InputError(
                f"this twin is too large for the GPU's kernel ({weights:,} weights); use the device cpu"
            )
        self._tiles, self._numbers = Tiles(*map(placed, tiles)), torch.as_tensor(numbers, device=DEVICE)
        if len(models) == 1 and self.sizes.states <= MOST_BLOCK_STATES and weights <= MOST_BLOCK_WEIGHTS:
            self._block, self._warps = BLOCK_STREAMS, 4
        else:
            self._block, self._warps = 1, min(MOST_WARPS, 1 << (weights // (2 * WARP_WEIGHTS)).bit_length())

    def step(self, state: Tensor, given: Tensor, *, traced: bool = False) -> tuple[Tensor, Tensor]:
        """The predictions and the trace, which like `given` are (samples, streams, channels).

        The channels of `given` are the inputs, then the measurements. `state` moves on in place.
        """
        n, samples, streams = self.sizes, len(given), len(self._numbers)
        shapes = (streams, n.states), (samples, streams, n.inputs + n.sensors)
        if (state.shape, given.shape) != shapes or not state.is_contiguous():
            raise ValueError(f"the states must be contiguous, and with the samples have the shapes {shapes}")
        predicted = given.new_empty((samples, streams, n.outputs))
        trace = given.new_empty((samples * traced, streams, self._traced_columns))
        arrays = self._tiles, self._numbers, state, given.contiguous(), predicted, trace
        step[(math.ceil(streams / self._block) if samples else 0,)](
            *arrays, streams, samples, n, self._block, traced, num_warps=self._warps, enable_fp_fusion=True
        )
        return predicted, trace


def placed(values: Any) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32)).to(DEVICE)


def run_many(
    packed: Sequence[Packed],
    states: Sequence[Floats],
    inputs: Sequence[Floats],
    measured: Sequence[Floats],
    traced_columns: int,
) -> list[Run]:
    """`Network.run` for each stream. The networks have one shape, and the inputs one length."""
    state = placed(np.array(states, np.float32))
    given = torch.cat([placed(np.array(each, np.float32)) for each in (inputs, measured)], dim=2)
    predicted, trace = Streams(packed).step(state, given.transpose(0, 1), traced=traced_columns > 0)
    trace = trace[..., -traced_columns:] if traced_columns else predicted[..., :0]
    by_stream = state, predicted.transpose(0, 1), trace.transpose(0, 1)
    return list(map(Run, *(each.contiguous().cpu().numpy() for each in by_stream)))
