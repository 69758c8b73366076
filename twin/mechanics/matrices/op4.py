"""Nastran's OUTPUT4 files, which hold several matrices by name."""

import struct
from pathlib import Path
from typing import Any

from scipy import sparse

from twin.errors import InputError
from twin.mechanics.matrices.entries import Entries, require_size

DIAGONAL_FORM = 3


def read_op4(path: Path, name: str | None, initial: str) -> Entries:
    """Without a `name`, the file's only matrix, or the only one that starts with `initial`."""
    from pyyeti.nastran import op4

    try:
        # Listing the file costs a third as much as reading it, so it is kept for when the name is in doubt.
        found: Any = op4.load(str(path), [name.lower()], into="list", sparse=True) if name else ([],)
        if not found[0]:
            names = op4.dir(str(path), verbose=False)[0]
            likely = names if len(names) == 1 else [each for each in names if each.startswith(initial)]
            if name or len(likely) != 1:
                raise InputError(
                    f"it holds {', '.join(names).upper()}; "
                    f'choose one, as in {{ file = "{path.name}", name = "{names[0].upper()}" }}'
                )
            found = op4.load(str(path), likely, into="list", sparse=True)
    except (struct.error, RuntimeError, IndexError, TypeError):
        raise InputError("it is cut short or damaged") from None
    names, (matrix, *others), (form, *_), _ = found
    if others:
        raise InputError(
            f"it holds {len(names)} matrices named {names[0].upper()}; write each to its own file"
        )
    require_size(*matrix.shape)
    if form == DIAGONAL_FORM and min(matrix.shape) == 1:
        matrix = sparse.diags_array(matrix.toarray().ravel())
    return Entries(sparse.coo_array(matrix))
