"""Harwell-Boeing and Rutherford-Boeing files. SciPy's reader takes no symmetric ones."""

import re
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from twin.errors import InputError
from twin.mechanics.matrices.entries import Entries, mirrored, require_size
from twin.signals import Floats

_FORMAT = re.compile(r"\((?:(-?\d+)P,?)?(\d*)\(?(?:(-?\d+)P,?)?[IEDFG]S?(\d+)")


def _fields(file: BinaryIO, form: str, count: int) -> tuple[NDArray[np.bytes_], int]:
    """So many fixed-width fields, which need have no space between them, and the format's scale factor."""
    if not (match := _FORMAT.match(form)):
        raise InputError(f"the Fortran format {form} is not understood")
    per_line, width = int(match[2] or 1), int(match[4])
    lines = np.array(list(islice(file, -(-count // per_line))), f"S{per_line * width}")
    fields = lines.view(f"S{width}")[:count]
    if len(fields) < count or (count and not fields[-1].strip()):
        raise InputError("it ends before its last entry")
    return fields, int(match[1] or match[3] or 0)


def _reals(fields: NDArray[np.bytes_], scale: int) -> Floats:
    marks = fields.view(np.uint8).reshape(len(fields), -1)
    exponent = (marks | 33) == ord("e")  # d, D, e and E
    marks[exponent] = ord("E")
    # Fortran drops the E before an exponent of three digits, and scales only numbers that have no exponent.
    bare = np.flatnonzero(~exponent.any(axis=1))
    spelled = [re.sub(rb"(?<=[\d.])(?=[-+]\d)", b"E", field) for field in fields[bare]]
    fields[bare] = b"0"
    values = fields.astype(float)
    values[bare] = [float(text) / (1 if b"E" in text else 10.0**scale) for text in spelled]
    return values


def read_harwell_boeing(path: Path) -> Entries:
    with path.open("rb") as file:
        _, counts, sizes, formats = (file.readline().decode("latin-1").upper() for _ in range(4))
        kind, (rows, columns, entries) = sizes.split()[0], map(int, sizes.split()[1:4])
        if kind[0] not in "RI" or kind[1] not in "SUR" or kind[2] != "A":
            raise InputError(f"its type is {kind}, but it must be real and assembled, such as RSA or RUA")
        require_size(rows, columns, entries)
        if any(map(int, counts.split()[4:5])):
            file.readline()  # It describes the right-hand sides, which come last.
        forms = re.findall(r"\([^)]*\)+", formats.replace(" ", ""))[:3]
        (starts, _), (indices, _), values = (
            _fields(file, form, count)
            for form, count in zip(forms, (columns + 1, entries, entries), strict=True)
        )
    matrix = sparse.csc_array(
        (_reals(*values), indices.astype(int) - 1, starts.astype(int) - 1), (rows, columns)
    )
    matrix.check_format()
    return Entries(mirrored(matrix.tocoo()) if kind[1] == "S" else matrix.tocoo())
