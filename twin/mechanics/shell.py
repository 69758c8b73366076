"""A flat rectangular shell element with six degrees of freedom a node.

The membrane has Wilson's incompatible modes, the plate is Mindlin's with the shear strains of MITC4, and
the rotation about the normal is tied to the membrane's own. So a wall of thickness t and modulus E has

    K = E (t K_sheet + t^3 K_bending).

Nodes are at (-x, -y), (-x, +y), (+x, -y), (+x, +y); each has ux, uy, uz and the rotations about x, y, z.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from twin.signals import Floats

SHEAR_CORRECTION = 5 / 6
NODAL = 24
_X_SIGN, _Y_SIGN = np.array([-1, -1, 1, 1]), np.array([-1, 1, -1, 1])
_GAUSS = (-(3**-0.5), 3**-0.5)
_UX, _UY, _UZ, _RX, _RY, _RZ = range(6)


@dataclass(frozen=True)
class Rectangles:
    """Elements of several lengths. Strains are xx, yy and the engineering xy, at the centre."""

    sheet: Floats
    """(elements, 24, 24)"""
    bending: Floats
    """(elements, 24, 24)"""
    stretch: Floats
    """(elements, 3, 24): the mid-surface's strains."""
    curvature: Floats
    """(elements, 3, 24): their growth along the normal, in 1/m."""


def plane_stress(poisson: float) -> Floats:
    """Stresses from strains, per unit Young's modulus."""
    law = np.array([[1, poisson, 0], [poisson, 1, 0], [0, 0, (1 - poisson) / 2]])
    return np.asarray(law / (1 - poisson**2))


def rectangles(lengths_m: Floats, width_m: float, poisson: float) -> Rectangles:
    """Elements `lengths_m` long in x and `width_m` wide in y."""
    law, shear = plane_stress(poisson), 1 / (2 + 2 * poisson)
    sheet_law = np.diag([0, 0, 0, shear, shear * SHEAR_CORRECTION, shear * SHEAR_CORRECTION])
    sheet_law[:3, :3] = law
    weight_m2 = lengths_m[:, None, None] * width_m / 4
    points = [_strains(lengths_m, width_m, *point) for point in product(_GAUSS, _GAUSS)]
    sheet = weight_m2 * sum(rows.mT @ sheet_law @ rows for rows, _ in points)
    bending = weight_m2 * sum(rows.mT @ law @ rows for _, rows in points) / 12
    inner = sheet[:, NODAL:, :NODAL]
    sheet = sheet[:, :NODAL, :NODAL] - inner.mT @ np.linalg.solve(sheet[:, NODAL:, NODAL:], inner)
    stretch, curvature = _strains(lengths_m, width_m, 0, 0)
    return Rectangles(sheet, bending[:, :NODAL, :NODAL], stretch[:, :3, :NODAL], curvature[..., :NODAL])


def _strains(lengths_m: Floats, width_m: float, xi: float, eta: float) -> tuple[Floats, Floats]:
    """Rows on the nodal values and four incompatible modes, at a point of the unit square.

    First the three membrane strains, the mismatch in rotation and two transverse shears; then the curvatures.
    """

    def row(component: int, nodal: Floats, incompatible: Floats | None = None) -> Floats:
        result = np.zeros((len(lengths_m), NODAL + 4))
        result[:, component:NODAL:6] = nodal
        if incompatible is not None:
            result[:, NODAL + 2 * component : NODAL + 2 * component + 2] = incompatible
        return result

    along_x, along_y = (1 + _X_SIGN * xi) / 2, (1 + _Y_SIGN * eta) / 2
    by_x, by_y = _X_SIGN * along_y / lengths_m[:, None], _Y_SIGN * along_x / width_m
    mode_by_x, mode_by_y = np.array([-4 * xi, 0]) / lengths_m[:, None], np.array([0, -4 * eta]) / width_m
    ux_by_y, uy_by_x = row(_UX, by_y, mode_by_y), row(_UY, by_x, mode_by_x)
    sheet = [
        row(_UX, by_x, mode_by_x),
        row(_UY, by_y, mode_by_y),
        ux_by_y + uy_by_x,
        row(_RZ, along_x * along_y) - (uy_by_x - ux_by_y) / 2,
        row(_UZ, by_x) + row(_RY, along_y / 2),
        row(_UZ, by_y) - row(_RX, along_x / 2),
    ]
    curvature = [row(_RY, by_x), -row(_RX, by_y), row(_RY, by_y) - row(_RX, by_x)]
    return np.stack(sheet, axis=1), np.stack(curvature, axis=1)
