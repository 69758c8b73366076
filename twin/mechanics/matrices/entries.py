"""A matrix as its file gives it, and the limits on its size."""

from typing import NamedTuple

from scipy import sparse

from twin.errors import InputError
from twin.signals import Integers

MOST_DOFS, MOST_ENTRIES, MOST_BYTES = 2_000_000, 70_000_000, 2 << 30


class Entries(NamedTuple):
    matrix: sparse.coo_array
    labels: Integers | None = None
    """(DOFs, 2): each DOF's node and direction, where the file says."""
    sized: bool = True
    """False where the file states no size, so that its last DOFs may be absent for being all zero."""


def require_size(rows: int, columns: int, entries: int = 0) -> None:
    if max(rows, columns) > MOST_DOFS:
        raise InputError(f"it is {rows:,} x {columns:,}, beyond the limit of {MOST_DOFS:,} DOFs")
    if entries > MOST_ENTRIES:
        raise InputError(f"it has {entries:,} entries, beyond the limit of {MOST_ENTRIES:,}")


def mirrored(matrix: sparse.coo_array) -> sparse.coo_array:
    """The whole of a matrix of which one triangle is stored, in any order of the DOFs. Others stay."""
    half = sparse.csr_array(matrix)
    half.eliminate_zeros()
    other = sparse.csr_array(half.T - sparse.diags_array(half.diagonal()))
    return matrix if half.multiply(other).count_nonzero() else sparse.coo_array(half + other)
