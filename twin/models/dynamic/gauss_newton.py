"""The normal equations of a Network's prediction errors, which every fit of its weights steps along."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from twin.compute.scientific import ndimage
from twin.mechanics.blocks import pulled_inside
from twin.models.dynamic.initial_state import PRIOR_DEVIATION
from twin.models.dynamic.misfit import in_parallel
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats, Mask, Singles

LARGEST_POLE = 1 - 1e-5
POWER_SAMPLES, LEAST_POWER = 96, 0.01
JACOBIAN_VALUES = 1 << 19
"""How much of the Jacobian is held at a time; it stays in the cache."""


def steadied(network: Network) -> Network:
    """With every pole inside the unit circle."""
    return replace(network, rotation=pulled_inside(network.rotation, LARGEST_POLE))


class Start(NamedTuple):
    """How a segment's best starting state moves with a step of the weights."""

    change: Floats
    slopes: Floats

    def step(self, step: Floats, caution: float = 0.0) -> Floats:
        return self.change / (1 + caution) - self.slopes @ step


class Normal(NamedTuple):
    """One segment's normal equations, with its starting state eliminated."""

    information: Floats
    gradient: Floats
    start: Start


def local_power(residual: Floats) -> Floats:
    """Of a whitened residual, around each sample."""
    with np.errstate(all="ignore"):
        return np.asarray(
            ndimage.uniform_filter1d(np.mean(residual**2, axis=1), POWER_SAMPLES) + np.float32(LEAST_POWER)
        )


def _sums(
    tangent: Tangent, trace: Singles, seen: Mask, residual: Floats, weights: Floats | None
) -> tuple[Floats, Floats]:
    """J'J and J'r, along the tangent's directions and then the starting state."""
    derivatives = tangent.at_rest(initial_state=True)
    size = derivatives.shape[1]
    information, gradient = np.zeros((size, size)), np.zeros(size)
    stride = max(16, JACOBIAN_VALUES // (size * residual.shape[1]))
    for first in range(0, len(trace), stride):
        piece = slice(first, first + stride)
        derivatives, slopes = tangent.run(derivatives, trace[piece], seen[piece])
        rows = (slopes if weights is None else slopes * weights[piece, None]).reshape(-1, size)
        information += rows.T @ rows
        gradient += residual[piece].ravel() @ rows
    return information, gradient


def linearise(
    network: Network,
    tangent: Tangent,
    whitening: Floats,
    segment: Segment,
    start: Floats,
    *,
    evened: bool = False,
) -> Normal:
    """If `evened`, each sample is weighed by the noise around it, as a load that comes in bursts needs."""
    trace = network.run(start, *segment, traced=True).trace
    residual = trace[:, network.error_columns] @ whitening.T.astype(np.float32)
    weights = local_power(residual)[:, None] ** np.float32(-0.5) if evened else None
    if weights is not None:
        residual *= weights
    with np.errstate(all="ignore"):  # An overflow here ends the fit at its last good step.
        information, gradient = _sums(tangent, trace, segment.seen, residual, weights)
    count = len(gradient) - network.states
    own, shared = information[count:, count:], information[count:, :count]
    own = own + np.diag(PRIOR_DEVIATION**-2 + 1e-5 * np.diag(own))
    solved = np.linalg.solve(own, np.column_stack([gradient[count:] - start / PRIOR_DEVIATION**2, shared]))
    change, slopes = solved[:, 0], solved[:, 1:]
    information, gradient = (
        information[:count, :count] - shared.T @ slopes,
        gradient[:count] - shared.T @ change,
    )
    return Normal(information, gradient, Start(change, slopes))


class Slope:
    """The cost near a network, along the columns of `directions` and over all segments."""

    def __init__(
        self,
        network: Network,
        directions: Floats,
        whitening: Floats,
        segments: Sequence[Segment],
        starts: Floats,
    ) -> None:
        self._network, self._directions, self._starts = network, directions, starts
        self.information, self.gradient = np.zeros((directions.shape[1],) * 2), np.zeros(directions.shape[1])
        self._moves = list[Start]()
        normal_of = partial(linearise, network, Tangent(network, directions, whitening), whitening)
        for normal in in_parallel(lambda i: normal_of(segments[i], starts[i]), range(len(segments))):
            self.information += normal.information
            self.gradient += normal.gradient
            self._moves.append(normal.start)

    def stepped(self, step: Floats, caution: float) -> tuple[Network, Floats]:
        """The network after the step, and the segments' starting states."""
        network = self._network.with_weights(self._network.weights + self._directions @ step)
        return steadied(network), self._starts + [each.step(step, caution) for each in self._moves]
