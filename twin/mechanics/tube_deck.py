"""The tube's submodel as an input deck for CalculiX or Abaqus, in m, N and Pa."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from twin.errors import InputError
from twin.mechanics.tube import Tube
from twin.signals import Floats, Integers


def deck(
    tube: Tube, fields: ArrayLike, modulus_pa: float, wall_m: float, titles: Sequence[str] = ()
) -> Iterator[str]:
    """The lines of a deck, each with its line end: a static step for each field, which drives the rings."""
    values = np.asarray(fields, dtype=float)
    if values.shape[1:] != tube.field_shape:
        raise InputError(f"the tube needs fields of shape {tube.field_shape}, not {values.shape[1:]}")
    if not np.isfinite(values).all():
        raise InputError("a field for the tube holds a value that is not a finite number")
    yield from model_lines(tube, modulus_pa, wall_m)
    nodes = ring_nodes(tube).ravel().tolist()
    for step, field in enumerate(values):
        title = titles[step] if step < len(titles) else f"field {step + 1}"
        yield f"** {re.sub(r'[^ -~]', ' ', title)[:100]}\n"
        yield from ("*STEP\n", "*STATIC\n", "*BOUNDARY\n")
        for node, motion in zip(nodes, field.reshape(-1, 6).tolist(), strict=True):
            for freedom, value in enumerate(motion, 1):
                yield f"{node}, {freedom}, {freedom}, {value:.9e}\n"
        yield from ("*NODE FILE\n", "U\n", "*EL FILE\n", "S\n", "*END STEP\n")


def stations_m(tube: Tube) -> Floats:
    """The position of each circle of nodes. Node j of circle i has the number i * around + j + 1."""
    inner = [tube.stations_m(bay)[:-1] for bay in range(len(tube.rings_m) - 1)]
    return np.concatenate([*inner, tube.rings_m[-1:]])


def ring_nodes(tube: Tube) -> Integers:
    """(rings, around): the numbers of the driven nodes."""
    circles = np.searchsorted(stations_m(tube), tube.rings_m)
    return circles[:, None] * tube.around + np.arange(tube.around) + 1


def model_lines(tube: Tube, modulus_pa: float, wall_m: float) -> Iterator[str]:
    """All that comes before the steps: nodes, four-node shells with outward normals, and the material."""
    positions_m, around = stations_m(tube).tolist(), tube.around
    x_m, z_m = tube.radius_m * np.sin(tube.angles_rad), -tube.radius_m * np.cos(tube.angles_rad)
    yield from ("*HEADING\n", "Tube submodel in m, N, Pa; x forward, y right, z down\n", "*NODE, NSET=NALL\n")
    for number, (circle, node) in enumerate(np.ndindex(len(positions_m), around), 1):
        yield f"{number}, {x_m[node]:.9e}, {positions_m[circle]:.9e}, {z_m[node]:.9e}\n"
    yield "*ELEMENT, TYPE=S4, ELSET=TUBE\n"
    for number, (circle, node) in enumerate(np.ndindex(len(positions_m) - 1, around), 1):
        beside = circle * around + (node + 1) % around + 1
        yield f"{number}, {number}, {number + around}, {beside + around}, {beside}\n"
    for ring, nodes in enumerate(ring_nodes(tube), 1):
        yield from (f"*NSET, NSET=RING{ring}, GENERATE\n", f"{nodes[0]}, {nodes[-1]}, 1\n")
    yield from ("*MATERIAL, NAME=TUBE\n", "*ELASTIC\n", f"{modulus_pa:.9e}, {tube.poisson:.9e}\n")
    yield from ("*SHELL SECTION, ELSET=TUBE, MATERIAL=TUBE\n", f"{wall_m:.9e}\n")
