"""Score tests: does the residual lean the way that a given change of the structure would push it?"""

from dataclasses import dataclass

import numpy as np

from twin.jit import compiled
from twin.signals import Floats, Integers, Sensitivity

WEAKEST_DIRECTION = 0.01
"""Combinations of sensitivities that cancel to below this share of their energy are not amplified further."""
FULL_TRUST, GENTLE_TRUST = 0.85, 0.25
"""Factors on the correlations that one block shows."""


def sample_scores(residual: Floats, sensitivities: Floats) -> Floats:
    """(samples, sensitivities): the slope of each sample's log likelihood."""
    return np.asarray(np.einsum("ko,kod->kd", residual, sensitivities))


def self_normalised(scores: Floats) -> Floats:
    """Each block's sum over its own root sum of squares: close to standard normal, whatever the noise."""
    total, squares = np.einsum("bkd->bd", scores), np.einsum("bkd,bkd->bd", scores, scores)
    return np.asarray(total / np.sqrt(squares + 1e-30), float)


@compiled(fastmath=True)
def _decorrelate(features: Floats, grams: Floats, groups: Integers, trust: float, samples: int) -> None:
    """Takes from each feature, in place, what the earlier ones of its group explain: Cholesky's method."""
    count = len(groups)
    root, sizes = np.zeros((count, count)), np.empty(count)
    # A block with few samples for its features shows their correlations badly.
    kept = np.clip(1 - 2 * np.bincount(groups)[groups] / samples, 0, trust)
    for block in range(len(features)):
        for i in range(count):
            sizes[i], left = np.sqrt(grams[block, i, i] + 1e-30), 1.0
            for j in range(i):
                if groups[j] == groups[i]:
                    shared = kept[i] * grams[block, i, j] / (sizes[i] * sizes[j])
                    for k in range(j):
                        shared -= root[i, k] * root[j, k]
                    root[i, j] = shared / root[j, j]
                    left -= root[i, j] ** 2
                    features[block, i] -= root[i, j] * features[block, j]
            root[i, i] = np.sqrt(max(left, 1 - FULL_TRUST))
            features[block, i] /= root[i, i]


def without(residual: Floats, sensitivities: Floats) -> Floats:
    """Each block's residual, (blocks, samples, outputs), less all that these sensitivities could explain.

    How alike two changes look varies from block to block with the load, so a fixed blinding would leak.
    """
    slopes = sensitivities.reshape(len(residual), -1, sensitivities.shape[-1]).astype(float)
    information = slopes.swapaxes(1, 2) @ slopes
    information += np.eye(slopes.shape[-1]) * (1e-4 * information + 1e-30)
    sizes = np.linalg.solve(information, slopes.swapaxes(1, 2) @ residual.reshape(len(residual), -1, 1))
    return np.asarray(residual - (slopes @ sizes).reshape(residual.shape), np.float32)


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

    def of_blocks(self, scores: Floats) -> Floats:
        """From (blocks, samples, sensitivities), the features."""
        mixed = scores @ self.mixing
        features = self_normalised(mixed)
        if self.groups is not None and self.trust:
            grouped = mixed[..., : len(self.groups)]
            _decorrelate(features, grouped.swapaxes(1, 2) @ grouped, self.groups, self.trust, scores.shape[1])
        return features
