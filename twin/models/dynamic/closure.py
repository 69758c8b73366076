"""The learned force on each link: a polynomial in two features, such as a spring's stretch and its rate.

Link i has features 2i and 2i + 1 and gives force i. Features are scaled to an rms of 1.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from twin.models.dynamic.directions import direction
from twin.models.dynamic.network import SIGN, Network
from twin.models.dynamic.refinement import in_parallel, starts_of
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

Law = tuple[int, int]
"""The exponents of a link's two features in one term."""

STIFFNESS, DAMPING, FRICTION = (1, 0), (0, 1), (0, SIGN)
CUBIC: tuple[Law, ...] = ((2, 0), (3, 0))
QUINTIC: tuple[Law, ...] = ((4, 0), (5, 0))
MIXED: tuple[Law, ...] = ((1, 1), (0, 2), (2, 1), (1, 2), (0, 3))
ROUGH: tuple[Law, ...] = (FRICTION, (SIGN, 0), (1, SIGN))
RANGE_FACTOR = 1.6
"""The polynomial holds to this multiple of the largest feature in the baseline."""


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


def trace_sizes(network: Network, segments: Sequence[Segment]) -> tuple[Floats, Floats]:
    """The rms and the peak of each column of the trace."""
    starts = starts_of(network, segments)

    def sizes(i: int) -> tuple[Floats, Floats]:
        trace = network.run(starts[i], *segments[i], traced=True).trace
        trace = trace[len(trace) // 16 :]
        return np.einsum("ki,ki->i", trace, trace) / len(trace), np.abs(trace).max(axis=0)

    squares, peaks = zip(*in_parallel(sizes, range(len(segments))), strict=True)
    return np.sqrt(np.mean(squares, axis=0, dtype=float)), np.max(peaks, axis=0).astype(float)


def with_limits(network: Network, segments: Sequence[Segment]) -> Network:
    if not len(network.limits):
        return network
    peaks = trace_sizes(network, segments)[1][network.feature_columns]
    return replace(network, limits=RANGE_FACTOR * peaks)
