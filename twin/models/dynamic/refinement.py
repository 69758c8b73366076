"""Levenberg-Marquardt on a Network's prediction errors.

It maximises the Gaussian likelihood, with the errors' covariance and each segment's starting state
estimated along with the weights.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy import linalg

from twin.models.dynamic.gauss_newton import LARGEST_POLE, Slope
from twin.models.dynamic.misfit import errors_of, starts_of
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

FIRST_CAUTION, LEAST_CAUTION, MOST_CAUTION, CAUTION_FACTOR = 1e-6, 1e-8, 1e3, 10


def _slowest_pole(network: Network) -> float:
    return float(np.abs(np.linalg.eigvals(network.closed_loop)).max())


def refine(
    network: Network,
    changes: Sequence[Floats],
    segments: Sequence[Segment],
    iterations: int,
    *,
    prior: Network,
    enough_nats: float,
) -> Network:
    """Move the weights along `changes` until an iteration gains less than `enough_nats`.

    Each change is one standard deviation of a Gaussian belief centred on the `prior`.
    """
    directions, starts = np.column_stack(changes), np.array(starts_of(network, segments))
    moved = np.linalg.lstsq(directions, network.weights - prior.weights)[0]
    errors = errors_of(network, segments, starts)
    cost, caution = errors.cost_nats(starts) + moved @ moved / 2, FIRST_CAUTION
    # A free starting state could hide an unstable predictor for the length of a segment.
    slowest = max(_slowest_pole(network), LARGEST_POLE) + 1e-12
    for _ in range(iterations if np.isfinite(cost) else 0):
        slope = Slope(network, directions, errors.whitening, segments, starts)
        information = slope.information + np.eye(len(changes))
        while caution < MOST_CAUTION:
            with suppress(np.linalg.LinAlgError, ValueError):
                factor = linalg.cho_factor(information + caution * np.diag(np.diag(information)))
                step = linalg.cho_solve(factor, slope.gradient - moved)
                trial, trial_starts = slope.stepped(step, caution)
                errors = errors_of(trial, segments, trial_starts)
                gained = cost - errors.cost_nats(trial_starts) - np.sum((moved + step) ** 2) / 2
                if gained > 0 and _slowest_pole(trial) <= slowest:
                    break
            caution *= CAUTION_FACTOR
        else:
            break
        network, starts, moved, cost = trial, trial_starts, moved + step, cost - gained
        caution = max(caution / CAUTION_FACTOR, LEAST_CAUTION)
        if gained < enough_nats:
            break
    return network
