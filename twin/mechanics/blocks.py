"""The real block-diagonal form of a transition matrix."""

import numpy as np

from twin.signals import Floats


def block_diagonal(transition: Floats) -> tuple[Floats, Floats]:
    """2 x 2 blocks, as (blocks, 2, 2), and the basis T for which  transition = T diag(blocks) T^-1.

    A complex pair a +- ib gives [[a, -b], [b, a]], slowest first. Real poles follow, two to a diagonal block.
    """
    poles, vectors = np.linalg.eig(transition)
    blocks, columns = [], []
    for i in sorted(np.flatnonzero(poles.imag > 0), key=lambda i: np.angle(poles[i])):
        blocks.append([[poles[i].real, -poles[i].imag], [poles[i].imag, poles[i].real]])
        columns += [vectors[:, i].real, -vectors[:, i].imag]
    for pair in np.flatnonzero(poles.imag == 0).reshape(-1, 2):
        blocks.append(np.diag(poles[pair].real).tolist())
        columns += list(vectors[:, pair].real.T)
    return np.reshape(blocks, (-1, 2, 2)), np.reshape(columns, transition.shape).T


def pulled_inside(blocks: Floats, radius: float) -> Floats:
    """The blocks, each shrunk if a pole of it lies beyond `radius`."""
    largest = np.abs(np.linalg.eigvals(blocks)).max(axis=1)
    return np.asarray(blocks * (radius / np.maximum(largest, radius))[:, None, None])


def ringing_frequency_hz(block: Floats, rate_hz: float) -> float:
    """The damped frequency of a block's slower-decaying pole."""
    return float(abs(np.angle(max(np.linalg.eigvals(block), key=abs))) * rate_hz / (2 * np.pi))
