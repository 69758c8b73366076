"""Ways to change the size of an identified Network. Each that adds a part leaves its free run as it is."""

from dataclasses import replace

import numpy as np

from twin.models.dynamic import closure, directions
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

LINK_LAWS = (closure.STIFFNESS, *closure.CUBIC)
_SHORT_MEMORY = np.array([[0.2, -0.4], [0.4, 0.2]])


def entries(network: Network, *, offset: bool) -> list[Floats]:
    """A change for each weight but the poles, a gain of zero and, without `offset`, the constant push."""
    drive = np.ones_like(network.drive)
    drive[:, network.error_columns.start - network.states :] = network.gain.any()
    drive[:, 0] = offset
    return [
        *directions.each_entry(network, "drive", drive),
        *directions.each_entry(network, "readout", np.ones_like(network.readout)),
        *directions.each_entry(network, "feature_map", np.ones_like(network.feature_map)),
        *(closure.law_change(network, [link], (a, b)) for link, a, b in network.terms[:, ::2]),
    ]


def with_force(
    network: Network, features: Floats, laws: tuple[closure.Law, ...], first: closure.Law
) -> Network:
    """One more learned force, which starts as the law `first` of two `features` and so far pushes nothing."""
    link, column = network.packed.forces, network.force_columns.stop
    network = replace(
        network,
        drive=np.insert(network.drive, column - network.states, 0, axis=1),
        readout=np.insert(network.readout, column, 0, axis=1),
        feature_map=np.vstack([network.feature_map, features]),
        limits=np.append(network.limits, [1e3, 1e3]),
    )
    network = closure.with_laws(network, [link], laws)
    return network.with_weights(network.weights + closure.law_change(network, [link], first))


def with_link(network: Network, output: int, segments: list[Segment]) -> Network:
    """One more learned force, which starts as a cubic spring on an output."""
    position = network.readout[output, : network.states]
    features = np.pad(
        [position, position @ network.transition - position], ((0, 0), (0, 1 + network.packed.inputs))
    )
    network = with_force(network, features, LINK_LAWS, (3, 0))
    sizes = closure.feature_sizes(network, segments)[0].mean(axis=0)
    sizes[:-2] = 1
    return closure.with_limits(
        replace(network, feature_map=network.feature_map / (sizes[:, None] + 1e-30)), segments
    )


def with_memory(network: Network, column: int, block: Floats = _SHORT_MEMORY, push: float = 1.0) -> Network:
    """Two more states, which remember a signal of the trace, and so far are read by nothing."""
    states, drive = network.states, np.zeros((2, network.drive.shape[1]))
    drive[0, column - states] = push
    return replace(
        network,
        rotation=np.concatenate([network.rotation, [block]]),
        drive=np.vstack([network.drive, drive]),
        feature_map=np.insert(network.feature_map, [states, states], 0, axis=1),
        readout=np.insert(network.readout, [states, states], 0, axis=1),
    )


def without_mode(network: Network, mode: int) -> Network:
    pair = [2 * mode, 2 * mode + 1]
    return replace(
        network,
        rotation=np.delete(network.rotation, mode, axis=0),
        drive=np.delete(network.drive, pair, axis=0),
        feature_map=np.delete(network.feature_map, pair, axis=1),
        readout=np.delete(network.readout, pair, axis=1),
    )


def with_noise_model(network: Network, noise: Network, sizes: Floats) -> Network:
    """Adds the prediction of `noise`, which was fitted to the free run's errors over their `sizes`."""
    place = [network.states] * noise.states
    readout = np.insert(network.readout, place, sizes[:, None] * noise.readout[:, : noise.states], axis=1)
    drive = np.pad(noise.gain / sizes, ((0, 0), (network.drive.shape[1] - len(sizes), 0)))
    return replace(
        network,
        rotation=np.concatenate([network.rotation, noise.rotation]),
        drive=np.vstack([network.drive, drive]),
        feature_map=np.insert(network.feature_map, place, 0, axis=1),
        readout=readout,
    )


def rescaled(network: Network, sizes: Floats) -> Network:
    """The same network with its states divided by `sizes`, which are alike within each pair."""
    scale = np.pad(sizes, (0, network.readout.shape[1] - len(sizes)), constant_values=1)
    return replace(
        network,
        drive=network.drive / sizes[:, None],
        feature_map=network.feature_map * scale[: network.feature_map.shape[1]],
        readout=network.readout * scale,
    )
