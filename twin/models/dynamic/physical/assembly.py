"""Builds a Network from a sampled structure."""

from dataclasses import dataclass, replace

import numpy as np

from twin.mechanics.sampling import TAPS, Sampled
from twin.models.dynamic.network import Network
from twin.signals import Floats

_DELAY = np.array([[0.0, 0.0], [1.0, 0.0]])
"""A pair of states that holds a signal's last two values."""


def rescaled(system: Sampled, force_units: Floats, response_units: Floats, state_units: Floats) -> Sampled:
    """The same system with each force, response and state counted in the given unit."""
    return replace(
        system,
        drive=system.drive * force_units / state_units[:, None],
        readout=system.readout * state_units / response_units[:, None],
        taps=system.taps * force_units / response_units[:, None],
    )


@dataclass(frozen=True)
class Ports:
    """Which of a system's forces and responses play which part in a Network."""

    inputs: list[int]
    forces: list[int]
    outputs: list[int]
    features: list[int]


def assemble(system: Sampled, ports: Ports, sensors: int) -> Network:
    """The modes come first among the states, then a pair of delays for each input and force.

    The polynomial is empty and the gain is zero.
    """
    driving, inputs = ports.inputs + ports.forces, len(ports.inputs)
    modal, delays = len(system.drive), (TAPS - 1) * len(driving)
    drive = np.zeros((modal + delays, 1 + len(driving) + sensors))
    drive[:modal, 1 : 1 + len(driving)] = system.drive[:, driving]
    drive[modal::2, 1 : 1 + len(driving)] = np.eye(len(driving))

    def rows(responses: list[int]) -> Floats:
        taps = system.taps[:, responses][:, :, driving]
        delayed = taps[1:].transpose(1, 2, 0).reshape(len(responses), delays)
        return np.hstack([system.readout[responses], delayed, np.zeros((len(responses), 1)), taps[0]])

    # A feature cannot wait for the force that it decides, and that force's taps are wrong without the first.
    feature_map = rows(ports.features)[:, : modal + delays + 1 + inputs]
    feature_map[:, modal + 2 * inputs : modal + delays] = 0
    rotation = np.concatenate([system.blocks, np.tile(_DELAY, (len(driving), 1, 1))])
    return Network(rotation, drive, feature_map, rows(ports.outputs), np.full(len(ports.features), 1e3))
