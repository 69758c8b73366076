"""Score tests: does the residual lean the way that a given change of the structure would push it?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.compute.jit import compiled
from twin.compute.lanes import WIDTH, inlined, lanes_of, load, store
from twin.detect.loops import ANY_ORDER, gram, whole_lanes
from twin.signals import Floats, Integers, Sensitivity, Singles

WEAKEST_DIRECTION = 0.01
"""Combinations of sensitivities that cancel to below this share of their energy are not amplified further."""
FULL_TRUST, GENTLE_TRUST = 0.85, 0.25
"""Factors on the correlations that one block shows."""
_UNGROUPED = np.zeros(0, int)


@compiled(fastmath=ANY_ORDER)
def _decorrelate(features: Floats, scores: Singles, groups: Integers, trust: float) -> None:
    """Takes from each of a block's features, in place, what the earlier ones of its group explain."""
    count = len(groups)
    products = gram(scores, np.ones(len(scores), np.float32), count)
    root, sizes = np.zeros((count, count)), np.empty(count)
    for i in range(count):
        members = 0
        for j in range(count):
            members += groups[j] == groups[i]
        # A block with few samples for its features shows their correlations badly.
        kept = min(max(1 - 2 * members / len(scores), 0.0), trust)
        sizes[i], left = np.sqrt(products[i, i] + 1e-30), 1.0
        # Cholesky's method.
        for j in range(i):
            if groups[j] == groups[i]:
                shared = kept * products[i, j] / (sizes[i] * sizes[j])
                for k in range(j):
                    shared -= root[i, k] * root[j, k]
                root[i, j] = shared / root[j, j]
                left -= root[i, j] ** 2
                features[i] -= root[i, j] * features[j]
        root[i, i] = np.sqrt(max(left, 1 - FULL_TRUST))
        features[i] /= root[i, i]


@inlined
def _mix(scores: Singles, mixing: Singles, mixed: Singles, sums: Singles) -> None:
    """A block's scores times `mixing`, four samples at a time; and the sums of these and of their squares."""
    width = mixing.shape[1]
    for lane in range(0, width, WIDTH):
        total = squares = lanes_of(0)
        for k in range(0, len(scores), 4):
            a = b = c = d = lanes_of(0)
            four = scores[k:]
            for i in range(len(mixing)):
                x = load(mixing, i * width + lane)
                a, b, c, d = a + x * four[0, i], b + x * four[1, i], c + x * four[2, i], d + x * four[3, i]
            total, squares = total + (a + b + c + d), squares + (a * a + b * b + c * c + d * d)
            store(mixed, k * width + lane, a), store(mixed, (k + 1) * width + lane, b)
            store(mixed, (k + 2) * width + lane, c), store(mixed, (k + 3) * width + lane, d)
        store(sums, lane, total), store(sums, width + lane, squares)


@compiled()
def _features(scores: Singles, mixing: Singles, count: int, groups: Integers, trust: float) -> Floats:
    if scores.shape[1] % 4:
        raise ValueError("a block's length must be a multiple of 4")
    features, sums = np.empty((len(scores), count)), np.empty((2, mixing.shape[1]), np.float32)
    mixed = np.empty((scores.shape[1], mixing.shape[1]), np.float32)
    for block in range(len(scores)):
        _mix(scores[block], mixing, mixed, sums)
        for i in range(count):
            features[block, i] = sums[0, i] / np.sqrt(sums[1, i] + 1e-30)
        if trust:
            _decorrelate(features[block], mixed, groups, trust)
    return features


def self_normalised(scores: Floats) -> Floats:
    """Each block's sum over its own root sum of squares: close to standard normal, whatever the noise."""
    return Scores(np.eye(scores.shape[2])).of_blocks(scores)


@dataclass(frozen=True)
class Scores:
    mixing: Floats
    """(sensitivities, features): those tested, made uncorrelated within each group, then each as it is."""
    groups: Integers | None = None
    """If given, each block's features are made uncorrelated anew: how alike they are depends on the load,
    and under a dwell they are nearly all the same."""
    trust: float | None = None

    @classmethod
    def fit(
        cls, information: Floats, sensitivities: tuple[Sensitivity, ...], trust: float | None = None
    ) -> "Scores":
        """`information` is the covariance of the healthy sample scores."""
        groups = np.array([each.group for each in sensitivities if not each.harmless])
        tested, harmless = slice(len(groups)), slice(len(groups), None)
        likeness = np.linalg.pinv(information[harmless, harmless]) @ information[harmless, tested]
        blinding = np.vstack([np.eye(len(groups)), -likeness])
        information = blinding.T @ information @ blinding
        size = np.sqrt(np.abs(np.diag(information))) + 1e-30
        mixing = np.zeros(information.shape)
        for group in set(groups):
            block = np.ix_(groups == group, groups == group)
            variances, axes = np.linalg.eigh((information / np.outer(size, size))[block])
            mixing[block] = axes / np.sqrt(np.maximum(variances, WEAKEST_DIRECTION)) @ axes.T
        mixing = blinding @ (np.hstack([mixing, np.eye(len(size))]) / size[:, None])
        numbers = np.unique(groups, return_inverse=True)[1] if trust else None
        return cls(mixing.astype(np.float32), numbers, trust)

    @cached_property
    def _wide_mixing(self) -> Singles:
        return whole_lanes(self.mixing)

    def of_blocks(self, scores: Floats) -> Floats:
        """From (blocks, samples, sensitivities), the features."""
        groups = _UNGROUPED if self.groups is None else self.groups
        return _features(
            whole_lanes(scores), self._wide_mixing, self.mixing.shape[1], groups, self.trust or 0.0
        )
