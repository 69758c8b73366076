"""Levenberg-Marquardt for a network without a gain, whose forces may have to move far from where they start.

Unlike `refinement`, it keeps each segment's starting state from one call to the next, keeps the poles off
the edge of stability without stalling there, and solves for the readout exactly at every trial step.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from twin.models.dynamic import directions
from twin.models.dynamic.gauss_newton import LARGEST_POLE, Slope
from twin.models.dynamic.identified import growth
from twin.models.dynamic.misfit import NOISE_FLOOR, Errors
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

READOUT_RIDGE = 1e-7
FIRST_CAUTION, LEAST_CAUTION, MOST_CAUTION, CAUTION_FACTOR = 1e-4, 1e-8, 1e2, 4.0
LARGEST_FALL = 0.7
"""Of a pole's decay, in one iteration."""
KEPT_DAMPING, KEPT_DECAYS = 0.005, 3
"""Learned forces may not take over a mode's own damping below this ratio, unless the mode still dies away so
many times in a segment. Its errors would ring on for ever, and a segment's free starting state hides that."""


class Fit(NamedTuple):
    network: Network
    starts: Floats
    """(segments, states)"""
    errors: Errors

    @property
    def cost_nats(self) -> float:
        return self.errors.cost_nats(self.starts)


def with_best_readout(network: Network, starts: Floats, segments: Sequence[Segment]) -> Fit:
    """Without a gain the states do not depend on the readout, so least squares gives it."""
    width = network.readout.shape[1]

    def moments_of(start: Floats, segment: Segment) -> Floats:
        trace = network.run(start, *segment, traced=True).trace
        values = np.hstack([trace[:, :width], segment.measured], dtype=float)[segment.seen]
        with np.errstate(all="ignore"):
            return np.asarray(values.T @ values)

    moments = np.sum(list(map(moments_of, starts, segments)), axis=0)
    samples = round(moments[network.states, network.states])
    own, shared, rest = moments[:width, :width], moments[:width, width:], moments[width:, width:]
    if not np.isfinite(moments).all():
        return Fit(network, starts, Errors(np.full_like(rest, np.inf), samples))
    readout = np.linalg.solve(own + np.diag(READOUT_RIDGE * np.maximum(np.diag(own), samples)), shared).T
    covariance = (rest - readout @ shared) / samples + NOISE_FLOOR**2 * np.eye(len(rest))
    return Fit(replace(network, readout=readout), starts, Errors(covariance, samples))


def _pole_changes(network: Network, samples: int) -> tuple[list[Floats], list[float]]:
    """Changes of the poles, and how far each may go in the negative direction."""
    changes, lowest = [], []
    for mode, block in enumerate(network.rotation):
        poles, least = np.linalg.eigvals(block), 1 - LARGEST_POLE
        if block[1, 0]:
            changes += directions.poles(network, [mode], 0.1, 1.0)
            if network.packed.forces:
                least = max(least, min(KEPT_DAMPING * abs(np.angle(poles[0])), KEPT_DECAYS / samples))
            lowest.append(-np.inf)
            decays = 1 - np.abs(poles[:1])
        else:
            decays = 1 - np.abs(np.diag(block))
            sizes = -np.copysign(decays, np.diag(block))
            changes += [directions.direction(network, "rotation", (mode, i, i), sizes[i]) for i in (0, 1)]
        lowest += list(np.clip(least / decays - 1, -LARGEST_FALL, 0))
    return changes, lowest


def _bounded_step(information: Floats, gradient: Floats, lowest: Floats) -> Floats:
    step, fixed = np.zeros(len(gradient)), np.zeros(len(gradient), bool)
    while True:
        pull = gradient[~fixed] - information[np.ix_(~fixed, fixed)] @ step[fixed]
        step[~fixed] = linalg.cho_solve(linalg.cho_factor(information[np.ix_(~fixed, ~fixed)]), pull)
        if not (step < lowest).any():
            return step
        fixed |= step < lowest
        step = np.maximum(step, lowest)


def _trials(fit: Fit, segments: Sequence[Segment]) -> Callable[[float], Fit]:
    """For each caution, the fit after a step; the fit itself if the equations have no solution."""
    poles, lowest = _pole_changes(fit.network, max(len(segment.inputs) for segment in segments))
    changes = np.column_stack(poles + growth.entries(fit.network, offset=True))
    bounds = np.pad(lowest, (0, changes.shape[1] - len(poles)), constant_values=-np.inf)
    slope = Slope(fit.network, changes, fit.errors.whitening, segments, fit.starts)

    def stepped(caution: float) -> Fit:
        damped = slope.information + np.diag(1 + caution * np.diag(slope.information))
        try:
            step = _bounded_step(damped, slope.gradient, bounds)
        except (np.linalg.LinAlgError, ValueError):
            return fit
        return with_best_readout(*slope.stepped(step, caution), segments)

    return stepped


def descend(fit: Fit, segments: Sequence[Segment], iterations: int, enough_nats: float) -> tuple[Fit, int]:
    """Until three iterations together gain less than `enough_nats`. Also gives the number made."""
    caution, costs = FIRST_CAUTION, [fit.cost_nats]
    while np.isfinite(costs[-1]) and len(costs) <= iterations:
        stepped, caution = _trials(fit, segments), max(caution / CAUTION_FACTOR, LEAST_CAUTION)
        # A run is far cheaper than a slope, so the caution rises until it stops paying.
        while caution < MOST_CAUTION:
            trial = stepped(caution)
            if trial.cost_nats < fit.cost_nats:
                fit, best_caution = trial, caution
            elif fit.cost_nats < costs[-1]:
                break
            caution *= CAUTION_FACTOR
        costs.append(fit.cost_nats)
        if costs[-1] == costs[-2] or (len(costs) > 3 and costs[-4] - costs[-1] < enough_nats):
            break
        caution = best_caution
    return fit, len(costs) - 1
