"""Harwell-Boeing and Rutherford-Boeing files. SciPy's reader takes no symmetric ones."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from twin.errors import InputError
from twin.mechanics.matrices.entries import Entries, mirrored, require_size

_FORMAT = re.compile(r"\((?:(-?\d+)P,?)?(\d*)\(?(?:(-?\d+)P,?)?[IEDFG]S?(\d+)")
_BARE_EXPONENT = re.compile(rb"(?<=[\d.])(?=[-+]\d)")


def _number(field: bytes, scale: int) -> float:
    """Fortran drops the E before an exponent of three digits, and scales only a number without exponent."""
    field = _BARE_EXPONENT.sub(b"E", field.upper())
    return float(field) / (1 if b"E" in field else 10.0**scale)


def _numbers(file: BinaryIO, form: str, count: int, kind: type) -> NDArray[Any]:
    if not (match := _FORMAT.match(form)):
        raise InputError(f"the Fortran format {form} is not understood")
    per_line, width, scale = int(match[2] or 1), int(match[4]), int(match[1] or match[3] or 0)
    text = b"".join(islice(file, -(-count // per_line))).replace(b"D", b"E").replace(b"d", b"E")
    # Spaces between the fields are the rule, and SciPy's own files do not keep to their stated width.
    with suppress(ValueError):
        spaced: NDArray[Any] = np.fromstring(text, kind, sep=" ")
        if len(spaced) == count and (not scale or text.upper().count(b"E") == count):
            return spaced
    fields = np.array(text.splitlines(), f"S{per_line * width}").view(f"S{width}")[:count]
    if len(fields) < count or not fields[-1].strip():
        raise InputError("it ends before its last entry")
    return np.array([_number(field, scale) for field in fields.tolist()], kind)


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
        starts, indices, values = (
            _numbers(file, *each)
            for each in zip(forms, (columns + 1, entries, entries), (int, int, float), strict=True)
        )
    matrix = sparse.csc_array((values, indices - 1, starts - 1), (rows, columns))
    matrix.check_format()
    return Entries(mirrored(matrix.tocoo()) if kind[1] == "S" else matrix.tocoo(copy=False))
