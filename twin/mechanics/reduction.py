"""Normal modes of a structure, with enough of the high ones to get the static response right."""

from dataclasses import dataclass

import numpy as np

from twin.compute.scientific import linalg, sparse
from twin.errors import InputError
from twin.mechanics.factor import factorised
from twin.mechanics.structure import Matrices
from twin.signals import Floats, Integers

MOST_DENSE_DOFS = 400
SPARSE_MODES = 48
GUESSED_DAMPING_RATIO = 0.01
"""For modes that the model leaves undamped; the fit corrects it."""
ROUNDING = 1e-8
"""Of a motion's stiffness were its DOFs not coupled: what a file's few digits can leave of none."""
RIGID_GAP = 0.02
_UNSOUND = "the structure has a motion with negative stiffness; are these its mass and stiffness, whole?"


@dataclass(frozen=True)
class Modes:
    """q'' + damping q' + diag(angular_frequencies^2) q = shapes.T F,  with  x = shapes q."""

    angular_frequencies_rad_s: Floats
    shapes: Floats
    """(DOFs, modes), of unit modal mass."""
    damping_per_s: Floats
    rigid: int = 0
    """So many of them, the first, are a rigid body's."""

    def receptance(self, angular_frequency_rad_s: float) -> Floats:
        """Modal displacement per modal force."""
        omega = angular_frequency_rad_s
        dynamic = np.diag(self.angular_frequencies_rad_s**2 - omega**2) + 1j * omega * self.damping_per_s
        return np.linalg.inv(dynamic)

    def only(self, chosen: Integers) -> "Modes":
        damping = self.damping_per_s[np.ix_(chosen, chosen)]
        omega, rigid = self.angular_frequencies_rad_s[chosen], int(np.sum(chosen < self.rigid))
        return Modes(omega, self.shapes[:, chosen], damping, rigid)


class Reduction:
    """Slower modes than `lowest_rad_s`, such as a rigid body's, are raised to it."""

    def __init__(self, matrices: Matrices, lowest_rad_s: float) -> None:
        self._matrices, self._lowest_rad_s, self._shift = matrices, lowest_rad_s, (300 * lowest_rad_s) ** 2
        self._diagonal = matrices.stiffness.diagonal() + self._shift * matrices.mass.diagonal()
        if matrices.size <= MOST_DENSE_DOFS:
            return
        # The last term holds a motion that has neither mass nor stiffness, such as a bar's spin.
        held = self._shift * matrices.mass + sparse.diags_array(1e-15 * self._diagonal)
        try:
            self._solve = factorised(sparse.csc_array(matrices.stiffness + held))
            self._lowest = self._solve(self._inertia_forces())
        except RuntimeError:
            raise InputError(_UNSOUND) from None

    def _inertia_forces(self) -> Floats:
        from scipy.sparse.linalg import LinearOperator, eigsh

        mass, stiffness = self._matrices.mass, self._matrices.stiffness
        if len(massive := np.flatnonzero(mass.diagonal())) <= 3 * SPARSE_MODES:
            return self._matrices.unit_vectors(massive)
        inverse = LinearOperator(mass.shape, self._solve, dtype=float)
        start = np.random.default_rng(0).normal(size=mass.shape[0])
        return np.asarray(
            mass @ eigsh(stiffness, SPARSE_MODES, mass, -self._shift, v0=start, OPinv=inverse)[1]
        )

    def _basis(self, forces: Floats) -> Floats:
        """Orthonormal in the shifted stiffness."""
        matrices, scale = self._matrices, np.sqrt(self._diagonal)[:, None]
        if matrices.size <= MOST_DENSE_DOFS:
            basis = np.eye(matrices.size) / scale
        else:
            vectors = scale * np.hstack([self._lowest, self._solve(forces)])
            basis = linalg.orth(vectors / (np.linalg.norm(vectors, axis=0) + 1e-300), 1e-10) / scale
        energies, axes = np.linalg.eigh(
            basis.T @ (matrices.stiffness @ basis + self._shift * (matrices.mass @ basis))
        )
        if energies[0] < -ROUNDING:
            raise InputError(_UNSOUND)
        real = energies > 1e-14 * energies[-1]
        return np.asarray(basis @ (axes[:, real] / np.sqrt(energies[real])))

    def modes(self, forces: Floats) -> Modes:
        """All modes of a small model. Of a large one the lowest, and the static response to `forces`."""
        matrices, basis = self._matrices, self._basis(forces)
        # Solved for the flexibility, so that the mass may be singular.
        flexibility, mixing = np.linalg.eigh(basis.T @ (matrices.mass @ basis))
        flexibility = np.maximum(flexibility[::-1], 1e-14 * flexibility[-1])
        shapes = basis @ (mixing[:, ::-1] / np.sqrt(flexibility))
        squares, floor = 1 / flexibility - self._shift, self._lowest_rad_s**2
        rounding = ROUNDING * np.einsum("d,dm,dm->m", self._diagonal, shapes, shapes) + floor
        if (squares < -rounding).any():
            raise InputError(_UNSOUND)
        apart = np.maximum(np.abs(squares[:-1]), floor) < RIGID_GAP**2 * squares[1:]
        rigid = int(np.max(1 + np.flatnonzero((apart & (squares < rounding)[:-1])[:6]), initial=0))
        squares[:rigid] = 0
        omega = np.sqrt(np.maximum(squares, floor))
        damping = shapes.T @ (matrices.damping @ shapes)
        ratios = matrices.damping_ratios or (0.0,)
        damping += np.diag(2 * omega * np.take(ratios, np.arange(len(omega)) - rigid, mode="clip"))
        undamped = np.flatnonzero(np.diag(damping) < 2e-5 * omega)
        damping[undamped, undamped] = 2 * GUESSED_DAMPING_RATIO * omega[undamped]
        return Modes(omega, shapes, damping, rigid)
