"""Normal modes of a structure, with enough of the high ones to get the static response right."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from twin.errors import InputError
from twin.mechanics.structure import Matrices
from twin.signals import Floats

MOST_DENSE_DOFS = 400
SPARSE_MODES = 80
GUESSED_DAMPING_RATIO = 0.01
"""For modes that the damping matrix leaves undamped; the fit corrects it."""


@dataclass(frozen=True)
class Modes:
    """q'' + damping q' + diag(angular_frequencies^2) q = shapes.T F,  with  x = shapes q."""

    angular_frequencies_rad_s: Floats
    shapes: Floats
    """(DOFs, modes), of unit modal mass."""
    damping_per_s: Floats

    def receptance(self, angular_frequency_rad_s: float) -> Floats:
        """Modal displacement per modal force."""
        omega = angular_frequency_rad_s
        dynamic = np.diag(self.angular_frequencies_rad_s**2 - omega**2) + 1j * omega * self.damping_per_s
        return np.linalg.inv(dynamic)


def find_modes(matrices: Matrices, forces: Floats, lowest_rad_s: float) -> Modes:
    """All modes of a small model. Of a large one the lowest, and the static response to `forces` beside them.

    Slower modes than `lowest_rad_s`, such as a rigid body's, are raised to it.
    """
    shift = (10 * lowest_rad_s) ** 2
    shifted = matrices.stiffness + shift * matrices.mass
    try:
        if matrices.size <= MOST_DENSE_DOFS:
            basis = np.eye(matrices.size)
        else:
            solve = splu(shifted).solve
            inverse = LinearOperator(shifted.shape, solve)
            start = np.random.default_rng(0).normal(size=matrices.size)
            lowest = eigsh(matrices.stiffness, SPARSE_MODES, matrices.mass, -shift, v0=start, OPinv=inverse)[
                1
            ]
            vectors = np.hstack([lowest, solve(forces)])
            basis = linalg.orth(vectors / np.linalg.norm(vectors, axis=0), 1e-10)
        # Solved for the flexibility, so that the mass may be singular.
        flexibility, mixing = linalg.eigh(basis.T @ (matrices.mass @ basis), basis.T @ (shifted @ basis))
    except (np.linalg.LinAlgError, RuntimeError):
        raise InputError(
            "the structure has a motion with negative stiffness, or with none and no mass"
        ) from None
    flexibility = np.maximum(flexibility[::-1], 1e-14 * flexibility[-1])
    shapes = basis @ mixing[:, ::-1] / np.sqrt(flexibility)
    omega = np.sqrt(np.maximum(1 / flexibility - shift, lowest_rad_s**2))
    damping = shapes.T @ (matrices.damping @ shapes)
    undamped = np.flatnonzero(np.diag(damping) < 2e-5 * omega)
    damping[undamped, undamped] = 2 * GUESSED_DAMPING_RATIO * omega[undamped]
    return Modes(omega, shapes, damping)
