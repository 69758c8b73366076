"""Ways to enlarge an identified Network. Each leaves its free run as it is."""

from dataclasses import replace

import numpy as np

from twin.models.dynamic import closure
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

LINK_LAWS = (closure.STIFFNESS, *closure.CUBIC)
_SHORT_MEMORY = np.array([[0.2, -0.4], [0.4, 0.2]])


def with_link(network: Network, output: int, segments: list[Segment]) -> Network:
    """One more learned force, which starts as a cubic spring on an output and so far pushes nothing."""
    link, states, column = network.packed.forces, network.states, network.force_columns.stop
    position = network.readout[output, :states]
    features = np.pad(
        [position, position @ network.transition - position], ((0, 0), (0, 1 + network.packed.inputs))
    )
    network = replace(
        network,
        drive=np.insert(network.drive, column - states, 0, axis=1),
        readout=np.insert(network.readout, column, 0, axis=1),
        feature_map=np.vstack([network.feature_map, features]),
        limits=np.append(network.limits, [1e3, 1e3]),
    )
    network = closure.with_laws(network, [link], LINK_LAWS)
    sizes = closure.feature_sizes(network, segments)[0].mean(axis=0)
    sizes[:-2] = 1
    network = network.with_weights(network.weights + closure.law_change(network, [link], (3, 0)))
    return closure.with_limits(
        replace(network, feature_map=network.feature_map / (sizes[:, None] + 1e-30)), segments
    )


def with_memory(network: Network, column: int) -> Network:
    """Two more states, which remember a signal of the trace, and so far are read by nothing."""
    states, drive = network.states, np.zeros((2, network.drive.shape[1]))
    drive[0, column - states] = 1
    return replace(
        network,
        rotation=np.concatenate([network.rotation, [_SHORT_MEMORY]]),
        drive=np.vstack([network.drive, drive]),
        feature_map=np.insert(network.feature_map, [states, states], 0, axis=1),
        readout=np.insert(network.readout, [states, states], 0, axis=1),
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
