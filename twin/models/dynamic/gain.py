"""The steady Kalman gain of a Network's linear part."""

import numpy as np

from twin.compute.scientific import linalg
from twin.models.dynamic.directions import direction, each_entry, pair_norms
from twin.models.dynamic.network import Network
from twin.signals import Floats, Integers

MOST_GAIN_ENTRIES = 320
UNEXPLAINED_SHARES = (1.0, 0.3, 0.1, 0.03, 0.01)
"""To try in turn. A high gain forgives wrong frequencies, so a fit starts there."""
MOST_ANTIDAMPING = 0.3
"""Of a mode's own decay."""
RIGID_DECAY = 0.01
"""A free body forgets no error in its load, so the sensors must keep correcting it."""


def with_kalman_gain(
    network: Network, process: Floats, sensor: Floats, cross: Floats | None = None
) -> Network:
    """The arguments are the covariances of the noise on the states, on the sensors, and between the two."""
    transition, readout = network.transition, network.readout[:, : network.states]
    cross = np.zeros(readout.T.shape) if cross is None else cross
    process, sensor = (process + process.T) / 2, (sensor + sensor.T) / 2
    spread = linalg.solve_discrete_are(transition.T, readout.T, process, sensor, s=cross)
    innovation = readout @ spread @ readout.T + sensor
    return network.with_gain(np.linalg.solve(innovation, (transition @ spread @ readout.T + cross).T).T)


def without_antidamping(network: Network, nominal: Network, samples: int) -> Network:
    """Gives the nominal gain back to each mode whose fitted one keeps an error alive.

    On segments of `samples`, too short to forget their start, that fits better. On a long run it adds up.
    """
    correction = (
        np.einsum("so,os->s", network.gain, network.readout[:, : network.states]).reshape(-1, 2).sum(axis=1)
    )
    decay = 1 - np.abs(np.linalg.det(network.rotation))
    harmful = np.repeat((correction < -MOST_ANTIDAMPING * decay) & (decay * samples < 10), 2)
    return network.with_gain(np.where(harmful[:, None], nominal.gain, network.gain))


def with_unexplained(
    network: Network, modes: int, share: float, sensor_noise: Floats, rigid: int = 0
) -> Network:
    """The gain if `share` of each mode's motion came from loads that nobody measures."""
    decay = np.zeros(len(network.rotation))
    decay[:modes] = 1 - np.abs(np.linalg.det(network.rotation[:modes]))
    decay[:rigid] = RIGID_DECAY
    return with_kalman_gain(
        network, np.diag(np.repeat(share**2 * decay / 2 + 1e-14, 2)), np.diag(sensor_noise)
    )


def pushes(network: Network, modes: Integers, size: float, *, by_errors: bool) -> list[Floats]:
    """Changes by which each mode is pushed harder, or later: by the gain, or else by all that is not."""
    columns = (np.arange(network.drive.shape[1]) >= network.error_columns.start - network.states) == by_errors
    changes = []
    for pair in 2 * modes[:, None] + np.arange(2):
        rows = size * network.drive[pair] * columns
        changes += [direction(network, "drive", pair, each) for each in (rows, rows[::-1] * [[-1], [1]])]
    return changes


def gain_changes(network: Network, modes: int, size: float) -> list[Floats]:
    """Each entry of these first modes' gain; with many sensors, each mode's as a whole."""
    if 2 * modes * network.packed.sensors > MOST_GAIN_ENTRIES:
        return pushes(network, np.arange(modes), size, by_errors=True)
    sizes = np.zeros_like(network.gain)
    sizes[: 2 * modes] = size * pair_norms(np.linalg.norm(network.gain[: 2 * modes], axis=1, keepdims=True))
    return each_entry(network, "drive", network.with_gain(sizes).drive - network.with_gain(0 * sizes).drive)
