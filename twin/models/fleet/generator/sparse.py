"""Sparse polynomial regression of many outputs: grow the terms that the data supports, then shrink them."""

import numpy as np
from scipy.linalg import solve_triangular

from twin.models.fleet.generator.arrays import spans
from twin.models.fleet.generator.legendre import Fit, Term, columns_of, factors_of, products, table
from twin.models.polynomial import terms as all_terms
from twin.signals import Floats

MAX_TERMS = 400
_ROUNDS, _SHORTLIST, _WATCHED_OUTPUTS, _SEARCH_ROWS, _MAX_CANDIDATES = 12, 120, 24, 12_000, 4000
_CHANCE_TERMS = 0.1  # how many terms a round may admit by luck alone


def _candidates(chosen: list[Term], variables: int, degree: int) -> list[Term]:
    """All low terms, each variable alone, and the chosen terms times one more variable."""
    low = all_terms(variables, min(degree, 3 if variables <= 12 else 2))
    alone = [(variable,) * order for variable in range(variables) for order in range(1, degree + 1)]
    grown = [tuple(sorted((*term, variable))) for term in chosen for variable in range(variables)]
    allowed = [term for term in grown if len(term) <= degree and len(set(term)) <= 5]
    taken = set(chosen)
    fresh = [term for term in dict.fromkeys([*low, *alone, *allowed]) if term not in taken]
    return fresh[: len(low) + _MAX_CANDIDATES]


def _evidence(scores: Floats) -> Floats:
    """About -log p of squared z-scores (terms, outputs): of one output, or of the first few together."""
    counts = np.arange(1, scores.shape[1] + 1)
    ratio = np.maximum(np.cumsum(scores, axis=1) / counts, 1)
    together = np.max(counts * (ratio - 1 - np.log(ratio)), axis=1) / 2 + 1
    alone = scores.max(axis=1) / 2 + 1 - np.log(len(counts))
    return np.asarray(np.maximum(together, alone))


def _admit(columns: Floats, residual: Floats, needed: float, room: int, freedom: int) -> list[int]:
    """Forward selection among `columns`, which were of unit length before the chosen terms were taken out."""
    gram, reach = columns @ columns.T, columns @ residual
    energy, admitted = np.sum(residual**2, axis=0), list[int]()
    # Where a term is large just where the scatter is, its z-score is less than it seems.
    squares = columns**2
    caution = np.maximum(
        (squares @ residual**2) / (squares.sum(axis=1)[:, None] + 1e-30), energy / len(residual)
    )
    caution *= len(residual) / energy
    while len(admitted) < room:
        length = np.diag(gram)
        gain = np.where(length > 1e-5, 1 / np.maximum(length, 1e-5), 0)[:, None] * reach**2
        share = np.minimum(gain / energy / caution, 1 - 1e-12)
        evidence = _evidence(-(freedom - len(admitted)) * np.log1p(-share))
        best = int(evidence.argmax())
        if evidence[best] < needed:
            break
        admitted.append(best)
        energy = np.maximum(energy - gain[best], 1e-12 * energy)
        along = gram[best] / length[best]
        reach, gram = reach - np.outer(along, reach[best]), gram - np.outer(along, gram[best])
    return admitted


def _select(values: Floats, targets: Floats, weights: Floats, variables: int, degree: int) -> list[Term]:
    chosen: list[Term] = [()]
    span = weights[None] / np.linalg.norm(weights)
    residual, rough = targets * weights[:, None], values.astype(np.float32)
    floor, most = 1e-14 * np.vdot(residual, residual), min(MAX_TERMS, len(weights) // 2)
    for _ in range(_ROUNDS):
        residual = residual - span.T @ (span @ residual)
        energies, axes = np.linalg.eigh(residual.T @ residual)
        watched = np.flatnonzero(energies > max(floor, 1e-6 * energies[-1]))[::-1]
        watched = watched[: min(_WATCHED_OUTPUTS, (len(weights) - len(chosen)) // 8)]
        candidates = _candidates(chosen, variables, degree)
        if not len(watched) or not candidates or len(chosen) >= most:
            break
        white = residual @ (axes[:, watched] / np.sqrt(energies[watched]))
        factors, weighted = factors_of(candidates, variables), (white * weights[:, None]).astype(np.float32)
        promise = np.empty(len(candidates))
        for block in spans(len(candidates), 128):
            columns = products(rough, factors[:, block])
            promise[block] = _evidence((columns @ weighted) ** 2 / (columns**2 @ weighted**2 + 1e-30))
        # The lowest terms always get a hearing: the chosen ones may hide them from so rough a test.
        lowest = np.argsort([len(term) for term in candidates], kind="stable")[: _SHORTLIST // 3]
        shortlist = np.union1d(np.argsort(-promise)[:_SHORTLIST], lowest)
        columns = products(values, factors[:, shortlist]) * weights
        columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300
        columns -= columns @ span.T @ span
        needed = np.log(len(candidates) / _CHANCE_TERMS)
        admitted = _admit(columns, white, needed, most - len(chosen), len(weights) - len(chosen))
        if not admitted:
            break
        chosen += [candidates[place] for place in shortlist[admitted]]
        span = np.vstack([span, np.linalg.qr(columns[admitted].T)[0].T])
    return chosen


def _shrinkage(scores: Floats) -> Floats:
    """Empirical Bayes: each output's squared z-scores (terms, outputs) come from a mixture of normals."""
    variances = 1 + np.append(0, 4.0 ** np.arange(8))[:, None, None]
    scores = np.minimum(scores, 1e4)
    likelihood = np.exp(-scores / (2 * variances)) / np.sqrt(variances)
    prior = np.ones((len(variances), 1, scores.shape[1]))
    for _ in range(25):
        posterior = prior * likelihood
        posterior /= posterior.sum(axis=0)
        prior = posterior.mean(axis=1, keepdims=True) + 1e-3
    return np.where(scores < 100, np.sum(posterior * (1 - 1 / variances), axis=0), 1)


def fit_sparse(x: Floats, targets: Floats, weights: Floats, degree: int) -> Fit:
    """The coefficients of each term, for rows in random order whose errors are as 1 / `weights`."""
    search = slice(_SEARCH_ROWS)
    chosen = _select(table(x[search], degree), targets[search], weights[search], x.shape[1], degree)
    columns = columns_of(chosen, x) * weights
    lower = np.linalg.cholesky(columns @ columns.T)
    span, weighted = (
        solve_triangular(lower, columns, lower=True, check_finite=False),
        targets * weights[:, None],
    )
    along = span @ weighted
    squares = (weighted - span.T @ along) ** 2 * (len(x) / (len(x) - len(chosen)))
    along[1:] *= _shrinkage(along**2 / (span**2 @ squares + 1e-60))[1:]
    return dict(zip(chosen, solve_triangular(lower.T, along), strict=True))
