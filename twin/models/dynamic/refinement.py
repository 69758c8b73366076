"""Levenberg-Marquardt on a Network's prediction errors.

It maximises the Gaussian likelihood, with the errors' covariance and each segment's starting state
estimated along with the weights.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from twin.mechanics.blocks import pulled_inside
from twin.models.dynamic.initial_state import PRIOR_DEVIATION, settled_state
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Segment
from twin.scientific import linalg, ndimage
from twin.signals import Floats

LARGEST_POLE = 1 - 1e-5
NOISE_FLOOR = 1e-5
"""Of a standardised channel: errors below this are float32 rounding."""
START_SAMPLES = 256
POWER_SAMPLES, LEAST_POWER = 96, 0.01
JACOBIAN_VALUES = 1 << 19
"""How much of the Jacobian is held at a time; it stays in the cache."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_parallel(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterable[_Result]:
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        yield from pool.map(function, items)


class Errors(NamedTuple):
    """Prediction errors, summed over segments."""

    covariance: Floats
    samples: int

    @property
    def nats_per_sample(self) -> float:
        """The negative log likelihood, up to a constant."""
        return (
            float(np.linalg.slogdet(self.covariance)[1] / 2) if np.isfinite(self.covariance).all() else np.inf
        )

    @property
    def whitening(self) -> Floats:
        """The symmetric root, which leaves each whitened channel as close to its sensor as can be."""
        variances, axes = np.linalg.eigh(self.covariance)
        return np.asarray(axes / np.sqrt(variances) @ axes.T)


def errors_of(
    network: Network, segments: Sequence[Segment], starts: Sequence[Floats], skip: int = 0
) -> Errors:
    def scatter(i: int) -> tuple[Floats, int]:
        error = (segments[i].measured - network.run(starts[i], *segments[i]).predicted)[skip:].astype(float)
        error = error[segments[i].seen[skip:]]
        with np.errstate(all="ignore"):
            return error.T @ error, len(error)

    sums, counts = zip(*in_parallel(scatter, range(len(segments))), strict=True)
    with np.errstate(all="ignore"):
        covariance = np.sum(sums, axis=0) / sum(counts)
        floor = NOISE_FLOOR**2 + 1e-12 * np.trace(covariance)
        return Errors(covariance + floor * np.eye(len(covariance)), sum(counts))


def head_of(segment: Segment) -> Segment:
    """The samples that give its starting state."""
    return segment.piece(0, min(START_SAMPLES, len(segment.inputs) // 2))


def starts_of(network: Network, segments: Sequence[Segment]) -> list[Floats]:
    """Each segment's starting state."""
    heads = list(map(head_of, segments))
    whitening: Floats = 10 * np.eye(network.packed.sensors)
    starts: list[Floats] = [settled_state(network, whitening, head) for head in heads[:4]]
    errors = errors_of(network, heads[:4], starts)
    if np.isfinite(errors.nats_per_sample):
        whitening = errors.whitening
    return [settled_state(network, whitening, head) for head in heads]


def held_out_errors(network: Network, segments: Sequence[Segment]) -> Errors:
    """The errors after the samples that gave each starting state."""
    skip = min(START_SAMPLES, min(len(segment.inputs) for segment in segments) // 2)
    try:
        return errors_of(network, segments, starts_of(network, segments), skip)
    except np.linalg.LinAlgError:
        return Errors(np.full((network.packed.sensors,) * 2, np.inf), 0)


class Normal(NamedTuple):
    """One segment's normal equations, with its starting state eliminated."""

    information: Floats
    gradient: Floats
    start_change: Floats
    start_slopes: Floats
    """The best starting state moves by start_change - start_slopes @ step."""


def local_power(residual: Floats) -> Floats:
    """Of a whitened residual, around each sample."""
    with np.errstate(all="ignore"):
        return np.asarray(
            ndimage.uniform_filter1d(np.mean(residual**2, axis=1), POWER_SAMPLES) + np.float32(LEAST_POWER)
        )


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
    trace, seen = network.run(start, *segment, traced=True).trace, segment.seen
    residual = trace[:, network.error_columns] @ whitening.T.astype(np.float32)
    weights = local_power(residual)[:, None] ** np.float32(-0.5) if evened else None
    derivatives = tangent.at_rest(initial_state=True)
    if weights is not None:
        residual *= weights
    size = derivatives.shape[1]
    information, gradient = np.zeros((size, size)), np.zeros(size)
    stride = max(16, JACOBIAN_VALUES // (size * len(whitening)))
    for first in range(0, len(trace), stride):
        piece = slice(first, first + stride)
        derivatives, slopes = tangent.run(derivatives, trace[piece], seen[piece])
        jacobian = (slopes if weights is None else slopes * weights[piece, None]).reshape(-1, size)
        with np.errstate(all="ignore"):  # An overflow here ends the fit at its last good step.
            information += jacobian.T @ jacobian
            gradient += residual[piece].ravel() @ jacobian
    count = size - network.states
    own, shared = information[count:, count:], information[count:, :count]
    own = own + np.diag(PRIOR_DEVIATION**-2 + 1e-5 * np.diag(own))
    solved = np.linalg.solve(own, np.column_stack([gradient[count:] - start / PRIOR_DEVIATION**2, shared]))
    change, slopes = solved[:, 0], solved[:, 1:]
    information, gradient = (
        information[:count, :count] - shared.T @ slopes,
        gradient[:count] - shared.T @ change,
    )
    return Normal(information, gradient, change, slopes)


def _slowest_pole(network: Network) -> float:
    return float(np.abs(np.linalg.eigvals(network.closed_loop)).max())


def refine(
    network: Network,
    changes: Sequence[Floats],
    segments: Sequence[Segment],
    iterations: int,
    *,
    prior: Network | None = None,
    enough_nats: float = 3.0,
) -> Network:
    """Move the weights along `changes` until an iteration gains less than `enough_nats`.

    With a `prior`, each change is one standard deviation of a Gaussian belief centred on that network.
    """
    directions = np.column_stack(changes)
    belief = np.eye(len(changes)) * (1.0 if prior else 1e-6)
    moved = (
        np.linalg.lstsq(directions, network.weights - prior.weights)[0] if prior else np.zeros(len(changes))
    )
    starts = starts_of(network, segments)
    errors = errors_of(network, segments, starts)

    def cost_nats(errors: Errors, moved: Floats, starts: list[Floats]) -> float:
        penalty = moved @ belief @ moved + np.sum(np.square(starts, dtype=float)) / PRIOR_DEVIATION**2
        return float(errors.samples * errors.nats_per_sample + penalty / 2)

    cost, caution, slowest = cost_nats(errors, moved, starts), 1e-6, _slowest_pole(network)
    for _ in range(iterations if np.isfinite(cost) else 0):
        whitening = errors.whitening
        tangent = Tangent(network, directions, whitening)
        information, gradient, responses = belief.copy(), -belief @ moved, []
        for normal in in_parallel(
            lambda i: linearise(network, tangent, whitening, segments[i], starts[i]),  # noqa: B023
            range(len(segments)),
        ):
            information += normal.information
            gradient += normal.gradient
            responses.append((normal.start_change, normal.start_slopes.astype(np.float32)))
        while caution < 1e3:
            try:
                factor = linalg.cho_factor(information + caution * np.diag(np.diag(information)))
            except (np.linalg.LinAlgError, ValueError):
                caution *= 10
                continue
            step = linalg.cho_solve(factor, gradient)
            trial = network.with_weights(network.weights + directions @ step)
            trial = replace(trial, rotation=pulled_inside(trial.rotation, LARGEST_POLE))
            trial_starts = [
                start + change / (1 + caution) - slopes @ step
                for start, (change, slopes) in zip(starts, responses, strict=True)
            ]
            trial_errors = errors_of(trial, segments, trial_starts)
            gained = cost - cost_nats(trial_errors, moved + step, trial_starts)
            # A free starting state could hide an unstable predictor for the length of a segment.
            if gained > 0 and _slowest_pole(trial) <= max(slowest, LARGEST_POLE) + 1e-12:
                network, errors, starts, moved, cost = (
                    trial,
                    trial_errors,
                    trial_starts,
                    moved + step,
                    cost - gained,
                )
                caution = max(caution / 10, 1e-8)
                break
            caution *= 10
        else:
            break
        if gained < enough_nats:
            break
    return network
