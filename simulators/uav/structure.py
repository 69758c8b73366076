"""The airframe's finite elements: two composite wings on the tube, and the tube in the fuselage's mounts.

Each wing is a Timoshenko beam with a node at both ribs and at every strip. The fuselage's keel is the frame
that displacements are measured from.
"""

from dataclasses import dataclass

import numpy as np

from simulators.uav import design
from simulators.uav.design import ON_WING, STRIPS_M, laminate
from simulators.uav.joint import HUBS_M, Joint, condense_joint, rigid_arm
from twin.signals import Floats, Integers

NODES_M = np.sort(np.concatenate([HUBS_M, STRIPS_M[ON_WING]]))
LOADED = (0, 1, 2, 4)
"""The loads on a strip: forces along x, y and z, and the moment about y."""
SPAR_DEPTH_CHORDS, BOX_WIDTH_CHORDS, BOX_DEPTH_CHORDS = 0.11, 0.70, 0.085
CAP_WIDTH_M = 0.012
MOUNT_SHEAR = np.array([0.25, 0, 0.25, 0, 1e-3, 0])
MOUNT_STRETCH = np.array([0, 0.01, 0, 1e-4, 0, 1e-4])
"""The stiffness of the fuselage's wall under a mount, per unit of G t and of E t; in m^2 for rotations."""
PIN_SHEAR = np.array([0, 0.08, 0.08])


@dataclass(frozen=True)
class Structure:
    """The response of several airframes to the strips' loads, which are ordered (LOADED, strips)."""

    hubs: Floats
    """(airframes, 36, loads)"""
    rotations: Floats
    """(airframes, 2 strips, loads): each strip's rotation about x, then about y, in rad."""
    joint: Joint

    def fields(self, loads: Floats) -> Floats:
        """(airframes, cases, rings, around, 6) from loads (airframes, loads, cases)."""
        return self.joint.fields(self.hubs @ loads)


def solve_structure(modulus_pa: Floats, wall_m: Floats, laminates: Floats) -> Structure:
    """For tubes (airframes,) and laminates (airframes, 2 sides, parts, 3)."""
    joint = condense_joint(modulus_pa, wall_m, laminates)
    stiffness = _wings(laminates) + _supports(laminates)
    hubs = _freedoms(HUBS_M).ravel()
    stiffness[:, hubs[:, None], hubs] += joint.stiffness
    strips = np.zeros((6, len(STRIPS_M), 6 * len(NODES_M)))
    strips[np.arange(6), np.flatnonzero(ON_WING)[:, None], _freedoms(STRIPS_M[ON_WING])] = 1
    motion = np.linalg.solve(stiffness, np.concatenate(strips[LOADED, :]).T)
    return Structure(motion[:, hubs], np.concatenate(strips[3:5]) @ motion, joint)


def _freedoms(positions_m: Floats) -> Integers:
    return 6 * np.searchsorted(NODES_M, positions_m)[:, None] + np.arange(6)


def sections(laminates: Floats, spans_m: Floats) -> Floats:
    """(airframes, spans, 6): thin-walled sections' stiffness to forces in N and to moments in N m^2."""
    skin, cap, web, sleeve = (
        design.Laminate(*(values[:, (spans_m > 0).astype(int)] for values in laminate(laminates, name)))
        for name in ("skin", "spar_cap", "spar_web", "sleeve")
    )
    chord_m = design.chord_m(spans_m)
    spar_m, wide_m, deep_m = (
        share * chord_m for share in (SPAR_DEPTH_CHORDS, BOX_WIDTH_CHORDS, BOX_DEPTH_CHORDS)
    )
    radius_m = design.TUBE.radius_m
    skin_m2, cap_m2 = 2 * wide_m * skin.thickness_m, 2 * CAP_WIDTH_M * cap.thickness_m
    web_m2 = spar_m * web.thickness_m
    sleeve_m2 = 2 * np.pi * radius_m * sleeve.thickness_m * (np.abs(spans_m) < design.OUTER_RIB_M)
    skin_n, cap_n = skin.young_pa * skin_m2, cap.young_pa * cap_m2
    web_n, sleeve_n = web.young_pa * web_m2, sleeve.young_pa * sleeve_m2
    sleeve_shear_n = sleeve.shear_pa * sleeve_m2
    box_torsion = 2 * (wide_m * deep_m) ** 2 / (wide_m + deep_m) * skin.shear_pa * skin.thickness_m
    return np.stack(
        [
            skin.shear_pa * skin_m2 + cap.shear_pa * cap_m2 + sleeve_shear_n / 2,
            skin_n + cap_n + web_n + sleeve_n,
            web.shear_pa * web_m2 + sleeve_shear_n / 2,
            skin_n * deep_m**2 / 4 + (cap_n / 4 + web_n / 12) * spar_m**2 + sleeve_n * radius_m**2 / 2,
            box_torsion + sleeve_shear_n * radius_m**2,
            (skin_n * wide_m**2 + cap_n * CAP_WIDTH_M**2) / 12 + sleeve_n * radius_m**2 / 2,
        ],
        axis=-1,
    )


def beam_elements(section: Floats, lengths_m: Floats) -> Floats:
    """(..., 12, 12): exact beams along y, from the flexibility of their middle."""
    flexibility = lengths_m[:, None] / section
    flexibility[..., [0, 2]] += lengths_m[:, None] ** 3 / (12 * section[..., [5, 3]])
    ends = []
    for sign in (-1, 1):
        carried = np.tile(np.eye(6), (len(lengths_m), 1, 1))
        carried[:, :3] = rigid_arm(np.outer(-sign * lengths_m / 2, [0, 1, 0]))
        ends.append(sign * carried)
    gap = np.concatenate(ends, axis=-1)
    return gap.mT @ (gap / flexibility[..., None])


def _wings(laminates: Floats) -> Floats:
    middles_m = (NODES_M[:-1] + NODES_M[1:]) / 2
    elements = beam_elements(sections(laminates, middles_m), np.diff(NODES_M))
    stiffness = np.zeros((len(laminates), 6 * len(NODES_M), 6 * len(NODES_M)))
    for element in np.flatnonzero(np.abs(middles_m) > design.ROOT_RIB_M):
        both = slice(6 * element, 6 * element + 12)
        stiffness[:, both, both] += elements[:, element]
    return stiffness


def _supports(laminates: Floats) -> Floats:
    """The fuselage's walls, under the mounts and at the wings' pins."""
    mount = laminate(laminates, "mount")
    shear, stretch = (modulus_pa * mount.thickness_m for modulus_pa in (mount.shear_pa, mount.young_pa))
    pin = rigid_arm(np.array([-design.PIN_BEHIND_M, 0, 0]))
    stiffness = np.zeros((len(laminates), 6 * len(NODES_M), 6 * len(NODES_M)))
    for side, sign in enumerate((-1, 1)):
        wall, root = _freedoms(sign * np.array([design.MOUNT_M, design.ROOT_RIB_M]))
        stiffness[:, wall, wall] = shear[:, [side]] * MOUNT_SHEAR + stretch[:, [side]] * MOUNT_STRETCH
        stiffness[:, root[:, None], root] = shear[:, side, None, None] * (pin.T * PIN_SHEAR @ pin)
    return stiffness
