"""Lists that say which node and direction each row of a matrix is, such as CalculiX's `.dof`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from twin.errors import InputError
from twin.mechanics.layout import direction_of
from twin.signals import Integers


def numeric_rows(path: Path) -> Iterator[list[str]]:
    """The fields of each line that starts with a whole number, which leaves out titles and comments."""
    for line in path.read_text("utf-8-sig", "replace").splitlines():
        line = line.partition("#")[0].replace('"', "")
        if ";" in line or "\t" in line:
            line = line.replace(",", ".")
        fields = re.findall(r"[^\s,;]+", line)
        if fields and re.fullmatch(r"-?\d+(\.\w+)?", fields[0]):
            yield fields


def labels_for(nodes: Sequence[int], directions: Sequence[int] | None, size: int) -> Integers:
    """Node after node, each with the same directions: by default, as many as the matrices' size tells."""
    if directions is None:
        if size not in (3 * len(nodes), 6 * len(nodes)):
            raise InputError(
                f"the matrices have {size} DOFs, which is not 3 or 6 for each of {len(nodes)} nodes; "
                "give `directions`, or a list with the node and direction of each row"
            )
        directions = range(1, size // len(nodes) + 1)
    return np.column_stack([np.repeat(nodes, len(directions)), np.tile(directions, len(nodes))])


def read_labels(path: Path, directions: Sequence[int] | None, size: int) -> Integers:
    """A line holds a node, or a node and its directions, as in `7.3`, `7, z` or `7 123`."""
    rows = [" ".join(fields).replace(".", " ").split() for fields in numeric_rows(path)]
    if all(len(row) == 1 for row in rows):
        return labels_for([int(row[0]) for row in rows], directions, size)
    if odd := [row for row in rows if len(row) != 2]:
        raise InputError(f"a line must hold a node and a direction, not {' '.join(odd[0])!r}")
    return np.array(
        [
            (int(node), int(each) if each.isdigit() else direction_of(each)[0])
            for node, word in rows
            for each in (word if word.isdigit() else [word])
        ]
    )
