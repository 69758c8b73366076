"""Mode shapes (data set 55) and nodes (15 and 2411) from a Universal File."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from twin.errors import InputError
from twin.mechanics.layout import Mesh
from twin.signals import Floats, Integers

MOST_SHAPES, MOST_UNLIKENESS = 400, 4.0
NORMAL_MODE, COMPLEX_MODES = 2, (3, 7)


class Shapes(NamedTuple):
    frequencies_hz: Floats
    damping_ratios: Floats
    labels: Integers
    shapes: Floats
    """(labels, modes): real, and of unit modal mass as far as the file tells."""


def _data_sets(path: Path, *types: int) -> list[dict[str, Any]]:
    import pyuff

    try:
        file = pyuff.UFF(str(path))
        return [file.read_sets(int(i)) for i in np.flatnonzero(np.isin(file.get_set_types(), types))]
    except Exception:  # pyuff raises no other class.
        raise InputError(
            "a data set is damaged, or holds complex shapes with rotations, which must be left out"
        ) from None


def read_universal_mesh(path: Path) -> Mesh:
    points = {
        int(node): (x, y, z)
        for each in _data_sets(path, 15, 2411)
        for node, x, y, z in zip(*(each[key] for key in ("node_nums", "x", "y", "z")), strict=True)
    }
    return Mesh(points, {})


def _mode(each: dict[str, Any]) -> tuple[float, float, Floats]:
    """Frequency, damping ratio and the real shape nearest to the file's, as (nodes, directions)."""
    shape = np.column_stack([each[f"r{i}"] for i in range(1, 7) if f"r{i}" in each])
    if each["analysis_type"] == NORMAL_MODE:
        frequency_hz, mass = each["freq"], each.get("modal_m") or 0.0
        ratio = each.get("modal_damp_vis") or (each.get("modal_damp_his") or 0.0) / 2
    else:
        pole = each["eig"]
        frequency_hz, ratio = abs(pole) / (2 * np.pi), abs(pole.real) / (abs(pole) or 1)
        mass = abs(each["modal_a"]) / (2 * abs(pole.imag) or 1)
    shape = np.real(shape * np.exp(-0.5j * np.angle(np.sum(shape**2 + 0j))))
    return frequency_hz, ratio, shape / np.sqrt(mass if mass > 0 else np.mean(shape**2) or 1)


def _plausible(shapes: Floats) -> Floats:
    """Modes of unit mass are alike in size. One that is not has a made-up modal mass."""
    if not len(shapes) or not (sizes := np.linalg.norm(shapes, axis=0)).all():
        raise InputError("a shape is zero at all the nodes that the shapes have in common")
    factors = np.quantile(sizes, 0.5, method="nearest") / sizes
    return np.asarray(shapes * np.where(np.abs(np.log(factors)) > np.log(MOST_UNLIKENESS), factors, 1))


def read_shapes(path: Path) -> Shapes:
    sets = [each for each in _data_sets(path, 55) if each["analysis_type"] in (NORMAL_MODE, *COMPLEX_MODES)]
    poles = {each.get("eig") for each in sets}
    sets = [
        each for each in sets if not ((pole := each.get("eig", 0j)).imag < 0 and pole.conjugate() in poles)
    ]
    if not 0 < len(sets) <= MOST_SHAPES:
        raise InputError(f"it has {len(sets)} mode shapes (data set 55), and must have 1 to {MOST_SHAPES}")
    frequencies_hz, ratios, parts = zip(*map(_mode, sets), strict=True)
    if not all(np.isfinite(part).all() for part in (frequencies_hz, ratios, *parts)):
        raise InputError("it holds values that are not finite")
    nodes = np.unique(np.concatenate([each["node_nums"] for each in sets]))
    shapes = np.full((len(nodes), min(part.shape[1] for part in parts), len(sets)), np.nan)
    for mode, (each, part) in enumerate(zip(sets, parts, strict=True)):
        shapes[np.searchsorted(nodes, each["node_nums"]), :, mode] = part[:, : shapes.shape[1]]
    # A test writes zeros for the directions that it did not measure.
    node, direction = np.nonzero(np.isfinite(shapes).all(axis=2) & shapes.any(axis=2))
    labels = np.column_stack([nodes[node], direction + 1])
    return Shapes(np.array(frequencies_hz), np.array(ratios), labels, _plausible(shapes[node, direction]))
