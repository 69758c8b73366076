"""Static aeroelasticity: the loads on the flexible wings of an aircraft that is trimmed and free.

The ailerons hold the roll rate, the tail holds the pitch rate, and thrust cancels drag. What force is left
accelerates the aircraft, and the wings' own mass relieves them of their share of it.
"""

from dataclasses import dataclass

import numpy as np

from simulators.uav import design
from simulators.uav.design import AIR_KG_PER_M3, STRIPS_M
from simulators.uav.lattice import solve_lattice
from simulators.uav.structure import Structure
from twin.signals import Floats

PASSES = 6
"""Of the iteration between air and structure. Each gains about a digit."""

_STRIPS = len(STRIPS_M)
_SPAN_M, _WIDTH_M = STRIPS_M[:, None], np.diff(design.EDGES_M)[:, None]
_CHORD_M = design.chord_m(_SPAN_M)
_LATTICE = solve_lattice(design.EDGES_M, _CHORD_M[:, 0], design.SPAR_CHORDS, design.HINGE_CHORDS)
_SETTING_RAD = design.INCIDENCE_RAD - design.WASHOUT_RAD * np.abs(_SPAN_M) / design.SEMISPAN_M
_MASS_KG = _CHORD_M * _WIDTH_M * design.ON_WING[:, None]
_MASS_KG *= 2 * design.WING_MASS_KG / _MASS_KG.sum()
_MASS_X_M = (design.SPAR_CHORDS - design.WING_MASS_CHORDS) * _CHORD_M


def _between(inner_m: float, outer_m: float) -> Floats:
    return np.where((inner_m < _SPAN_M) & (outer_m > _SPAN_M), 1.0, 0.0)


_FLAPS = np.hstack([_between(*design.FLAP_SPAN_M)[::-1], _between(*design.FLAP_SPAN_M)])
_AILERONS = _between(*design.AILERON_SPAN_M)[::-1] - _between(*design.AILERON_SPAN_M)
_AILERON_POWER_M3 = float(2 * (-_SPAN_M * _WIDTH_M * (_LATTICE.hinge[:_STRIPS] @ _AILERONS)).sum())
LIFT_SLOPE_M2 = float(2 * (_WIDTH_M * _LATTICE.upwash[:_STRIPS]).sum())
"""The rigid wing's lift per unit of dynamic pressure and of alpha."""


@dataclass(frozen=True)
class Balance:
    loads: Floats
    """(airframes, loads, cases), as a Structure takes them."""
    alpha_rad: Floats
    """(airframes, cases)"""
    accel_m_per_s2: Floats
    """(airframes, 3, cases): what an accelerometer at the centre of gravity reads."""


def balance(
    structure: Structure,
    motion: Floats,
    flaps_rad: Floats,
    mass_kg: Floats,
    lift_n: Floats | None = None,
    ground_n: Floats | float = 0.0,
) -> Balance:
    """The loads for `motion` (airframes, 6, cases): airspeed, alpha, beta and the three rates.

    The flaps are (airframes, 2, cases) and the mass is (airframes,). With `lift_n` (cases,), alpha is only a
    first guess, and is trimmed until the air carries that much. `ground_n` is what the ground carries.
    """
    airspeed, alpha, beta, roll, pitch, yaw = np.split(motion, 6, axis=1)
    mass_kg = mass_kg[:, None, None]
    pressure_pa = AIR_KG_PER_M3 / 2 * airspeed**2
    sideways, planar = airspeed * np.sin(beta), airspeed * np.cos(beta)
    flaps_rad, aileron_rad = _FLAPS @ flaps_rad, np.zeros_like(alpha)
    yawing, rolling = -yaw * _SPAN_M, roll * _SPAN_M
    turning = roll * _MASS_X_M + pitch * _SPAN_M
    spin_z_n = -_MASS_KG * yaw * turning
    fixed_wash = rolling + sideways * (design.DIHEDRAL_RAD * np.sign(_SPAN_M))
    fixed_vortices = _LATTICE.pitching.sum(axis=1, keepdims=True) * pitch
    bending = structure.rotations[..., 2 * _STRIPS :]  # loads in the wing's plane do not turn the strips
    slope_rad = twist_rad = np.zeros_like(alpha)

    for remaining in reversed(range(PASSES)):
        forward, downward = planar * np.cos(alpha) + yawing, planar * np.sin(alpha)
        hinges_rad = flaps_rad + _AILERONS * aileron_rad
        wash = fixed_wash + downward + forward * (_SETTING_RAD + twist_rad) - sideways * slope_rad
        vortices = fixed_vortices + _LATTICE.upwash @ wash
        vortices += (design.CAMBER_CHORDS * _LATTICE.camber) @ forward
        vortices += _LATTICE.hinge @ (forward * hinges_rad)
        circulation, flow_kg_per_m_s = vortices[:, :_STRIPS], (AIR_KG_PER_M3 * _WIDTH_M) * forward
        air_z_n, air_y_n_m = -flow_kg_per_m_s * circulation, flow_kg_per_m_s * vortices[:, _STRIPS:]
        carried_n = (air_y_n_m / design.TAIL_ARM_M - air_z_n).sum(axis=1, keepdims=True)
        accel_z = -(carried_n + ground_n) / mass_kg
        inertia_z_n = spin_z_n - _MASS_KG * accel_z
        lifting = np.concatenate([air_z_n + inertia_z_n, air_y_n_m - _MASS_X_M * inertia_z_n], axis=1)
        if remaining:
            slope_rad, twist_rad = np.split(bending @ lifting, 2, axis=1)
            aileron_rad = aileron_rad - _SPAN_M.T @ air_z_n / (pressure_pa * _AILERON_POWER_M3)
            if lift_n is not None:
                alpha = alpha + (lift_n - carried_n) / (pressure_pa * LIFT_SLOPE_M2)

    drag = design.PROFILE_DRAG + design.FLAP_DRAG_PER_RAD2 * hinges_rad**2
    air_x_n = AIR_KG_PER_M3 * _WIDTH_M * circulation * (downward + rolling - _LATTICE.downwash @ circulation)
    air_x_n -= flow_kg_per_m_s * forward * drag * (_CHORD_M / 2)
    accel_x = carried_n * np.tan(alpha) / mass_kg
    accel_y = pressure_pa * design.AREA_M2 * design.SIDE_FORCE_PER_RAD * beta / mass_kg
    spin_per_s2 = roll**2 + pitch**2 + yaw**2
    force_x_n = air_x_n - _MASS_KG * (accel_x + roll * turning - _MASS_X_M * spin_per_s2)
    force_y_n = -_MASS_KG * (accel_y + pitch * turning - _SPAN_M * spin_per_s2)
    return Balance(
        np.concatenate([force_x_n, force_y_n, lifting], axis=1),
        alpha[:, 0],
        np.concatenate([accel_x, accel_y, accel_z], axis=1),
    )
