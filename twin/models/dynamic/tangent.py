"""How a Network's predictions change with its weights or its state: the step, linearised along a run.

The fit, the estimate of the initial state and the score tests all use it. The lanes run over directions.
"""

from copy import copy

import numpy as np

from twin.compute.lanes import WIDTH, aligned, padded
from twin.models.dynamic.kernels.packing import matrix_shape
from twin.models.dynamic.kernels.tangent_kernel import Pushes, propagate
from twin.models.dynamic.network import Network
from twin.signals import Floats, Integers, Mask, Singles


class Tangent:
    """Derivatives of a network's whitened predictions along `directions`, which is (weights, directions)."""

    def __init__(self, network: Network, directions: Floats, whitening: Floats) -> None:
        if network.layers:
            raise ValueError("only polynomial forces can be linearised")
        self._network, self._count, sensors = network, directions.shape[1], len(whitening)
        self._whitening = np.zeros(matrix_shape(sensors, sensors), np.float32)
        self._whitening[:sensors, :sensors] = -whitening.T
        self._pushes = _pushes(network, directions)

    def along(self, network: Network) -> "Tangent":
        """The same directions, at other weights."""
        other = copy(self)
        other._network = network
        return other

    def at_rest(self, *, initial_state: bool = False) -> Singles:
        """The state's derivatives before the first sample, as (states, directions).

        With `initial_state`, one more direction follows for each state: a change in its starting value.
        """
        states = self._network.states
        return np.eye(states, self._count + states * initial_state, self._count, np.float32)

    def run(self, derivatives: Singles, trace: Singles, seen: Mask) -> tuple[Singles, Singles]:
        """The state's derivatives after the trace, and the predictions' as (samples, sensors, directions)."""
        model, count = self._network.packed, derivatives.shape[1]
        after = np.zeros((model.states, padded(count)), np.float32)
        after[:, :count] = derivatives
        result = aligned(len(trace), model.sensors, padded(count))
        propagate(model, self._whitening, self._pushes, trace, np.ascontiguousarray(seen), after, result)
        return after[:, :count], result[:, :, :count]


def _pushes(network: Network, directions: Floats) -> Pushes:
    targets, sources = _wiring(network)
    weight, direction = np.nonzero(directions)
    order = np.lexsort((targets[weight], direction))
    weight, direction = weight[order], direction[order]
    lasts = np.flatnonzero(np.diff(targets[weight], append=-1) | np.diff(direction, append=-1))
    group, lane = np.divmod(direction[lasts], WIDTH)
    groups = np.searchsorted(group, np.arange(padded(directions.shape[1]) // WIDTH + 1))
    cells = np.column_stack([targets[weight[lasts]], lane, lasts + 1]).astype(np.int32)
    sizes, most_cells = directions[weight, direction].astype(np.float32), int(np.diff(groups).max(initial=0))
    return Pushes(groups, cells, sources[weight].astype(np.int32), sizes, most_cells)


def _wiring(network: Network) -> tuple[Integers, Integers]:
    """For each weight, the signal that it adds to and the one that it multiplies, as columns of a trace.

    Term number t counts as column `width + t`.
    """
    states = np.arange(network.states)
    pairs = [(np.repeat(states, 2), np.repeat(states.reshape(-1, 2), 2, axis=0).ravel())]
    for matrix, first_target, first_source in (
        (network.drive, 0, network.states),
        (network.feature_map, network.feature_columns.start, 0),
        (network.readout, network.error_columns.start, 0),
    ):
        rows, columns = np.indices(matrix.shape).reshape(2, -1)
        pairs.append((first_target + rows, first_source + columns))
    packed_position = np.argsort(np.argsort(network.terms[:, 0], kind="stable"))
    pairs.append(
        (network.force_columns.start + network.terms[:, 0], network.feature_columns.stop + packed_position)
    )
    targets, sources = zip(*pairs, strict=True)
    return np.concatenate(targets), np.concatenate(sources)
