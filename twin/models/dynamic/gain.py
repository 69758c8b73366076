"""The steady Kalman gain of a Network's linear part."""

import numpy as np
from scipy import linalg

from twin.models.dynamic.network import Network
from twin.signals import Floats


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
