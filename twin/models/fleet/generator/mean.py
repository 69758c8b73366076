"""The conditional mean, fitted fold by fold so that every sample has a residual from a fit without it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from twin.models.fleet.generator.arrays import Array, perceptron
from twin.models.fleet.generator.legendre import Polynomial, Term
from twin.models.fleet.generator.sparse import fit_sparse
from twin.signals import Floats

FOLDS = 6


@dataclass(frozen=True)
class Mean:
    polynomial: Polynomial
    networks: tuple[Array, ...]  # the layers of several networks, whose outputs add up; or none

    def __call__(self, x: Array) -> Array:
        mean = self.polynomial(x)
        return mean + perceptron(self.networks, x).sum(0) if self.networks else mean


def fit_level(x: Floats, residuals: Floats, degree: int) -> Polynomial:
    """A first, rough log standard deviation of the residuals, relative to the usual one."""
    squares = np.sum(residuals**2, axis=1, keepdims=True) + 1e-300
    logs = np.log(squares + 0.1 * np.median(squares)) / 2
    return Polynomial.of(fit_sparse(x, logs - logs.mean(), np.ones(len(x)), degree), x.shape[1])


def _blend(misses: Floats, changes: Floats) -> Floats:
    """How much of `changes` each output should take; none at all unless held-out rows clearly gain."""
    gains = np.sum(misses * changes, axis=1)
    if gains.mean() <= 3 * gains.std() / np.sqrt(len(gains)):
        return np.zeros(misses.shape[1])
    shares = np.clip(np.sum(misses * changes, axis=0) / (np.sum(changes**2, axis=0) + 1e-300), 0, 1)
    return np.asarray(shares if np.sum((shares * changes) ** 2) > 0.005 * np.sum(misses**2) else 0 * shares)


def fit_mean(
    x: Floats, targets: Floats, weights: Floats, degree: int, networks: bool, random: np.random.Generator
) -> tuple[Mean, Floats]:
    """The average of the folds' fits, and each row's residual from the fold that left it out."""
    fold, rows = np.arange(len(x)) % FOLDS, np.arange(len(x))
    fits = [fit_sparse(x[fold != k], targets[fold != k], weights[fold != k], degree) for k in range(FOLDS)]
    predictions = np.stack([Polynomial.of(fit, x.shape[1])(x).astype(np.float32) for fit in fits])
    held_out = np.empty_like(targets)
    for k, fit in enumerate(fits):
        held_out[fold == k] = Polynomial.of(fit, x.shape[1])(x[fold == k])
    kept, layers = np.ones(targets.shape[1]), list[tuple[Floats, ...]]()
    if networks:
        from twin.models.fleet.generator.networks import fit_networks

        # A network either stands in for the polynomial, or corrects what is there by then.
        for stands_in in (True, False):
            wanted = np.broadcast_to(targets, predictions.shape) if stands_in else targets - predictions
            trained, outputs = fit_networks(x, wanted, weights, fold, random)
            changes = outputs[fold, rows] - stands_in * held_out
            shares = _blend((targets - held_out) * weights[:, None], changes * weights[:, None])
            if shares.any():
                held_out += shares * changes
                predictions += shares * (outputs - stands_in * predictions)
                kept -= stands_in * shares
                layers.append((*trained[:-1], trained[-1] * shares / FOLDS))
    average = defaultdict[Term, Floats](lambda: np.zeros(targets.shape[1]))
    for fit in fits:
        for term, coefficients in fit.items():
            average[term] += kept * coefficients / FOLDS
    stacked = tuple(np.concatenate(depth) for depth in zip(*layers, strict=True))
    return Mean(Polynomial.of(average, x.shape[1]), stacked), targets - held_out
