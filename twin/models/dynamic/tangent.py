"""How a Network's predictions change with its weights or its state: the step, linearised along a run.

The fit, the estimate of the initial state and the score tests all use it. The lanes run over directions.
"""

from copy import copy

import numpy as np

from twin.jit import compiled
from twin.lanes import WIDTH, get, put, store
from twin.models.dynamic.kernel import Packed, expand, multiply, padded, rotate, work_array
from twin.models.dynamic.network import Network, transposed
from twin.signals import Floats, Integers, Mask, Singles


@compiled(_nrt=False, fastmath={"contract"})
def _propagate(
    model: Packed,
    whitening: Singles,
    places: Integers,
    sizes: Singles,
    trace: Singles,
    seen: Mask,
    changes: Singles,
    pushes: Singles,
    scratch: Singles,
    work: Singles,
    jacobian: Singles,
    result: Singles,
) -> None:
    """`changes` are the signals' derivatives, (groups, rows, WIDTH). `pushes` is laid out alike, and takes
    what the weights' own change adds to each signal: `sizes` times the sources that `places` names."""
    sources, values, slopes = work[0], work[1], work[2]
    first_force = model.states + 1 + model.inputs
    first_error = first_force + model.forces
    first_feature = first_error + model.sensors
    width, per_feature = first_feature + model.features, model.degree + 3
    flat_pushes, flat_jacobian = pushes.reshape(pushes.size), jacobian.reshape(jacobian.size)
    for k in range(len(trace)):
        row = trace[k]
        for i in range(width):
            put(sources, i, get(row, i))
        expand(model, sources, first_feature, values, slopes)
        for offset in range(0, jacobian.size, WIDTH):
            store(flat_jacobian, offset, 0.0)
        for term in range(len(model.terms)):
            force, a, b = model.terms[term, 0], model.terms[term, 1], model.terms[term, 2]
            put(sources, width + term, get(values, a) * get(values, b))
            coefficient = get(model.coefficients, term)
            if coefficient != 0:
                jacobian[a // np.uint32(per_feature), force] += coefficient * get(slopes, a) * get(values, b)
                jacobian[b // np.uint32(per_feature), force] += coefficient * get(values, a) * get(slopes, b)
        for entry in range(len(places)):
            put(flat_pushes, places[entry, 0], 0.0)
        for entry in range(len(places)):
            flat_pushes[places[entry, 0]] += get(sizes, entry) * get(sources, places[entry, 1])
        for group in range(len(changes)):
            change, push = changes[group], pushes[group]
            if model.forces:
                multiply(model.feature_map, model.states, model.features, change, 0, scratch, 0)
                for i in range(model.features):
                    put(change, first_feature + i, get(scratch, i) + get(push, first_feature + i))
                multiply(jacobian, model.features, model.forces, change, first_feature, scratch, 0)
                for i in range(model.forces):
                    put(change, first_force + i, get(scratch, i) + get(push, first_force + i))
            multiply(model.readout, first_error, model.sensors, change, 0, scratch, 0)
            sign = np.float32(-1 if seen[k] else 0)
            for i in range(model.sensors):
                put(change, first_error + i, (get(scratch, i) + get(push, first_error + i)) * sign)
            multiply(whitening, model.sensors, model.sensors, change, first_error, scratch, 0)
            for i in range(model.sensors):
                store(result, ((k * model.sensors + i) * len(changes) + group) * WIDTH, get(scratch, i))
            driven = model.drive[1 + model.inputs :]
            multiply(driven, model.forces + model.sensors, model.states, change, first_force, scratch, 0)
            for i in range(model.states):
                put(scratch, i, get(scratch, i) + get(push, i))
            rotate(model, change, scratch)


class Tangent:
    """Derivatives of a network's whitened predictions along `directions`, which is (weights, directions)."""

    def __init__(self, network: Network, directions: Floats, whitening: Floats) -> None:
        if network.layers:
            raise ValueError("only polynomial forces can be linearised")
        self._network, self._whitening = network, transposed(-whitening)
        self._count = directions.shape[1]
        targets, sources = _wiring(network)
        weight, direction = np.nonzero(directions)
        group, lane = np.divmod(direction, WIDTH)
        flat_targets = (group * network.work_rows + targets[weight]) * WIDTH + lane
        self._places = np.column_stack([flat_targets, sources[weight]]).astype(np.uint32)
        self._sizes = directions[weight, direction].astype(np.float32)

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
        network, model = self._network, self._network.packed
        count, rows = derivatives.shape[1], network.work_rows
        groups = padded(count) // WIDTH
        spread = np.zeros((model.states, groups * WIDTH), np.float32)
        spread[:, :count] = derivatives
        changes = work_array(groups, rows, WIDTH)
        changes[:, : model.states] = spread.reshape(model.states, groups, WIDTH).swapaxes(0, 1)
        result = np.empty((len(trace), model.sensors, groups * WIDTH), np.float32)
        _propagate(
            model,
            self._whitening,
            self._places,
            self._sizes,
            trace,
            np.ascontiguousarray(seen),
            changes,
            work_array(groups, rows, WIDTH),
            work_array(rows, WIDTH),
            work_array(3, rows + len(model.terms)),
            work_array(model.features, padded(model.forces)),
            result,
        )
        after = changes[:, : model.states].swapaxes(0, 1).reshape(model.states, -1)
        return after[:, :count], result[:, :, :count]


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
