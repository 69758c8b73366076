"""The modes that a twin of a structure follows, and the links on which its learned forces act."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin.errors import InputError
from twin.mechanics.links import stretches
from twin.mechanics.reduction import Modes, Reduction
from twin.mechanics.structure import Matrices, Port, Structure
from twin.signals import Floats

HIGHEST_SHARE_OF_RATE = 0.47
LOWEST_SHARE_OF_RATE = 1e-5
MOST_MODES = 32
"""Any higher ones still act through their static response."""
UNSEEN = 1e-4
"""Of a sensor's best mode: one that shows less than this on every sensor is left out."""


def modes_in_band(modes: Modes, rate_hz: float) -> int:
    highest_rad_s = 2 * np.pi * HIGHEST_SHARE_OF_RATE * rate_hz
    return min(MOST_MODES, int(np.sum(modes.angular_frequencies_rad_s < highest_rad_s)))


def reduction_for(matrices: Matrices, rate_hz: float) -> Reduction:
    return Reduction(matrices, 2 * np.pi * LOWEST_SHARE_OF_RATE * rate_hz)


def visibility(structure: Structure, modes: Modes, ports: Sequence[Port]) -> Floats:
    """For each mode, from 0 to 1: how well it shows on its best sensor, against the best of that unit."""
    units = np.array([port.unit for port in ports])
    shown = np.abs(structure.patterns(ports).T @ modes.shapes)
    # A strain grows with the frequency of a mode of unit mass.
    shown[units == "um/m"] /= modes.angular_frequencies_rad_s
    by_unit = [shown[units == unit].max(axis=0) for unit in set(units)]
    return np.asarray(np.max([each / (each.max() + 1e-300) for each in by_unit], axis=0))


@dataclass(frozen=True)
class MovingModes:
    modes: Modes
    drifting: Floats
    """(DOFs, modes): rigid motions that only accelerometers feel. They follow the forces at once."""
    forces: Floats
    """(DOFs, loads then links)"""
    links: dict[str, list[int]]
    """The links of each region."""

    @classmethod
    def of(cls, structure: Structure, rate_hz: float) -> "MovingModes":
        reduction, loads = reduction_for(structure.matrices, rate_hz), structure.load_patterns()
        modes, sensors = reduction.modes(loads), list(structure.sensors.values())
        omega = modes.angular_frequencies_rad_s
        in_band = int(np.sum(omega < 2 * np.pi * HIGHEST_SHARE_OF_RATE * rate_hz))
        if in_band <= modes.rigid < len(omega) or not in_band:
            raise InputError(
                f"the first mode is at {omega[modes.rigid] / (2 * np.pi):.4g} Hz, beyond what a sample rate "
                f"of {rate_hz:g} Hz can show; are the matrices in the structure file's `units`?"
            )
        elastic = modes.only(np.arange(min(modes.rigid, in_band - 1), in_band))
        weights = visibility(structure, elastic, sensors)
        if not weights.any():
            raise InputError(
                "no mode within the sample rate's reach moves these sensors; check their directions"
            )
        # Each mode has as much strain energy as the sensors can vouch for.
        motions = elastic.shapes * weights / elastic.angular_frequencies_rad_s
        patterns = {region.name: stretches(structure, region, motions) for region in structure.regions}
        numbers = iter(range(sum(pattern.shape[1] for pattern in patterns.values())))
        links = {name: [next(numbers) for _ in pattern.T] for name, pattern in patterns.items()}
        forces = np.hstack([loads, *(-pattern for pattern in patterns.values())])
        modes = reduction.modes(forces) if links else modes

        kept, lowest = np.ones(modes.shapes.shape[1], bool), modes.only(np.arange(in_band))
        kept[:in_band] = visibility(structure, lowest, sensors + list(structure.virtual.values())) > UNSEEN
        followed = any(port.order < 2 and port.unit != "um/m" and port.weights.sum() for port in sensors)
        drifting = 0 if followed or modes.rigid == in_band else modes.rigid
        kept[:drifting] = False
        return cls(modes.only(np.flatnonzero(kept)), modes.shapes[:, :drifting], forces, links)
