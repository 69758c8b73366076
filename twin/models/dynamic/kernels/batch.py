"""Runs of networks with one layout: each alone, sixteen at a time in the vector lanes, or all on the GPU."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from twin.compute.lanes import WIDTH, aligned, padded
from twin.models.dynamic.kernels import kernel
from twin.models.dynamic.kernels.packing import Layout, Packed, Run
from twin.signals import Singles

LEAST_LANES = 5
"""Fewer streams are quicker one by one."""


class Request(NamedTuple):
    """Its arrays are contiguous and writable. Those that are served together have the same shapes."""

    layout: Layout
    numbers: Singles
    packed: Packed
    state: Singles
    inputs: Singles
    measured: Singles
    traced_columns: int


def serve(requests: list[Request], device: str) -> list[Run]:
    if device == "cuda":
        from twin.models.dynamic.kernels.gpu import run_many

        _, _, packed, states, inputs, measured, columns = zip(*requests, strict=True)
        runs, most = run_many(packed, states, inputs, measured, max(columns)), max(columns)
        return [
            run._replace(trace=run.trace[:, most - own :].copy())
            for run, own in zip(runs, columns, strict=True)
        ]
    runs = []
    for first in range(0, len(requests), WIDTH):
        group = requests[first : first + WIDTH]
        runs += _in_lanes(group) if len(group) >= LEAST_LANES else map(_alone, group)
    return runs


def _alone(request: Request) -> Run:
    _, _, model, state, inputs, measured, columns = request
    samples, state = len(inputs), state.copy()
    predicted = np.empty((samples, model.outputs), np.float32)
    trace = np.empty(samples * columns + WIDTH, np.float32)
    kernel.step(model, state, inputs, measured, predicted, trace, np.array([[0, columns]]))
    return Run(state, predicted, trace[:-WIDTH].reshape(samples, columns))


def _in_lanes(requests: list[Request]) -> list[Run]:
    first, samples = requests[0], len(requests[0].inputs)
    _, numbers, _, states, inputs, measured, columns = zip(*requests, strict=True)
    is_shared = all(each is first.numbers for each in numbers)
    model = first.packed if is_shared else first.layout.view(_interleaved(numbers))
    *starts, end = accumulate((samples * each + WIDTH for each in columns), initial=0)
    places = list(zip(starts, columns, strict=True))
    state, size, trace = _interleaved(states), samples * model.outputs, np.empty(end, np.float32)
    predicted = aligned(padded(size), WIDTH)
    by_sample = predicted[:size].reshape(samples, model.outputs, WIDTH)
    traced = np.array(places)[: len(places) * any(columns)]
    kernel.step(model, state, _interleaved(inputs), _interleaved(measured), by_sample, trace, traced)
    by_stream = _transposed(predicted)[:, :size].reshape(WIDTH, samples, model.outputs)
    return [
        Run(state[:, lane].copy(), by_stream[lane], trace[at : at + samples * own].reshape(samples, own))
        for lane, (at, own) in enumerate(places)
    ]


def _interleaved(arrays: Sequence[Singles]) -> Singles:
    """With a last axis over them. Spare lanes hold zeros."""
    shape, size = arrays[0].shape, arrays[0].size
    rows = np.zeros((WIDTH, padded(size)), np.float32)
    rows[: len(arrays), :size] = np.concatenate(arrays).reshape(len(arrays), size)
    return _transposed(rows)[:size].reshape(*shape, WIDTH)


def _transposed(matrix: Singles) -> Singles:
    result = aligned(*matrix.shape[::-1])
    kernel.transpose_into(matrix, result)
    return result
