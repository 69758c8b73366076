"""Matrices with one entry a line: Matrix Market, Abaqus and CalculiX."""

from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from twin.errors import InputError
from twin.mechanics.layout import keys_of, labels_of
from twin.mechanics.matrices.entries import Entries, mirrored, require_size


def read_matrix_market(path: Path) -> Entries:
    require_size(*mminfo(path)[:3])
    return Entries(sparse.coo_array(mmread(path)))


def read_triplets(path: Path, first_line: str) -> Entries:
    """`row column value` counting from 1, or `node, direction, node, direction, value`."""
    indices = len(first_line.replace(",", " ").split()) - 1
    table = np.loadtxt(
        path,
        np.dtype([("place", np.int64, (indices,)), ("value", float)]),
        comments="*",
        delimiter="," if "," in first_line else None,
        encoding="utf-8-sig",
        ndmin=1,
    )
    places, labels = table["place"], None
    if indices == 4:
        keys = keys_of(places.reshape(-1, 2))
        known = np.unique(keys)
        places, labels = np.searchsorted(known, keys).reshape(-1, 2) + 1, labels_of(known)
    if places.min() < 1:
        raise InputError(f"its rows and columns must count from 1, but one is {places.min()}")
    size = int(places.max())
    require_size(size, size)
    matrix = sparse.coo_array((table["value"], tuple((places.T - 1).astype(np.int32))), (size, size))
    return Entries(mirrored(matrix), labels, sized=False)
