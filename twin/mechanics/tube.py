"""The submodel of a thin round tube: a shell mesh, driven by a field of displacements at some rings.

Axes are the body's: x forward, y right, z down. The tube lies along y, so a position is a y. An angle runs
from the top towards the front: 0 is the top, 90 the front, 180 the underside. Node j of a ring is at the
angle 360 j / around. A direction on the surface turns from +y (0) towards growing angles (90).

A field is (rings, around, 6): ux, uy, uz in m, then the rotations about x, y, z in rad.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from twin.errors import InputError
from twin.mechanics.shell import plane_stress
from twin.mechanics.tube_bay import Bay, node_axes, solve_bay
from twin.signals import Floats

AROUND_RANGE = (8, 360)
MOST_ELEMENTS = 200_000
GROWTH = 1.3
"""Each element's length over its neighbour's, going away from a ring."""
LONGEST_RADII = 0.6
CLEARANCE_RADII = 0.25
"""A ring's load acts on a line, where stress depends on the mesh: hot spots keep this far from it."""
HOT_SPOT_STEP_DEG = 10.0


@dataclass(frozen=True)
class Tube:
    radius_m: float
    """To the middle of the wall."""
    rings_m: tuple[float, ...]
    """The positions of the driven rings, in rising order. Nothing loads the tube between them."""
    around: int = 36
    """Nodes in a ring."""
    poisson: float = 0.33
    fineness: float = 1.0
    """At 1, the elements beside a ring are about square; at 2, all are half as long."""

    def __post_init__(self) -> None:
        fewest, most = AROUND_RANGE
        if not 0 < self.radius_m < math.inf:
            raise InputError(f"the tube's radius_m must be above 0, not {self.radius_m}")
        if len(self.rings_m) < 2 or not all(0 < b - a < math.inf for a, b in pairwise(self.rings_m)):
            raise InputError("the tube's rings_m must be two or more positions in rising order")
        if not isinstance(self.around, int) or not fewest <= self.around <= most:
            raise InputError(f"the tube's around must be a whole number from {fewest} to {most}")
        if not 0 <= self.poisson < 0.5:
            raise InputError(f"the tube's poisson must be from 0 to below 0.5, not {self.poisson}")
        if not 0.25 <= self.fineness <= 16:
            raise InputError(f"the tube's fineness must be from 0.25 to 16, not {self.fineness}")
        radii = (self.rings_m[-1] - self.rings_m[0]) / self.radius_m
        if (radii * self.fineness / LONGEST_RADII + 2 * len(self.rings_m)) * self.around > MOST_ELEMENTS:
            raise InputError(
                f"a tube {radii:.0f} radii long would need over {MOST_ELEMENTS:,} elements; "
                "check that radius_m and rings_m are both in m, or lower fineness"
            )

    @property
    def field_shape(self) -> tuple[int, int, int]:
        return len(self.rings_m), self.around, 6

    @property
    def angles_rad(self) -> Floats:
        return np.arange(self.around) * (2 * np.pi / self.around)

    def stations_m(self, bay: int) -> Floats:
        """The positions of the mesh's nodes from ring `bay` to the next, closest at both ends."""
        start_m, end_m = self.rings_m[bay : bay + 2]
        longest_m = LONGEST_RADII * self.radius_m / self.fineness
        length_m = 2 * np.pi * self.radius_m / self.around / self.fineness
        half = [0.0]
        while half[-1] < (end_m - start_m) / 2:
            length_m = min(length_m, longest_m)
            half.append(half[-1] + length_m)
            length_m *= GROWTH ** (1 / self.fineness)
        shares = np.array(half) / (2 * half[-1])
        return np.asarray(start_m + (end_m - start_m) * np.concatenate([shares, 1 - shares[-2::-1]]))

    def bay(self, bay: int, wall_m: float) -> Bay:
        """The solved shell from ring `bay` to the next."""
        if not 0 < wall_m <= self.radius_m / 2:
            raise InputError(
                f"the tube's wall of {wall_m:g} m must be above 0 and at most half its radius "
                f"of {self.radius_m:g} m"
            )
        lengths_m = tuple(np.diff(self.stations_m(bay)).round(12).tolist())
        return solve_bay(lengths_m, self.radius_m, self.around, self.poisson, float(wall_m))

    def strain_rows(self, points: ArrayLike, wall_m: float) -> Floats:
        """(points, field values): outer-surface strain at each (position_m, angle_deg, direction_deg)."""
        table = np.array(points, dtype=float, ndmin=2)
        sine, cosine = np.sin(np.radians(table[:, 2])), np.cos(np.radians(table[:, 2]))
        return self._rows(table, np.stack([cosine**2, sine**2, sine * cosine], axis=1), wall_m)

    def stress_rows(self, points: ArrayLike, wall_m: float) -> Floats:
        """(points, field values): outer axial stress over Young's modulus at each (position_m, angle_deg)."""
        table = np.array(points, dtype=float, ndmin=2)
        return self._rows(table, np.tile(plane_stress(self.poisson)[0], (len(table), 1)), wall_m)

    def surface_points(self) -> Floats:
        """(points, 2): the position_m and angle_deg of every place where the stress may peak.

        The bending moment is linear between rings, so that is near a ring; the middles are for short bays.
        """
        positions_m = []
        for start_m, end_m in pairwise(self.rings_m):
            steps_m = CLEARANCE_RADII * self.radius_m * np.array([1, 2])
            steps_m = steps_m[steps_m < 0.4 * (end_m - start_m)]
            positions_m += [*(start_m + steps_m), (start_m + end_m) / 2, *(end_m - steps_m[::-1])]
        grid = np.meshgrid(positions_m, np.arange(0.0, 360.0, HOT_SPOT_STEP_DEG), indexing="ij")
        return np.stack(grid, axis=-1).reshape(-1, 2)

    def _rows(self, points: Floats, mixes: Floats, wall_m: float) -> Floats:
        """Rows for a mix of the three strains: linear between element centres, harmonic around."""
        positions_m, angles_rad = points[:, 0], np.radians(points[:, 1])
        outside = ~((self.rings_m[0] <= positions_m) & (positions_m <= self.rings_m[-1]))
        if outside.any():
            raise InputError(
                f"position {positions_m[outside][0]:g} m is not on the tube, whose rings run from "
                f"{self.rings_m[0]:g} to {self.rings_m[-1]:g} m"
            )
        if not np.isfinite(points).all():
            raise InputError("an angle or direction on the tube is not a finite number")
        rows = np.zeros((len(points), *self.field_shape))
        bays = np.searchsorted(self.rings_m[1:-1], positions_m)
        for bay in np.unique(bays).tolist():
            chosen, stations_m = bays == bay, self.stations_m(bay)
            strain = self.bay(bay, wall_m).strain
            centres_m = (stations_m[:-1] + stations_m[1:]) / 2
            place = np.interp(positions_m[chosen], centres_m, np.arange(len(centres_m)))
            before = np.minimum(place.astype(int), len(centres_m) - 2)
            share = (place - before)[:, None, None, None]
            local = (1 - share) * strain[before] + share * strain[before + 1]
            phases = np.exp(1j * np.outer(angles_rad[chosen], np.arange(strain.shape[1])))
            amplitudes = np.einsum("ps,pnsd,pn->pnd", mixes[chosen], local, phases)
            nodal = np.fft.irfft(amplitudes.conj(), self.around, axis=1).reshape(-1, self.around, 2, 6)
            rows[chosen, bay : bay + 2] = (nodal @ node_axes(self.angles_rad)).swapaxes(1, 2)
        return rows.reshape(len(points), -1)
