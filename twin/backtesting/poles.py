"""Moves the poles of a network's modes, in the way that a force would."""

from dataclasses import dataclass, replace

import numpy as np

from twin.models.dynamic.network import Network
from twin.signals import Floats, Integers

DAMPING_RATIOS = (5e-4, 0.2)
"""Of a structure's modes. A pole with less is a tone, such as mains hum; one with more colours the load."""


def ringing_modes(network: Network) -> Integers:
    poles = np.linalg.eigvals(network.rotation)[:, 0]
    modes = np.flatnonzero(poles.imag)
    ratios = -np.cos(np.angle(np.log(poles[modes])))
    return np.extract((ratios > DAMPING_RATIOS[0]) & (ratios < DAMPING_RATIOS[1]), modes)


@dataclass(frozen=True)
class Poles:
    modes: Integers
    pushes: Floats
    """(modes, 2): the direction in which a force moves each mode's pair of states."""

    @classmethod
    def of(cls, network: Network, whitening: Floats, modes: Integers) -> "Poles":
        """A spring or a damper pushes a mode as the unmeasured loads do, which the twin has learned to
        forgive. So that direction is the one in which a push shows least; any other would flatter it."""
        seen, closed_loop = whitening @ network.readout[:, : network.states], network.closed_loop
        pushes = []
        for mode, pole in zip(modes, np.linalg.eigvals(network.rotation[modes])[:, 0], strict=True):
            unit = np.eye(network.states)
            shown = seen @ np.linalg.solve(
                pole / abs(pole) * unit - closed_loop, unit[:, 2 * mode : 2 * mode + 2]
            )
            pushes.append(np.linalg.eigh((shown.conj().T @ shown).real)[1][:, 0])
        return cls(modes, np.array(pushes))

    def moved(self, network: Network, drop: float, added_damping: float) -> Network:
        """Both are shares: of each mode's frequency, and of its rate of decay."""
        rotation = network.rotation.copy()
        blocks, pushes = rotation[self.modes], self.pushes[..., None]
        old = np.linalg.eigvals(blocks)[:, 0]
        new = np.abs(old) ** (1 + added_damping) * np.exp(1j * np.angle(old) * (1 - drop))
        # A block's trace and determinant are both linear in the feedback along one push.
        slopes = np.concatenate([pushes, np.linalg.solve(blocks, pushes)], axis=2).swapaxes(1, 2)
        wanted = np.column_stack([2 * (new - old).real, np.abs(new / old) ** 2 - 1])
        rotation[self.modes] += pushes @ np.linalg.solve(slopes, wanted[..., None]).swapaxes(1, 2)
        return replace(network, rotation=rotation)
