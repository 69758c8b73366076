"""A network's ringing modes, and the changes that weather may make to them."""

from dataclasses import dataclass

import numpy as np

from twin.models.dynamic import directions
from twin.models.dynamic.gain import pushes
from twin.models.dynamic.network import Network
from twin.signals import Floats, Integers

FREQUENCY_UNIT, DAMPING_UNIT, SCALE_UNIT = 0.01, 0.1, 0.04
"""Relative changes that are about as likely as each other, under the same weather."""
MOST_DAMPING = 0.15


@dataclass(frozen=True)
class Resonances:
    """Changes come as (frequency, damping) for each, then all else."""

    modes: Integers
    angles_rad: Floats
    decays: Floats
    weights: Floats
    """How much each shows, adding up to 1."""

    @classmethod
    def of(cls, network: Network, most_damping: float = MOST_DAMPING) -> "Resonances":
        cosines, sines = network.rotation[:, :, 0].T
        poles = np.log(cosines + 1j * sines + 1e-30)
        ringing = (network.rotation[:, 0, 1] * sines < 0) & (-poles.real < most_damping * np.abs(poles.imag))
        modes = np.flatnonzero(ringing)
        # Every state has an rms of about 1.
        powers = np.sum(network.readout[:, : network.states] ** 2, axis=0).reshape(-1, 2).sum(axis=1)[modes]
        return cls(
            modes,
            np.abs(poles.imag[modes]),
            np.maximum(-poles.real[modes], 1e-5),
            powers / (powers.sum() + 1e-30),
        )

    def changes(self, network: Network) -> Floats:
        """(weights, changes): all that may vary with the conditions.

        Without inputs, only the frequencies: all else would be bent to whiten the residual.
        """
        driven = bool(network.packed.inputs)
        poles = directions.poles(network, self.modes, FREQUENCY_UNIT, DAMPING_UNIT * driven)
        rows = enumerate(network.readout)
        others = [
            *pushes(network, self.modes, SCALE_UNIT, by_errors=False),
            *(directions.direction(network, "readout", i, SCALE_UNIT * row) for i, row in rows),
            *directions.each_entry(network, "coefficients", SCALE_UNIT * network.coefficients),
        ]
        return np.column_stack(poles + [change for change in others if driven and change.any()])

    def overall(self, changes: int) -> Floats:
        """The slope on which every frequency rises by one unit."""
        return np.pad(np.tile([1.0, 0.0], len(self.modes)), (0, changes - 2 * len(self.modes)))

    def moves(self, slope: Floats) -> Floats:
        """(modes, 2): what each frequency and damping adds to the slope's size, in half widths."""
        units = np.column_stack(
            [FREQUENCY_UNIT * self.angles_rad / self.decays, np.full(len(self.modes), DAMPING_UNIT)]
        )
        return np.asarray(slope[: units.size].reshape(-1, 2) * units * np.sqrt(self.weights)[:, None])

    def bandwidths(self, slope: Floats) -> float:
        return float(np.linalg.norm(self.moves(slope)))
