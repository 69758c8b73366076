"""What the user's matrices say of a twin's modes and regions, kept to give its changes physical sizes."""

from dataclasses import dataclass

import numpy as np

from twin.mechanics.links import link_stiffness_n_per_m
from twin.mechanics.structure import Region
from twin.models.dynamic.physical.discretisation import Discretisation
from twin.signals import Floats


@dataclass(frozen=True)
class Part:
    """A region, and what a coefficient of 1 for a law on all of its links adds across it."""

    name: str
    sensors: tuple[str, ...]
    """Those on the region."""
    stiffness_share: float
    damping_n_s_per_m: float
    slip_n: float


@dataclass(frozen=True)
class Anatomy:
    frequencies_hz: Floats
    """From the matrices, for the network's first pairs of states; 0 for a rigid body's."""
    damping_ratios: Floats
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, discretisation: Discretisation) -> "Anatomy":
        modes = discretisation.moving.modes.only(np.arange(discretisation.kept))
        omega = modes.angular_frequencies_rad_s
        ratios = np.diag(modes.damping_per_s) / (2 * omega)
        frequencies_hz = omega / (2 * np.pi) * (np.arange(len(omega)) >= modes.rigid)
        structure = discretisation.structure
        # Mode shapes do not say how stiff one region is against another, and so cannot choose between them.
        regions = structure.regions if structure.shapes is None or len(structure.regions) == 1 else ()
        parts = tuple(_part(discretisation, region) for region in regions)
        # An overdamped mode's states come after those of the modes that ring.
        return cls(frequencies_hz[ratios < 1], ratios[ratios < 1], parts)


def _part(discretisation: Discretisation, region: Region) -> Part:
    structure, moving = discretisation.structure, discretisation.moving
    links, elastic = np.array(moving.links[region.name]), slice(moving.modes.rigid, None)
    patterns = moving.forces[:, len(structure.loads) + links]
    unit_motions = moving.modes.shapes / moving.modes.angular_frequencies_rad_s
    motions = (unit_motions[:, : discretisation.kept] * discretisation.state_units[::2])[:, elastic]
    own_n_per_m = link_stiffness_n_per_m(structure, region, patterns, motions)
    across_n_per_m = 1 / (np.sum((patterns.T @ unit_motions[:, elastic]) ** 2, axis=1) + 1e-30)
    stiffness_n_per_m = np.where(own_n_per_m > 0, own_n_per_m, across_n_per_m)
    forces_n = discretisation.force_units_n[len(structure.loads) + links]
    stretch_m, rate_m_per_s = discretisation.response_units[len(structure.sensors) :].reshape(-1, 2)[links[0]]
    # The links are taken to be in series, and one element across them to store or dissipate as much.
    shares = np.linalg.norm(patterns.T @ motions, axis=1) + 1e-300
    shares /= shares.sum()
    return Part(
        region.name,
        tuple(name for name, port in structure.sensors.items() if np.isin(port.dofs, region.dofs).any()),
        float(forces_n @ shares**2 / stretch_m / (stiffness_n_per_m @ shares**2)),
        float(forces_n @ shares**2 / rate_m_per_s),
        float(forces_n @ shares),
    )
