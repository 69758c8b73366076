"""Score tests: does the residual lean the way that a given change of the structure would push it?"""

from dataclasses import dataclass

import numpy as np

from twin.signals import Floats, Sensitivity

WEAKEST_DIRECTION = 0.01
"""Combinations of sensitivities that cancel to below this share of their energy are not amplified further."""


def sample_scores(residual: Floats, sensitivities: Floats) -> Floats:
    """(samples, sensitivities): the slope of each sample's log likelihood."""
    return np.asarray(np.einsum("ko,kod->kd", residual, sensitivities))


@dataclass(frozen=True)
class Scores:
    mixing: Floats
    """(sensitivities, features): those tested, made uncorrelated within each group, then each as it is."""

    @classmethod
    def fit(cls, information: Floats, sensitivities: tuple[Sensitivity, ...]) -> "Scores":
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
        return cls((blinding @ (np.hstack([mixing, np.eye(len(size))]) / size[:, None])).astype(np.float32))

    def of_blocks(self, scores: Floats) -> Floats:
        """From (blocks, samples, sensitivities), each feature's sum over its own root sum of squares.

        That is close to standard normal whatever the noise's size or tails.
        """
        mixed = scores @ self.mixing
        total, squares = np.einsum("bkd->bd", mixed), np.einsum("bkd,bkd->bd", mixed, mixed)
        return np.asarray(total / np.sqrt(squares + 1e-30), float)
