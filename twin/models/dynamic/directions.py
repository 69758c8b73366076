"""Families of changes to a Network's weights. Each is a list of vectors laid out like `Network.weights`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from twin.models.dynamic.network import Network
from twin.signals import Floats


def direction(network: Network, name: str, where: Any, values: Floats | float = 1.0) -> Floats:
    """The change that adds `values` to `network.<name>[where]`."""
    vector = np.zeros(network.weights.size)
    network.split(vector)[name][where] = values
    return vector


def each_entry(network: Network, name: str, sizes: Floats) -> list[Floats]:
    """One change for each non-zero entry of `sizes`, which is shaped like `network.<name>`."""
    return [direction(network, name, where, sizes[where]) for where in zip(*np.nonzero(sizes), strict=True)]


def frequency(network: Network, mode: int) -> Floats:
    """A mode's frequency rises by its own size; for two real poles, they move apart."""
    block = network.rotation[mode]
    if block[1, 0] == 0:
        return direction(network, "rotation", mode, np.diag([1.0, -1.0]) * _decay(block))
    angle_rad = np.arctan2(block[1, 0], block[0, 0])
    return direction(network, "rotation", mode, angle_rad * block @ np.array([[0.0, -1.0], [1.0, 0.0]]))


def damping(network: Network, mode: int) -> Floats:
    """A mode's rate of decay rises by its own size."""
    block = network.rotation[mode]
    return direction(network, "rotation", mode, -_decay(block) * block)


def lead(network: Network) -> Floats:
    """The outputs are sampled one sample later than the inputs."""
    poles, axes = np.linalg.eig(network.rotation.astype(complex))
    exponents = np.log(np.where(np.abs(poles) > 0.1, poles, 1))
    rates = replace(network, rotation=(axes * exponents[:, None] @ np.linalg.pinv(axes)).real).transition
    return direction(
        network, "readout", np.s_[:, : network.states], network.readout[:, : network.states] @ rates
    )


def _decay(block: Floats) -> float:
    """Per sample."""
    return float(np.clip(-np.log(np.abs(np.linalg.eigvals(block)).max() + 1e-9), 1e-5, 1))


def poles(network: Network, modes: Iterable[int], frequency_size: float, damping_size: float) -> list[Floats]:
    return [
        change
        for mode in modes
        for change in (frequency_size * frequency(network, mode), damping_size * damping(network, mode))
    ]


def pair_norms(matrix: Floats) -> Floats:
    """Each entry of a (states, columns) matrix replaced by the norm of its mode's pair."""
    return np.repeat(np.hypot(matrix[::2], matrix[1::2]), 2, axis=0)
