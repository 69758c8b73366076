"""The state that a structure was in when a stretch of data began."""

from typing import NamedTuple

import numpy as np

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


def state_slopes(network: Network, whitening: Floats, trace: Singles, segment: Segment) -> Floats:
    """(samples, sensors, states): how the whitened predictions move with the starting state."""
    tangent = Tangent(network, np.zeros((0, 0)), whitening)
    return tangent.run(tangent.at_rest(initial_state=True), trace, segment.seen)[1].astype(float)


def estimate_state(
    network: Network, whitening: Floats, expected: Floats, guess: Floats, segment: Segment
) -> Estimate:
    """One Gauss-Newton step from `guess` towards the starting state that best explains the segment."""
    trace = network.run(guess, *segment, traced=True).trace
    jacobian = state_slopes(network, whitening, trace, segment).reshape(-1, network.states)
    if not (np.isfinite(jacobian).all() and np.isfinite(trace).all()):
        return Estimate(np.zeros(network.states, np.float32), PRIOR_DEVIATION**2 * np.eye(network.states))
    information, axes = np.linalg.eigh(jacobian.T @ jacobian)
    # The floor keeps float32 rounding from being mistaken for information.
    information = np.maximum(information, 1e-12 * information[-1])
    residual = (trace[:, network.error_columns] @ whitening.T).ravel() + jacobian @ (guess - expected)
    pull = residual @ jacobian @ axes
    deviations = DEVIATIONS[:, None] * max(1, np.sqrt(np.mean(np.nan_to_num(segment.measured) ** 2)))
    variances = 1 / (information + deviations**-2)
    evidence = np.sum(pull**2 * variances + np.log(variances / deviations**2), axis=1)
    variance = variances[np.argmax(evidence)]
    return Estimate(np.asarray(expected + axes @ (variance * pull), np.float32), axes * variance @ axes.T)


def update_counts(last: int) -> list[int]:
    """After how many samples to estimate again: each estimate is the next one's guess, which keeps a
    nonlinear structure's estimate on course."""
    return sorted({max(last >> halvings, min(2, last)) for halvings in range(10)})


def _misfit(network: Network, whitening: Floats, state: Floats, segment: Segment) -> float:
    errors = (segment.measured - network.run(state, *segment).predicted)[segment.seen].astype(float)
    with np.errstate(all="ignore"):
        total = np.sum((errors @ whitening.T) ** 2) + np.sum((state.astype(float) / PRIOR_DEVIATION) ** 2)
    return float(np.nan_to_num(total, nan=np.inf))


def settled_state(network: Network, whitening: Floats, segment: Segment) -> Singles:
    """The starting state, from the whole segment."""
    state = rest = np.zeros(network.states, np.float32)
    for count in [*update_counts(len(segment.inputs))[-5:], len(segment.inputs)]:
        piece = segment.piece(0, count)
        guess, state = state, estimate_state(network, whitening, rest, state, piece).state
        if network.packed.forces:
            # A sharp force, such as friction, can make the step overshoot.
            options = (state, (state + guess) / 2, (state + 7 * guess) / 8, guess)
            state = options[np.argmin([_misfit(network, whitening, each, piece) for each in options])]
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
