"""Where the nodes are, from an Abaqus or CalculiX deck, Nastran bulk data, a Universal File or a table."""

import re
from collections.abc import Iterator
from pathlib import Path

from twin.errors import InputError
from twin.mechanics.layout import Mesh
from twin.mechanics.matrices.files import reading
from twin.mechanics.matrices.node_lists import numeric_rows
from twin.mechanics.matrices.universal import read_universal_mesh

MOST_NESTING, MOST_IN_SET = 8, 2_000_000
_INCLUDE = re.compile(r"\*?include\W+(?:input\s*=\s*)?['\"]?([^'\"]+?)['\"]?\s*$", re.IGNORECASE)


def _lines(path: Path, depth: int = 0) -> Iterator[str]:
    if depth > MOST_NESTING:
        raise InputError(f"its includes nest more than {MOST_NESTING} deep")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if included := _INCLUDE.match(line):
                yield from _lines(path.parent / included[1].replace("\\", "/"), depth + 1)
            elif line.strip() and not line.startswith(("**", "$")):
                yield line.rstrip().lower()


def _place(mesh: Mesh, node: int, coordinates: list[float]) -> None:
    x, y, z, *_ = *coordinates, 0.0, 0.0, 0.0
    if mesh.points.setdefault(node, (x, y, z)) != (x, y, z):
        raise InputError(f"node {node} is in two places; write the deck without parts and assemblies")


def _read_deck(path: Path) -> Mesh:
    mesh, keyword, options = Mesh({}, {}), "", dict[str, str]()
    members: list[int] = []
    for line in _lines(path):
        if line.startswith("*"):
            keyword, *words = line.replace(" ", "").replace('"', "").split(",")
            options = dict(word.partition("=")[::2] for word in words)
            members = mesh.sets.setdefault(options["nset"], []) if "nset" in options else []
        elif keyword == "*node":
            node, *numbers = line.replace("d", "e").split(",")
            _place(mesh, int(node), [float(number.strip() or 0) for number in numbers])
            members.append(int(node))
        elif keyword == "*nset":
            words = line.replace(",", " ").split()
            if "generate" in options:
                first, last, step, *_ = *map(int, words), 1
                members += range(first, last + 1, step)[:MOST_IN_SET]
            else:
                members += [
                    node
                    for word in words
                    for node in ([int(word)] if word.isdigit() else mesh.sets.get(word, []))
                ]
                del members[MOST_IN_SET:]
    return mesh


def _nastran_real(text: str) -> float:
    """Such as 1.5-3, for 1.5e-3."""
    return float(re.sub(r"(?<=[\d.])d?(?=[-+])|d", "e", text.strip()) or 0)


def _bulk_fields(line: str, *, large: bool) -> list[str]:
    count, width = (4, 16) if large else (8, 8)
    if "," in line:
        return [*line.split(",")[1:], *[""] * count][:count]
    return [line.expandtabs(8)[8 + width * i :][:width] for i in range(count)]


def _read_bulk(path: Path) -> Mesh:
    mesh, lines = Mesh({}, {}), (line.partition("$")[0] for line in _lines(path))
    for line in lines:
        if card := re.match(r"grid(\*?)[ ,\t]", line):
            fields = _bulk_fields(line, large=bool(card[1]))
            fields += _bulk_fields(next(lines, ""), large=True) if card[1] else []
            if _nastran_real(fields[1]) or _nastran_real(fields[5]):
                raise InputError(f"GRID {fields[0].strip()} has a coordinate system of its own (CP or CD)")
            _place(mesh, int(fields[0]), list(map(_nastran_real, fields[2:5])))
    return mesh


def _read_table(path: Path) -> Mesh:
    mesh = Mesh({}, {})
    for node, *coordinates in numeric_rows(path):
        _place(mesh, int(node), list(map(float, coordinates)))
    return mesh


def read_mesh(path: Path) -> Mesh:
    readers = {
        **dict.fromkeys((".inp", ".msh"), _read_deck),
        **dict.fromkeys((".bdf", ".dat", ".nas", ".blk"), _read_bulk),
        **dict.fromkeys((".uff", ".unv"), read_universal_mesh),
    }
    with reading(path):
        mesh = readers.get(path.suffix.lower(), _read_table)(path)
        if not mesh.points:
            raise InputError("it has no nodes")
    return mesh
