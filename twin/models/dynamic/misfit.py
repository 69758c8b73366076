"""How badly a Network predicts healthy segments, each from its own starting state."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from twin.models.dynamic.initial_state import PRIOR_DEVIATION, settled_state
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

NOISE_FLOOR = 1e-5
"""Of a standardised channel: errors below this are float32 rounding."""
START_SAMPLES = 256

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

    def cost_nats(self, starts: Floats) -> float:
        """Of all samples, and of the starting states that they took."""
        penalty = np.sum(np.square(starts, dtype=float)) / PRIOR_DEVIATION**2
        return float(self.samples * self.nats_per_sample + penalty / 2)

    @property
    def whitening(self) -> Floats:
        """The symmetric root, which leaves each whitened channel as close to its sensor as can be."""
        variances, axes = np.linalg.eigh(self.covariance)
        return np.asarray(axes / np.sqrt(variances) @ axes.T)


def errors_of(
    network: Network, segments: Sequence[Segment], starts: Floats | Sequence[Floats], skip: int = 0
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
