"""A planar vortex lattice: horseshoe vortices on a wing that is cut into strips, and strips into panels."""

from dataclasses import dataclass

import numpy as np

from twin.signals import Floats

CHORD_PANELS = 16


@dataclass(frozen=True)
class Lattice:
    """The solved lattice, as responses of the strips to flow through them.

    Each response is (2 strips, strips): first the strips' circulations in m^2/s, then their first moments
    about x = 0 in m^3/s. A column is for a unit of the named cause at one strip.
    """

    upwash: Floats
    """Air that comes from below, in m/s."""
    camber: Floats
    """Forward speed in m/s, times the height of a parabolic camber line in chords."""
    hinge: Floats
    """Forward speed in m/s, times the angle in rad by which the part behind the hinge is lowered."""
    pitching: Floats
    """Pitch rate about x = 0, in rad/s."""
    downwash: Floats
    """(strips, strips): what the wake induces at the wing in m/s, per unit of circulation."""


def solve_lattice(edges_m: Floats, chords_m: Floats, axis_chords: float, hinge_chords: float) -> Lattice:
    """For a wing whose unswept line x = 0 lies `axis_chords` behind its leading edge."""
    strips = len(chords_m)
    # Control points halfway in the angle of Glauert's substitution need far fewer strips than midpoints.
    angles_rad = np.arcsin(edges_m / edges_m[-1])
    control_y = edges_m[-1] * np.sin((angles_rad[:-1] + angles_rad[1:]) / 2)
    bound, control = ((np.arange(CHORD_PANELS) + share) / CHORD_PANELS for share in (0.25, 0.75))
    bound_x, control_x = (np.outer(chords_m, axis_chords - at).ravel() for at in (bound, control))

    behind_m = bound_x - control_x[:, None]
    beside_m = control_y[:, None] - edges_m
    left_m, right_m = (
        np.kron(side, np.ones((CHORD_PANELS, CHORD_PANELS))) for side in (beside_m[:, :-1], beside_m[:, 1:])
    )
    influence = (_corner(behind_m, left_m) - _corner(behind_m, right_m)) / (4 * np.pi)
    panels = np.kron(np.eye(strips), np.ones(CHORD_PANELS))
    response = np.linalg.solve(influence.T, np.vstack([panels, panels * bound_x]).T).T

    def to(wash: Floats) -> Floats:
        return np.asarray((response * wash).reshape(-1, strips, CHORD_PANELS).sum(axis=-1))

    return Lattice(
        upwash=to(np.ones(1)),
        camber=to(np.tile(8 * control - 4, strips)),
        hinge=to(np.tile(control > hinge_chords, strips).astype(float)),
        pitching=to(-control_x),
        downwash=(1 / beside_m[:, :-1] - 1 / beside_m[:, 1:]) / (4 * np.pi),
    )


def _corner(behind_m: Floats, beside_m: Floats) -> Floats:
    """Biot and Savart's law for a bound vortex that turns downstream, seen from its plane."""
    return (1 + np.hypot(behind_m, beside_m) / behind_m) / beside_m
