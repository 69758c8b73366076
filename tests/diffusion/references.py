"""Solutions that share no code with the solvers."""

import numpy as np
import skfem
from skfem.helpers import dot, grad


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def scikit_fem_system(conductivity, length=1.0):
    """The basis and the stiffness matrix, and the node numbers as a grid."""
    spacing = length / max(conductivity.shape)
    mesh = skfem.MeshQuad.init_tensor(*(np.arange(size + 1) * spacing for size in conductivity.shape))
    basis = skfem.Basis(mesh, skfem.ElementQuad1())

    @skfem.BilinearForm
    def stiffness(u, v, w):
        return conductivity[tuple((w.x / spacing).astype(int))] * dot(grad(u), grad(v))

    numbers = np.empty(np.add(conductivity.shape, 1), int)
    numbers[tuple(np.rint(mesh.p / spacing).astype(int))] = np.arange(mesh.nvertices)
    return basis, stiffness.assemble(basis), numbers


def without_subtraction(conductivity):
    """The unit problem by Grassmann, Taksar and Heyman's elimination, which is exact at any contrast."""
    ni, nj = conductivity.shape
    numbers = np.arange((ni + 1) * (nj + 1)).reshape(ni + 1, nj + 1)
    links = np.zeros((numbers.size, numbers.size))
    weights = np.array([[0, 1, 1, 2], [1, 0, 2, 1], [1, 2, 0, 1], [2, 1, 1, 0]]) / 6
    for i, j in np.ndindex(ni, nj):
        corners = numbers[i : i + 2, j : j + 2].ravel()
        links[np.ix_(corners, corners)] += float(conductivity[i, j]) * weights
    free = numbers[1:-1, 1:-1].ravel()
    leak = np.delete(links[free], free, axis=1).sum(1)
    links, load = links[np.ix_(free, free)], np.full(len(free), max(ni, nj) ** -2.0)
    bands, diagonal = [slice(k + 1, k + nj + 1) for k in range(len(free))], np.zeros(len(free))
    for k, later in enumerate(bands):
        diagonal[k] = links[k, later].sum() + leak[k]
        share = links[k, later] / diagonal[k]
        links[later, later] += np.outer(share, links[k, later])
        leak[later] += share * leak[k]
        load[later] += share * load[k]
    for k, later in reversed(list(enumerate(bands))):
        load[k] = (load[k] + links[k, later] @ load[later]) / diagonal[k]
    return np.pad(load.reshape(ni - 1, nj - 1), 1)
