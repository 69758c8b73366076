"""Tells a matrix file's format from its first lines, and reads it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from twin.errors import InputError
from twin.mechanics.matrices.entries import MOST_BYTES, Entries
from twin.mechanics.matrices.harwell_boeing import read_harwell_boeing
from twin.mechanics.matrices.op4 import read_op4
from twin.mechanics.matrices.triplets import read_matrix_market, read_triplets

HEAD_BYTES = 1 << 14
_OP4_HEADER = re.compile(r"(?:[ \d-]{8}){4,6}[A-Za-z][\w ]{0,7}(?:1P,|\d+[ED]\d|\s*$)")
_BOEING_SIZES = re.compile(r"[A-Za-z]{3}(?:\s+\d+){3}")
_TRIPLET = re.compile(r"\s*(?:-?\d+[\s,]+){2}(?:(?:-?\d+[\s,]+){2})?[^\s,]+\s*")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever is wrong with the file is told with its name."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MOST_BYTES >> 30} GB")
    try:
        yield
    except (ValueError, OverflowError, EOFError) as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None


def read_matrix(path: Path, name: str | None = None, initial: str = "") -> Entries:
    """`name` and `initial` choose among the matrices of an OP4 file."""
    with reading(path):
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        lines = [*head.decode("utf-8-sig", "replace").splitlines(), "", "", ""]
        first = next((line for line in lines if line.strip() and not line.startswith("*")), "")
        if (head[:4].strip(b"\0") in (b"\x18", b"0") and b"\0" in head[:4]) or _OP4_HEADER.match(first):
            return read_op4(path, name, initial)
        if name:
            raise InputError("only an OP4 file has matrices with names")
        if first.lower().startswith("%%matrixmarket") or path.suffix in (".gz", ".bz2"):
            return read_matrix_market(path)
        if _BOEING_SIZES.match(lines[2]):
            return read_harwell_boeing(path)
        if _TRIPLET.fullmatch(first):
            return read_triplets(path, first)
        raise InputError(
            "it is not a matrix from Matrix Market, Harwell-Boeing, Abaqus' *MATRIX OUTPUT, CalculiX or OP4"
        )
