"""Monomials of several variables."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from twin.signals import Floats


@cache
def terms(variables: int, degree: int) -> tuple[tuple[int, ...], ...]:
    """Each monomial as the variables that it multiplies, lowest degree first."""
    return tuple(
        term for order in range(degree + 1) for term in combinations_with_replacement(range(variables), order)
    )


def monomials(x: Floats, degree: int) -> Floats:
    """From (rows, variables) to (rows, terms)."""
    places = {term: place for place, term in enumerate(terms(x.shape[1], degree))}
    columns, table = np.ascontiguousarray(x.T), np.ones((len(places), len(x)), x.dtype)
    for term, place in places.items():
        if term:
            np.multiply(table[places[term[:-1]]], columns[term[-1]], out=table[place])
    return table.T
