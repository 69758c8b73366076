"""The aircraft as drawn: 6 kg, 2.8 m of span, and two wings that slide onto one aluminium tube.

Axes are forward, right and down from the centre of gravity, which lies on the tube's axis.
"""

from typing import NamedTuple

import numpy as np

from twin.mechanics.tube import Tube
from twin.signals import Floats

GRAVITY_M_PER_S2 = 9.80665
AIR_KG_PER_M3 = 1.225

MASS_KG = 6.0
WING_MASS_KG = 0.65
TAIL_ARM_M = 1.0
SIDE_FORCE_PER_RAD = -0.35
"""The fuselage's and fin's side-force coefficient, per unit of sideslip."""

SEMISPAN_M = 1.4
ROOT_CHORD_M, TIP_CHORD_M = 0.28, 0.20
AREA_M2 = SEMISPAN_M * (ROOT_CHORD_M + TIP_CHORD_M)
SPAR_CHORDS, HINGE_CHORDS, WING_MASS_CHORDS = 0.30, 0.75, 0.42
"""Behind the leading edge. The spar is straight and in line with the tube."""
CAMBER_CHORDS = 0.03
INCIDENCE_RAD, WASHOUT_RAD, DIHEDRAL_RAD = 0.045, 0.025, 0.05
PROFILE_DRAG, FLAP_DRAG_PER_RAD2 = 0.012, 0.25
STRIP_EDGES_M = (0.0, 0.105, 0.22, 0.35, 0.49, 0.63, 0.77, 0.90, 1.03, 1.15, 1.26, 1.345, SEMISPAN_M)
FLAP_SPAN_M, AILERON_SPAN_M = (0.105, 0.77), (0.77, 1.345)
FLAP_SETTINGS_RAD = np.radians([0.0, 5.0, 10.0])

MOUNT_M, ROOT_RIB_M, OUTER_RIB_M = 0.081, 0.105, 0.35
"""Where the fuselage's wall and the wing's two ribs hold the tube, on each side."""
PIN_BEHIND_M = 0.14
"""A pin at the wing's root takes its pitching moment to the fuselage, and keeps it on the tube."""
TUBE = Tube(
    radius_m=0.0125, rings_m=(-0.35, -0.111, -0.099, -0.087, -0.075, 0.075, 0.087, 0.099, 0.111, 0.35)
)
TUBE_MODULUS_PA, TUBE_WALL_M = 69e9, 0.8e-3
TUBE_SCATTER = 0.15

ENVELOPE = {
    "airspeed": (10.5, 23.0),
    "alpha": (-0.24, 0.17),
    "beta": (-0.26, 0.26),
    "roll_rate": (-1.5, 1.5),
    "pitch_rate": (-0.6, 1.1),
    "yaw_rate": (-0.8, 0.8),
    "tube_modulus": ((1 - TUBE_SCATTER) * TUBE_MODULUS_PA, (1 + TUBE_SCATTER) * TUBE_MODULUS_PA),
    "tube_wall": ((1 - TUBE_SCATTER) * TUBE_WALL_M, (1 + TUBE_SCATTER) * TUBE_WALL_M),
}
"""The conditions, in order, with their ranges in SI units."""
CONDITIONS = tuple(ENVELOPE)

LAMINATES = {
    "skin": (16e9, 4e9, 0.3e-3),
    "spar_cap": (110e9, 5e9, 1.0e-3),
    "spar_web": (12e9, 9e9, 0.6e-3),
    "sleeve": (20e9, 4e9, 0.5e-3),
    "root_rib": (12e9, 4e9, 0.4e-3),
    "outer_rib": (12e9, 4e9, 0.3e-3),
    "mount": (12e9, 4e9, 0.6e-3),
}
"""The composite parts of each side: Young's modulus and shear modulus in Pa, and thickness in m."""
LAMINATE_SCATTER = (0.08, 0.10, 0.10)
MASS_SCATTER = 0.025
"""Coefficients of variation. The mass changes with each flight's payload."""

GAUGES = {
    "strain_left": (-0.13, 180.0, 0.0),
    "strain_right": (0.13, 180.0, 0.0),
    "strain_centre": (0.0, 0.0, 0.0),
    "strain_drag": (0.0, 90.0, 0.0),
}
"""Position in m, angle and direction in degrees: under each wing root, and on top and in front amidships."""
GAUGE_NOISE_MICROSTRAIN = 2.0


class Laminate(NamedTuple):
    """One part of several airframes; each value is (airframes, 2 sides), left first."""

    young_pa: Floats
    shear_pa: Floats
    thickness_m: Floats


def laminate(laminates: Floats, name: str) -> Laminate:
    """A part, from an array (airframes, 2 sides, parts, 3)."""
    return Laminate(*np.moveaxis(laminates[:, :, list(LAMINATES).index(name)], -1, 0))


def chord_m(span_m: Floats) -> Floats:
    return ROOT_CHORD_M + (TIP_CHORD_M - ROOT_CHORD_M) * np.abs(span_m) / SEMISPAN_M


EDGES_M = np.concatenate([-np.array(STRIP_EDGES_M[:0:-1]), STRIP_EDGES_M])
STRIPS_M = (EDGES_M[:-1] + EDGES_M[1:]) / 2
"""The middles of the strips that carry the loads, from the left tip to the right."""
ON_WING = np.abs(STRIPS_M) > ROOT_RIB_M
"""The two strips in the middle load the fuselage directly."""
