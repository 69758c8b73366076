"""The learned force on each link: a polynomial in two features, such as a spring's stretch and its rate.

Link i has features 2i and 2i + 1 and gives force i. Features are scaled to an rms of 1.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from twin.models.dynamic.directions import direction
from twin.models.dynamic.misfit import in_parallel
from twin.models.dynamic.network import SIGN, SIZE, Network
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

Law = tuple[int, int]
"""The exponents of a link's two features in one term."""

STIFFNESS, DAMPING, FRICTION = (1, 0), (0, 1), (0, SIGN)
CUBIC: tuple[Law, ...] = ((2, 0), (3, 0))
QUINTIC: tuple[Law, ...] = ((4, 0), (5, 0))
MIXED: tuple[Law, ...] = ((1, 1), (0, 2), (2, 1), (1, 2), (0, 3))
ROUGH: tuple[Law, ...] = (FRICTION, (SIGN, 0), (1, SIGN))
SLIP: tuple[Law, ...] = (FRICTION, (SIGN, 0), (SIGN, SIGN))
HYSTERESIS: tuple[Law, ...] = ((1, SIZE), (SIZE, 1))
RANGE_FACTORS = (1.6, 1.3, 1.1, 0.95, 0.8, 0.65, 0.5)
"""A polynomial holds up to one of these multiples of the largest feature in the baseline."""
YIELDING_FACTORS = (0.35, 0.25)
"""Hysteresis is linear in each feature, so a lower limit only makes the feature saturate sooner."""
OVERLOAD = 2.0


def with_laws(network: Network, links: Iterable[int], laws: Iterable[Law]) -> Network:
    """The network with a term, of coefficient zero, for each law on each link that lacks it."""
    present = set(map(tuple, network.terms.tolist()))
    wanted = [(link, 2 * link, a, 2 * link + 1, b) for link in links for a, b in laws]
    new = np.array([term for term in wanted if term not in present], np.int64).reshape(-1, 5)
    coefficients = np.concatenate([network.coefficients, np.zeros(len(new))])
    return replace(network, terms=np.vstack([network.terms, new]), coefficients=coefficients)


def law_change(network: Network, links: Sequence[int], law: Law, size: float = 1.0) -> Floats:
    """One law grows on all of `links`, by `size` where the features are at 2."""
    chosen = np.isin(network.terms[:, 0], links) & (network.terms[:, [2, 4]] == law).all(axis=1)
    return direction(network, "coefficients", chosen, size * 2.0 ** (1 - max(law[0], 0) - max(law[1], 0)))


def feature_sizes(network: Network, segments: Sequence[Segment]) -> tuple[Floats, Floats]:
    """The rms and the peak of each feature, as (segments, features), with the nonlinear terms left out."""
    is_linear = (network.terms[:, 2::2] >= 0).all(axis=1) & (network.terms[:, 2::2].sum(axis=1) == 1)
    linear = replace(
        network, coefficients=network.coefficients * is_linear, limits=np.full_like(network.limits, 1e3)
    )

    def sizes(segment: Segment) -> tuple[Floats, Floats]:
        features = linear.run(np.zeros(linear.states), *segment, traced=True).trace[:, linear.feature_columns]
        return features.std(axis=0, dtype=float), np.abs(features).max(axis=0).astype(float)

    spreads, peaks = zip(*in_parallel(sizes, segments), strict=True)
    return np.array(spreads), np.array(peaks)


def is_tame(network: Network, segments: Sequence[Segment]) -> bool:
    """Whether loads beyond the baseline's still give a response in proportion."""
    exponents = network.terms[:, 2::2]
    if np.isin(exponents, (0, SIGN)).all():
        return True
    # What yields or slips gives way far more under a strong load.
    margin = 4 if (exponents == SIZE).any() else 2
    inputs = np.concatenate([segment.inputs for segment in segments])
    unseen = np.full((len(inputs), network.packed.sensors), np.nan)
    usual, overloaded = (
        network.run(np.zeros(network.states), factor * inputs, unseen).predicted for factor in (0.5, OVERLOAD)
    )
    return bool(np.abs(overloaded).max() < margin * OVERLOAD / 0.5 * np.abs(usual).max())


def with_limits(network: Network, segments: Sequence[Segment]) -> Network:
    """The widest range for the polynomials within which they cannot become too stiff for the time step."""
    if not len(network.limits):
        return network
    peaks = feature_sizes(network, segments)[1] + 1e-30
    loudest = [segments[i] for i in np.argsort((peaks / peaks.max(axis=0)).max(axis=1))[-3:]]
    for factor in RANGE_FACTORS + YIELDING_FACTORS * bool((network.terms == SIZE).any()):
        network = replace(network, limits=factor * peaks.max(axis=0))
        if not network.packed.inputs or is_tame(network, loudest):
            break
    return network
