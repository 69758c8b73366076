"""The shell of the tube in its six collars, condensed onto the collars' hubs.

A collar is a bed of springs between one or two rings and a rigid hub, stiffer at some angles than at others.
That couples the harmonics around the tube, weakly: the first few carry the whole motion.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import block_diag

from simulators.uav import design
from simulators.uav.design import TUBE
from twin.mechanics.tube_bay import node_axes
from twin.signals import Floats

HARMONICS = 5
HUB_PARTS = ("outer_rib", "root_rib", "mount", "mount", "root_rib", "outer_rib")
HUBS_M = np.array([-1, -1, -1, 1, 1, 1]) * [
    design.OUTER_RIB_M,
    design.ROOT_RIB_M,
    design.MOUNT_M,
    design.MOUNT_M,
    design.ROOT_RIB_M,
    design.OUTER_RIB_M,
]
HUB_OF_RING = (0, 1, 1, 2, 2, 3, 3, 4, 4, 5)
WEB_DEPTH_M = 0.04
"""How much of a rib or wall lies between the tube and the stiff frame around it."""
SLIDING_SHARE = 0.2
"""A web's stiffness along the tube, over its stiffness around it."""
WALL_REACH = 0.2
WALLS_M = design.TUBE_WALL_M * (1 + WALL_REACH * np.cos(np.pi * (np.arange(6) + 0.5) / 6))
"""The tube is condensed at these Chebyshev points, and interpolated between them."""


@dataclass(frozen=True)
class Joint:
    stiffness: Floats
    """(airframes, 36, 36), on the hubs' displacements and rotations."""
    amplitudes: Floats
    """(airframes, rings, amplitudes, 36): the rings' motion for a unit motion of a hub."""
    shapes: Floats
    """(around * 6, amplitudes): a ring's field for each amplitude."""

    def fields(self, hubs: Floats) -> Floats:
        """(airframes, cases, rings, around, 6) from hub motions (airframes, 36, cases)."""
        amplitudes = np.moveaxis(self.amplitudes @ hubs[:, None], -1, 1)
        return (amplitudes @ self.shapes.T).reshape(*amplitudes.shape[:2], *TUBE.field_shape)


def rigid_arm(offset_m: Floats) -> Floats:
    """(..., 3, 6): the displacement of points at these offsets from a node, for its six motions."""
    turning = np.cross(np.eye(3), offset_m[..., None, :]).mT
    return np.concatenate([np.broadcast_to(np.eye(3), turning.shape), turning], axis=-1)


def condense_joint(
    modulus_pa: Floats, wall_m: Floats, laminates: Floats, harmonics: int = HARMONICS
) -> Joint:
    """Block elimination from ring to ring, for several airframes at once."""
    shapes, bays, collars = _shapes(harmonics), _bays(harmonics), _collars(harmonics)
    size, count = shapes.shape[1], len(modulus_pa)
    weights = modulus_pa[:, None] * _lagrange_weights(wall_m)
    stiffness = np.zeros((count, 36, 36))
    left_over, carried, eliminated = np.zeros((count, size, size)), np.zeros((count, size, 0)), []
    for ring, hub in enumerate(HUB_OF_RING):
        collar = np.tensordot(web_stiffness(laminates, hub), collars[ring], 1)
        bay = np.tensordot(weights, bays[ring], 1)
        own, reached = slice(6 * hub, 6 * hub + 6), 6 * hub + 6
        coupling = np.zeros((count, size, size + reached))  # to the next ring, then to the hubs so far
        coupling[..., :size] = bay[:, :size, size:]
        coupling[..., size : size + carried.shape[-1]] = carried
        coupling[..., -6:] += collar[:, :size, size:]
        follower = -np.linalg.inv(left_over + bay[:, :size, :size] + collar[:, :size, :size]) @ coupling
        update = coupling.mT @ follower
        stiffness[:, own, own] += collar[:, size:, size:]
        stiffness[:, :reached, :reached] += update[:, size:, size:]
        left_over, carried = bay[:, size:, size:] + update[:, :size, :size], update[:, :size, size:]
        eliminated.append(follower)
    amplitudes = np.zeros((count, len(HUB_OF_RING) + 1, size, 36))
    for ring, follower in reversed(list(enumerate(eliminated))):
        amplitudes[:, ring] = follower[..., :size] @ amplitudes[:, ring + 1]
        amplitudes[:, ring, :, : follower.shape[-1] - size] += follower[..., size:]
    return Joint(stiffness, amplitudes[:, :-1], shapes)


def web_stiffness(laminates: Floats, hub: int) -> Floats:
    """(airframes, 2): E t and G t of the rib or wall around a hub, in N/m."""
    part = design.laminate(laminates, HUB_PARTS[hub])
    both_sides = np.stack([part.young_pa * part.thickness_m, part.shear_pa * part.thickness_m], axis=-1)
    return both_sides[:, int(HUBS_M[hub] > 0)]


def collar_springs(ring: int) -> tuple[Floats, Floats]:
    """The springs at a ring's nodes (2, around, 3, 3), and how the hub moves their far ends (around, 3, 6).

    The first springs are per unit of the web's E t, the second per unit of its G t.
    """
    hub, angles_rad = HUB_OF_RING[ring], TUBE.angles_rad
    # A mount is a saddle under the tube; a rib is stiffest towards the spar's caps.
    shape = 1 + 0.6 * (-np.cos(angles_rad) if HUB_PARTS[hub] == "mount" else np.cos(2 * angles_rad))
    shape *= 2 * np.pi * TUBE.radius_m / TUBE.around / WEB_DEPTH_M / HUB_OF_RING.count(hub)
    axes = node_axes(angles_rad)[:, :3, :3]
    directions = np.array([[0, 0, 1], [SLIDING_SHARE, 1, 0]])
    offsets_m = TUBE.radius_m * axes[:, 2] + (TUBE.rings_m[ring] - HUBS_M[hub]) * axes[:, 0]
    return np.einsum("n,kd,ndi,ndj->knij", shape, directions, axes, axes), rigid_arm(offsets_m)


def _lagrange_weights(wall_m: Floats) -> Floats:
    if not (np.abs(wall_m / design.TUBE_WALL_M - 1) <= WALL_REACH).all():
        raise ValueError(f"the tube's wall must be within {WALL_REACH:.0%} of {design.TUBE_WALL_M} m")
    nodes, wanted = (np.vander(each / design.TUBE_WALL_M - 1, len(WALLS_M)) for each in (WALLS_M, wall_m))
    return wanted @ np.linalg.inv(nodes)


def _waves(harmonic: int) -> int:
    """A cosine and a sine, or the cosine alone where the sine is 0 at every node."""
    return 2 if 0 < harmonic < TUBE.around / 2 else 1


@cache
def _shapes(harmonics: int) -> Floats:
    waves = np.array(
        [wave(n * TUBE.angles_rad) for n in range(harmonics + 1) for wave in (np.cos, np.sin)[: _waves(n)]]
    )
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    shapes: Floats = np.einsum("wn,nlg->ngwl", waves, node_axes(TUBE.angles_rad))
    return shapes.reshape(TUBE.around * 6, -1)


@cache
def _bays(harmonics: int) -> Floats:
    """(rings, walls, 2 amplitudes, 2 amplitudes): the shell from each ring to the next; 0 after the last."""
    size = _shapes(harmonics).shape[1]
    bays = np.zeros((len(TUBE.rings_m), len(WALLS_M), 2, size, 2, size))
    for wall, bay in np.ndindex(len(WALLS_M), len(TUBE.rings_m) - 1):
        stiffness = TUBE.bay(bay, WALLS_M.item(wall)).stiffness[: harmonics + 1].reshape(-1, 2, 6, 2, 6)
        for row, column in np.ndindex(2, 2):
            blocks = [
                np.block([[each.real, each.imag], [-each.imag, each.real]]) if _waves(n) == 2 else each.real
                for n, each in enumerate(stiffness[:, row, :, column])
            ]
            bays[bay, wall, row, :, column] = block_diag(*blocks)
    return bays.reshape(*bays.shape[:2], 2 * size, 2 * size)


@cache
def _collars(harmonics: int) -> Floats:
    """(rings, 2, amplitudes + 6, amplitudes + 6): the springs between each ring and its hub."""
    moved = _shapes(harmonics).reshape(TUBE.around, 6, -1)[:, :3]
    collars = []
    for ring in range(len(TUBE.rings_m)):
        springs, arms = collar_springs(ring)
        stretch = np.concatenate([moved, -arms], axis=-1)
        collars.append(
            stretch.reshape(TUBE.around * 3, -1).T @ (springs @ stretch).reshape(2, TUBE.around * 3, -1)
        )
    return np.array(collars)
