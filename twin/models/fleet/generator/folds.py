"""The mean, fitted fold by fold: every sample has a residual from a fit that left it out.

Those residuals decide how much of each refinement is kept, and they are what the scatter is learned from.
"""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from twin.models.arrays import Array
from twin.models.fleet.generator.arrays import perceptron
from twin.models.fleet.generator.legendre import Fit, Polynomial
from twin.models.fleet.generator.mean import Mean
from twin.models.fleet.generator.networks import fit_networks
from twin.models.fleet.generator.sharpening import MAX_UNKNOWNS, grown, sharpen
from twin.models.fleet.generator.sparse import fit_sparse
from twin.signals import Floats

FOLDS = 6


def _sum(parts: Iterable[tuple[Array, Fit]]) -> Fit:
    total: Fit = {}
    for share, fit in parts:
        for term, coefficients in fit.items():
            total[term] = total.get(term, 0) + share * coefficients
    return total


class FoldedMean:
    def __init__(self, x: Floats, targets: Floats, weights: Floats, degree: int) -> None:
        self._x, self._targets, self._weights, self._fold = x, targets, weights, np.arange(len(x)) % FOLDS
        others = [self._fold != k for k in range(FOLDS)]
        self._fits = [fit_sparse(x[rows], targets[rows], weights[rows], degree) for rows in others]
        self._networks: list[tuple[Floats, ...]] = []
        self._pool = self._average_fit()
        self.residuals = targets - self._held_out(self._fits)

    def average(self) -> Mean:
        layers = [np.concatenate(depth) for depth in zip(*self._networks, strict=True)]
        networks = (*layers[:-1], layers[-1] / FOLDS) if layers else ()
        return Mean(Polynomial.of(self._average_fit(), self._x.shape[1]), networks)

    def can_sharpen(self) -> bool:
        """There are samples enough to learn a prior, and not so many that it could not matter."""
        return len(self._pool) > 2 and 100 + 4 * len(self._pool) < len(self._x) < 200 * len(self._pool)

    def sharpen(self, usual: Floats, given: Floats, covariances: Floats) -> None:
        """Of each row's leading residuals, in units of `usual`: what to take off, and what varies then."""
        pool = grown(self._pool, self._x.shape[1], len(self._x))
        size, outputs = min(covariances.shape[1], MAX_UNKNOWNS // len(pool)), len(usual)
        start: Fit = {term: weights[:size] / usual[:size] for term, weights in pool.items()}
        precisions = np.linalg.inv(covariances[:, :size, :size])
        with suppress(
            np.linalg.LinAlgError
        ):  # terms that the samples cannot tell apart, and next to no scatter
            fits = sharpen(
                self._x, self._targets[:, :size] / usual[:size] - given[:, :size], precisions, start, FOLDS
            )
            back = usual * np.eye(size, outputs)
            fits = [{term: weights @ back for term, weights in fit.items()} for fit in fits]
            sharpened, average = np.arange(outputs) < size, _sum((1 / FOLDS, fit) for fit in fits)
            self._pool = _sum([(~sharpened, pool), (1, average)])
            changes = self._held_out(fits) - self._targets + self.residuals
            self._take(changes * sharpened, fits, (), replaces=True)

    def add_networks(self, random: np.random.Generator) -> None:
        """First networks that stand in for the polynomial, then ones that correct what is there by then."""
        for stands_in in (True, False):
            if np.linalg.norm(self.residuals) < 1e-5 * np.linalg.norm(self._targets):
                return
            wanted = (
                self._targets if stands_in else self._targets - self._without(k)(self._x)
                for k in range(FOLDS)
            )
            layers = fit_networks(self._x, wanted, self._weights, self._fold, random)
            changes = np.empty_like(self.residuals)
            for k in range(FOLDS):
                changes[k::FOLDS] = perceptron(tuple(layer[k] for layer in layers), self._x[k::FOLDS])
            changes -= stands_in * (self._targets - self.residuals)
            self._take(changes, [{}] * FOLDS, layers, replaces=stands_in)

    def _take(self, changes: Floats, fits: list[Fit], layers: tuple[Floats, ...], replaces: bool) -> None:
        """Take of `changes` what the held-out rows ask for, and nothing unless they clearly gain."""
        misses, moves = self.residuals * self._weights[:, None], changes * self._weights[:, None]
        gains, lengths = misses * moves, np.sum(moves**2, axis=0)
        if gains.sum() <= 3 * gains.sum(axis=1).std() * np.sqrt(len(gains)):
            return
        # Each output's share is drawn towards the one that suits them all.
        doubt = 25 * np.mean(misses**2, axis=0) + 1e-300
        shares = np.clip((gains.sum(axis=0) + doubt * gains.sum() / lengths.sum()) / (lengths + doubt), 0, 1)
        shares *= lengths > 0
        if np.sum(shares**2 * lengths) < 0.004 * np.sum(misses**2):
            return
        self.residuals = self.residuals - shares * changes
        pairs = zip(self._fits, fits, strict=True)
        self._fits = [_sum([(1 - replaces * shares, old), (shares, new)]) for old, new in pairs]
        self._networks = [(*old[:-1], old[-1] * (1 - replaces * shares)) for old in self._networks]
        if layers:
            self._networks.append((*layers[:-1], layers[-1] * shares))

    def _average_fit(self) -> Fit:
        return _sum((1 / FOLDS, fit) for fit in self._fits)

    def _without(self, fold: int) -> Mean:
        layers = tuple(np.stack(depth)[:, fold] for depth in zip(*self._networks, strict=True))
        return Mean(Polynomial.of(self._fits[fold], self._x.shape[1]), layers)

    def _held_out(self, fits: list[Fit]) -> Floats:
        values = np.empty_like(self._targets)
        for k, fit in enumerate(fits):
            values[k::FOLDS] = Polynomial.of(fit, self._x.shape[1])(self._x[k::FOLDS])
        return values
