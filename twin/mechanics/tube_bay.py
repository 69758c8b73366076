"""The shell between two neighbouring rings of a tube, solved one harmonic at a time.

The mesh repeats around the tube, so a motion  u(node j) = U exp(i n angle_j)  in each node's own axes
(axial, hoop, outward) stays in its harmonic n. That is exact, and leaves six unknowns a station.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from twin.mechanics.shell import rectangles
from twin.signals import Floats

Complexes: TypeAlias = NDArray[np.complex128]


@dataclass(frozen=True)
class Bay:
    """Operators on the twelve amplitudes of the two end rings, for harmonics 0 to around // 2."""

    stiffness: Complexes
    """(harmonics, 12, 12): the forces on a node of each ring, per unit Young's modulus."""
    strain: Complexes
    """(elements, harmonics, 3, 12): axial, hoop and shear strain on the outer surface, mid-element."""


def node_axes(angles_rad: Floats) -> Floats:
    """(angles, 6, 6): from the body's axes to axial, hoop and outward, for displacements and rotations."""
    sine, cosine, zero = np.sin(angles_rad), np.cos(angles_rad), np.zeros_like(angles_rad)
    axes = np.array([[zero, zero + 1, zero], [cosine, zero, sine], [sine, zero, -cosine]])
    return np.kron(np.eye(2), np.moveaxis(axes, -1, 0))


@lru_cache(maxsize=32)
def solve_bay(
    lengths_m: tuple[float, ...], radius_m: float, around: int, poisson: float, wall_m: float
) -> Bay:
    half_rad = np.pi / around
    elements = rectangles(np.array(lengths_m), 2 * radius_m * np.sin(half_rad), poisson)
    sides_rad = np.array([-half_rad, half_rad])
    phases = np.exp(1j * np.outer(np.arange(around // 2 + 1), sides_rad))
    to_facet = node_axes(np.zeros(1)) @ node_axes(sides_rad).mT
    to_element = np.kron(np.eye(2), (phases[..., None, None] * to_facet).reshape(-1, 12, 6))
    matrices = wall_m * elements.sheet + wall_m**3 * elements.bending
    stiffness, motion = _condense(to_element.conj().mT @ matrices[:, None] @ to_element)
    outer = elements.stretch[:, None] @ to_element
    # A facet's middle lies inside the circle, so the axial stretch is read along its edges.
    outer[:, :, 0] = (np.eye(12)[6] - np.eye(12)[0]) / np.array(lengths_m)[:, None, None]
    outer += wall_m / 2 * elements.curvature[:, None] @ to_element
    return Bay(stiffness, outer @ np.concatenate([motion[:-1], motion[1:]], axis=-2))


def _condense(chain: Complexes) -> tuple[Complexes, Complexes]:
    """The stiffness between a chain's ends, and every station's motion (stations, harmonics, 6, 12)."""
    joined, followers = chain[0], []
    for element in chain[1:]:
        coupling = np.concatenate([joined[:, 6:, :6], element[:, :6, 6:]], axis=-1)
        followers.append(-np.linalg.solve(joined[:, 6:, 6:] + element[:, :6, :6], coupling))
        near = joined[:, :6, :6]
        joined = coupling.conj().mT @ followers[-1]
        joined[:, :6, :6] += near
        joined[:, 6:, 6:] += element[:, 6:, 6:]
    first, last = np.split(np.broadcast_to(np.eye(12, dtype=complex), joined.shape), 2, axis=1)
    motion = [last]
    for follower in reversed(followers):
        motion.append(follower @ np.concatenate([first, motion[-1]], axis=1))
    return joined, np.stack([first, *reversed(motion)])
