"""The polynomial mean again, by generalised least squares with a learned prior, once the scatter is known.

Physical responses are products of factors, so a term's vector of coefficients tends to be parallel to that of
a term that it grew from. Such a term costs one degree of freedom for all outputs together, which lets in many
that are too weak to be selected. How far each term follows its parents is learned by maximising the evidence.
"""

from collections import defaultdict
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from twin.models.fleet.generator.legendre import Fit, Term, columns_of
from twin.signals import Floats

MAX_UNKNOWNS = 2500
_ROUNDS, _GROWN_TERMS = 8, 200


def _parents(term: Term) -> dict[int, Term]:
    return {variable: term[:place] + term[place + 1 :] for place, variable in enumerate(term)}


def grown(fit: Fit, variables: int, rows: int) -> Fit:
    """`fit` and the children of its terms that should be largest, going by what each variable did so far."""
    sizes = {term: float(np.linalg.norm(weights)) + 1e-12 for term, weights in fit.items() if term}
    children = {(term, added): tuple(sorted((*term, added))) for term in sizes for added in range(variables)}
    sums = defaultdict[tuple[int, int], Floats](lambda: np.zeros(2))
    for (term, added), child in children.items():
        sums[added, term.count(added)] += sizes[term] * np.array([sizes.get(child, 0), sizes[term]])
    guesses = defaultdict[Term, list[Floats]](list)
    for (term, added), child in children.items():
        if child not in fit:
            ratio = np.clip(np.divide(*sums[added, term.count(added)]), 0.02, 1)
            guesses[child].append(ratio * fit[term] / len(set(child)))
    expected = {child: np.sum(parts, axis=0) for child, parts in guesses.items()}
    room = max(min(_GROWN_TERMS, 3 * len(fit), rows // 8) - len(fit), 0)
    largest = sorted(expected, key=lambda child: -np.linalg.norm(expected[child]))[:room]
    return fit | {child: expected[child] for child in largest}


def _normal_equations(columns: Floats, precisions: Floats, targets: Floats) -> tuple[Floats, Floats]:
    terms, size = len(columns), targets.shape[1]
    matrix = np.empty((terms, size, terms, size))
    for i, j in combinations_with_replacement(range(size), 2):
        matrix[:, i, :, j] = matrix[:, j, :, i] = (columns * precisions[:, i, j]) @ columns.T
    return matrix, columns @ (precisions @ targets[..., None])[..., 0]


def _solve(matrix: Floats, pull: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The posterior mean, and the Cholesky factor of its precision."""
    total, terms = matrix.copy(), np.arange(len(pull))
    total[terms, :, terms] += prior
    flat = total.reshape(pull.size, pull.size).T
    factor = cho_factor(flat, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, pull.ravel(), check_finite=False).reshape(pull.shape), factor[0]


def _learn_prior(start: Fit, matrix: Floats, pull: Floats) -> Floats:
    """Each term's prior precision. Its covariance is `own * common` plus its parents' outer products."""
    (count, size), places = pull.shape, {term: place for place, term in enumerate(start)}
    weights, terms = np.array(list(start.values())), np.arange(count)
    lengths, inherited = np.sum(weights**2, axis=1) + 1e-4, np.zeros((count, count))
    for term, place in places.items():
        known = [places[parent] for parent in _parents(term).values() if parent and parent in places]
        inherited[place, known] = lengths[place] / lengths[known] / max(len(known), 1)
    own, common = lengths / size, 0.01 * np.eye(size) + size * (weights.T / lengths) @ weights / count
    own[0] += 1e4
    for remaining in reversed(range(_ROUNDS)):
        outer = weights[:, :, None] * weights[:, None]
        covariance = own[:, None, None] * common + np.tensordot(inherited, outer, 1)
        covariance += 1e-8 * np.trace(covariance, axis1=1, axis2=2)[:, None, None] * np.eye(size)
        prior = np.linalg.inv(covariance)
        prior = (prior + prior.mT) / 2
        if not remaining:
            break
        mean, factor = _solve(matrix, pull, prior)
        blocks = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T.reshape(matrix.shape)[
            terms, :, terms
        ]
        slope = (prior @ mean[..., None])[..., 0]
        curvature = prior - prior @ (np.triu(blocks) + np.triu(blocks, 1).mT) @ prior
        # MacKay's updates: what each part of the prior explains, over what it would by chance.
        chance = np.maximum(np.tensordot(curvature, outer, ((1, 2), (1, 2))), 1e-30)
        inherited *= np.clip((slope @ weights.T) ** 2 / chance, 0.1, 10) ** 0.7
        chance = np.maximum(np.sum(curvature * common, axis=(1, 2)), 1e-30)
        growth = np.clip(np.sum(slope @ common * slope, axis=1) / chance, 0.1, 10)
        excess = (slope[1:].T * own[1:]) @ slope[1:] - np.tensordot(own[1:], curvature[1:], 1)
        common = common + common @ excess @ common / count
        common = (common + common.T) / 2 + 1e-5 * np.eye(size)
        own[1:], weights = np.maximum(own * growth, 1e-9)[1:], mean
    return np.asarray(prior)


def sharpen(x: Floats, targets: Floats, precisions: Floats, start: Fit, folds: int) -> list[Fit]:
    """For each fold, the coefficients of the terms of `start` from the rows of the other folds."""
    columns = columns_of(list(start), x)
    matrix, pull = _normal_equations(columns, precisions, targets)
    prior, fits = _learn_prior(start, matrix, pull), []
    for fold in range(folds):
        own = slice(fold, None, folds)
        own_matrix, own_pull = _normal_equations(columns[:, own].copy(), precisions[own], targets[own])
        fits.append(dict(zip(start, _solve(matrix - own_matrix, pull - own_pull, prior)[0], strict=True)))
    return fits
