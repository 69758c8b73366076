"""The state that a structure was in when a stretch of data began."""

from typing import NamedTuple

import numpy as np

from twin.compute.threads import single_threaded
from twin.models.dynamic.kernels.packing import Run
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats, Singles

PRIOR_DEVIATION = 3.0
"""Of each state, which the fit scales to an rms of about 1."""
DEVIATIONS = np.array([PRIOR_DEVIATION, 1.0, 0.3, 0.1, 0.01])
"""The data chooses how far the state is from the expected one: near for a start from rest or a short gap."""
SETTLED = 0.02
"""A transient has settled when its energy per sample is this share of the noise's."""


class Estimate(NamedTuple):
    state: Singles
    covariance: Floats


def start_tangent(network: Network, whitening: Floats) -> Tangent:
    """For changes in the starting state alone."""
    return Tangent(network, np.zeros((0, 0)), whitening)


class Guess:
    """A run through a segment from a guessed state, and how its predictions move with that state."""

    def __init__(
        self, network: Network, tangent: Tangent, whitening: Floats, start: Floats, segment: Segment
    ) -> None:
        self.segment, self.run = segment, network.run(start, *segment, traced=True)
        self._start, self._whitening = start, whitening
        self._errors = self.run.trace[:, network.error_columns]
        slopes = tangent.run(tangent.at_rest(initial_state=True), self.run.trace, segment.seen)[1]
        self._slopes = slopes.astype(float)

    def variances(self, covariance: Floats, first: int) -> Floats:
        """What this doubt about the state adds to the predictions from sample `first` on."""
        with np.errstate(all="ignore"), single_threaded():
            slopes = (np.linalg.inv(self._whitening) @ self._slopes[first:]).reshape(-1, len(covariance))
            return np.reshape(np.einsum("ks,ks->k", slopes @ covariance, slopes), (-1, len(self._whitening)))

    def improved(self, expected: Floats) -> Estimate:
        """One Gauss-Newton step towards the starting state that best explains the segment."""
        states = len(expected)
        jacobian = self._slopes.reshape(-1, states)
        with np.errstate(all="ignore"), single_threaded():
            normal = jacobian.T @ jacobian
            if not (np.isfinite(normal).all() and np.isfinite(self.run.trace).all()):
                return Estimate(np.zeros(states, np.float32), PRIOR_DEVIATION**2 * np.eye(states))
            information, axes = np.linalg.eigh(normal)
            gradient = (self._errors @ self._whitening.T).ravel() @ jacobian
        # The floor keeps float32 rounding from being mistaken for information.
        information = np.maximum(information, 1e-12 * information[-1])
        pull = (gradient + normal @ (self._start - expected)) @ axes
        size = np.sqrt(np.mean(np.fmax(self.segment.measured**2, 0)))
        deviations = DEVIATIONS[:, None] * max(1, size)
        variances = 1 / (information + deviations**-2)
        evidence = np.sum(pull**2 * variances + np.log(variances / deviations**2), axis=1)
        variance = variances[np.argmax(evidence)]
        return Estimate(np.asarray(expected + axes @ (variance * pull), np.float32), axes * variance @ axes.T)


def estimate_state(
    network: Network, whitening: Floats, expected: Floats, guess: Floats, segment: Segment
) -> Estimate:
    return Guess(network, start_tangent(network, whitening), whitening, guess, segment).improved(expected)


def update_counts(last: int) -> list[int]:
    """After how many samples to estimate again: each estimate is the next one's guess, which keeps a
    nonlinear structure's estimate on course."""
    return sorted({max(last >> halvings, min(2, last)) for halvings in range(10)})


def _misfit(run: Run, network: Network, whitening: Floats, start: Floats) -> float:
    errors, prior = run.trace[:, network.error_columns] @ whitening.T, start.astype(float) / PRIOR_DEVIATION
    return float(np.vdot(errors, errors) + prior @ prior) if np.isfinite(run.predicted).all() else np.inf


def settled_state(network: Network, whitening: Floats, segment: Segment) -> Singles:
    """The starting state, from the whole segment."""
    state = rest = np.zeros(network.states, np.float32)
    tangent = start_tangent(network, whitening)
    for count in [*update_counts(len(segment.inputs))[-5:], len(segment.inputs)]:
        before, guess = state, Guess(network, tangent, whitening, state, segment.piece(0, count))
        state = guess.improved(rest).state
        if network.packed.forces:
            # A sharp force, such as friction, can make the step overshoot.
            options = [state, (state + before) / 2, (state + 7 * before) / 8]
            runs = [network.run(each, *guess.segment, traced=True) for each in options]
            tried = zip([*options, before], [*runs, guess.run], strict=True)
            state = min(tried, key=lambda each: _misfit(each[1], network, whitening, each[0]))[0]
    return state


def settling_samples(network: Network, whitening: Floats, disturbance: Floats, longest: int) -> int:
    """How long the predictions remember errors in the state, given as the columns of `disturbance`."""
    closed_loop, seen = network.closed_loop, whitening @ network.readout[:, : network.states]
    last = 0
    for sample in range(longest):
        energy = np.sum((seen @ disturbance) ** 2) / len(seen)
        if energy > SETTLED:
            last = sample + 1
        elif sample > 2 * last + network.states:
            break
        disturbance = closed_loop @ disturbance
    return last
