"""Sums of products of Legendre polynomials, in conditions scaled to [-1, 1]."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from twin.models.arrays import Array, library
from twin.signals import Floats, Integers

Term: TypeAlias = tuple[int, ...]  # a variable once for each degree that it has, in order
Fit: TypeAlias = dict[Term, Floats]  # the coefficients of each term, for every output


def table(x: Array, degree: int) -> Array:
    """(degrees * variables, rows). Past the envelope, degrees above two go on along their tangents."""
    xp, x = library(x), x.T
    inside = xp.clip(x, -1, 1)
    values = [xp.ones_like(x), inside]
    for order in range(2, degree + 1):
        values.append(((2 * order - 1) * inside * values[-1] - (order - 1) * values[-2]) / order)
    excess = abs(x - inside)
    steep = [
        value * (1 + order * (order + 1) / 2 * excess) for order, value in enumerate(values) if order > 2
    ]
    return xp.concatenate([values[0], x, 1.5 * x * x - 0.5, *steep])


def factors_of(terms: Sequence[Term], variables: int) -> Integers:
    """(factors, terms): the rows of `table` that each term multiplies. Row 0 holds ones."""
    rows = [[term.count(variable) * variables + variable for variable in set(term)] for term in terms]
    width = max(1, *map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows], np.int64).T.copy()


def products(values: Array, factors: Array) -> Array:
    """(terms, rows)."""
    result = values[factors[0]]
    for factor in factors[1:]:
        result *= values[factor]
    return result


def columns_of(terms: Sequence[Term], x: Floats) -> Floats:
    factors = factors_of(terms, x.shape[1])
    return np.asarray(products(table(x, int(factors.max()) // x.shape[1]), factors))


@dataclass(frozen=True)
class Polynomial:
    degree: int  # the highest in any one variable
    factors: Array  # (factors, terms)
    weights: Array  # (terms, outputs)

    @classmethod
    def of(cls, weights: Fit, variables: int) -> "Polynomial":
        factors = factors_of(list(weights), variables)
        return cls(int(factors.max()) // variables, factors, np.array(list(weights.values())))

    def __call__(self, x: Array) -> Array:
        return products(table(x, self.degree), self.factors).T @ self.weights
