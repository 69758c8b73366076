"""The natural modes of a network whose learned forces are replaced by the springs and dampers most like them.

A nonlinear joint gives a structure no single frequency. Here it is that of the baseline's own motion: each
term of a force is regressed on its features over the baseline, once, so that no later load moves it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin.compute.scientific import linalg, optimize
from twin.models.dynamic.kernels.pieces import SIGN_SOFTNESS
from twin.models.dynamic.network import SIGN, SIZE, Network
from twin.signals import Floats

NUDGE = 1e-4
MOST_WIDENING = 5.0
"""Of a mode by the gain: the first-order estimate of more than that is not to be trusted."""


def term_slopes(network: Network, features: Floats) -> Floats:
    """(terms, 2): each term's regression on its two features, which are (samples, features)."""

    def factor(feature: int, exponent: int) -> Floats:
        values, limit = features[:, feature].astype(float), network.limits[feature]
        if exponent in (SIGN, SIZE):
            return np.asarray(values ** (1 + (exponent == SIZE)) / (np.abs(values) + SIGN_SOFTNESS))
        return np.asarray(values if exponent == 1 else np.clip(values, -limit, limit) ** exponent)

    slopes = np.zeros((len(network.terms), 2))
    for term, (_, first, a, second, b) in enumerate(network.terms.tolist()):
        # A sampled rate holds a trace of the force itself, which would make a spring look like a damper.
        own = features[:, [first, second]] * np.not_equal([a, b], 0)
        own = own - own.mean(axis=0, dtype=float)
        slopes[term] = np.linalg.lstsq(own.T @ own, own.T @ (factor(first, a) * factor(second, b)))[0]
    return slopes


def _transition(network: Network, slopes: Floats) -> Floats:
    forces = np.zeros((network.force_columns.stop - network.force_columns.start, len(network.feature_map)))
    np.add.at(
        forces, (network.terms[:, :1], network.terms[:, [1, 3]]), network.coefficients[:, None] * slopes
    )
    feedback = network.drive_of(network.force_columns) @ forces @ network.feature_map[:, : network.states]
    return np.asarray(network.transition + feedback)


@dataclass(frozen=True)
class Poles:
    """An entry for each pair of the network's states: the mode that lives most in it, or NaN."""

    network: Network
    slopes: Floats
    exponents: Floats
    """Complex, per sample."""
    left: Floats
    right: Floats
    """(pairs, states), complex. A change D of the transition moves an exponent by left D right."""

    @classmethod
    def of(cls, network: Network, slopes: Floats) -> "Poles":
        poles, left, right = linalg.eig(_transition(network, slopes), left=True)
        rings = (poles.imag > 0) & (np.abs(poles) > 0.1)
        poles, left, right = poles[rings], left[:, rings].conj().T, right[:, rings].T
        left = left / np.sum(left * right, axis=1, keepdims=True)
        shares = np.abs(left * right).reshape(len(poles), network.states // 2, 2).sum(axis=2)
        modes, pairs = optimize.linear_sum_assignment(shares, maximize=True)
        table = np.full((network.states // 2, 1 + 2 * network.states), np.nan + 0j)
        table[pairs] = np.column_stack([np.log(poles), left / poles[:, None], right])[modes]
        return cls(network, slopes, table[:, 0], *np.split(table[:, 1:], 2, axis=1))

    def shapes(self, whitening: Floats) -> Floats:
        """(pairs, sensors), complex and of unit length."""
        shapes = self.right @ (whitening @ self.network.readout[:, : self.network.states]).T
        return np.asarray(shapes * (1 / (np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-30)))

    def _response(self, change: Floats) -> Floats:
        return np.asarray(np.sum(self.left @ change * self.right, axis=1))

    def shifts(self, changes: Sequence[Floats] | Floats) -> Floats:
        """(pairs, changes): how each change of the weights moves the exponents."""
        network, before = self.network, _transition(self.network, self.slopes)
        after = (_transition(network.with_weights(network.weights + NUDGE * c), self.slopes) for c in changes)
        return np.column_stack([self._response((each - before) / NUDGE) for each in after])

    @property
    def widths(self) -> Floats:
        """The rate at which the twin forgets an error in each mode. A shift that is small against it
        changes the residual in proportion."""
        own = np.abs(self.exponents.real)
        correction = self._response(self.network.transition - self.network.closed_loop).real
        return np.asarray(np.clip(correction + own, own / 2, MOST_WIDENING * own))


def in_units(exponents: Floats, rate_hz: float) -> Floats:
    """(..., 2): the undamped natural frequency in Hz, and the damping in per cent of critical."""
    sizes = np.abs(exponents)
    return np.stack([sizes * rate_hz / (2 * np.pi), -100 * exponents.real / sizes], axis=-1)


def unit_slopes(exponents: Floats, shifts: Floats, rate_hz: float) -> Floats:
    """(modes, 2, changes): how `shifts` move what `in_units` gives."""
    step = NUDGE * np.abs(exponents[:, None]) / (np.abs(shifts) + 1e-30)
    change = in_units(exponents[:, None] + step * shifts, rate_hz) - in_units(exponents[:, None], rate_hz)
    return np.asarray((change / step[..., None]).swapaxes(1, 2))
