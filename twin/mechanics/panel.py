"""A thin heated panel on a grid of square elements.

    -div(k t grad T) + h T = q

T is the rise over the frame that holds the edges (K), k the conductivity (W/m K), t the thickness (m), h the
loss from the faces (W/m^2 K) and q the heating (W/m^2).
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

import numpy as np

from twin.errors import InputError
from twin.mechanics.diffusion.fields import LogGaussian
from twin.mechanics.diffusion.problem import Fixed, Flux, Problem, Values
from twin.mechanics.panel_file import Panel
from twin.signals import Floats

FACE_LOSS_DEVIATION = 0.25
"""Of its logarithm, from rig to rig: a coefficient of convection is never known better."""
PLACING_DEVIATION_CELLS = 0.025
"""How far a thermocouple sits from its stated place, along each axis."""


def cell_names(along_x: int, along_y: int) -> tuple[str, ...]:
    """As on a chessboard: A1 is at the lower left, and A2 above it."""
    return tuple(f"{ascii_uppercase[i]}{j + 1}" for i, j in np.ndindex(along_x, along_y))


def centre_m(panel: Panel, place: str) -> tuple[float, float]:
    """Of a cell given by its name, or of a point given as X,Y."""
    columns, rows = Grid(panel, 1).shape
    with suppress(ValueError):
        if (name := place.strip().upper()) in (names := cell_names(columns, rows)):
            x_m, y_m = ((each + 0.5) * panel.cell_m for each in divmod(names.index(name), rows))
        else:
            x_m, y_m = map(float, place.split(","))
            panel.require_inside(place, [x_m, y_m], [0, 0])
        return x_m, y_m
    raise InputError(
        f"{place!r} is no place on the panel: name a cell from A1 to {names[-1]}, "
        f"or give X,Y in m, up to {panel.size_m[0]:g},{panel.size_m[1]:g}"
    )


@dataclass(frozen=True)
class Specimen:
    """One panel, as it came out of the mould and was rigged."""

    conductance_w_k: Floats
    """k t of each element."""
    problem: Problem
    probes: Floats
    """(thermocouples, nodes): what each one reads."""


@dataclass(frozen=True)
class Grid:
    panel: Panel
    elements_per_cell: int

    @property
    def spacing_m(self) -> float:
        return self.panel.cell_m / self.elements_per_cell

    @property
    def shape(self) -> tuple[int, int]:
        """The shorter side is rounded to whole elements."""
        width_m, height_m = self.panel.size_m
        return round(width_m / self.spacing_m), round(height_m / self.spacing_m)

    @cached_property
    def ticks_m(self) -> list[Floats]:
        """Where the nodes are, along x and along y."""
        return [np.linspace(0, side, n + 1) for side, n in zip(self.panel.size_m, self.shape, strict=True)]

    def problem(self, loss_factor: float = 1.0, source: Values = 0.0) -> Problem:
        left, right, bottom, top = (Fixed() if edge == "held" else Flux() for _, edge in self.panel.edges)
        loss = self.panel.face_loss_w_m2k * loss_factor
        return Problem(source, (left, right, bottom, top), loss, max(self.panel.size_m))

    def covered(self, at_m: Sequence[float], size_m: Sequence[float]) -> Floats:
        """The share of each element that lies in a rectangle."""
        along_x, along_y = (
            np.diff(np.clip(ticks, centre - size / 2, centre + size / 2)) / ticks[1]
            for ticks, centre, size in zip(self.ticks_m, at_m, size_m, strict=True)
        )
        return np.outer(along_x, along_y)

    @cached_property
    def loads(self) -> Floats:
        """(heaters + 1, nodes along x, along y): 1 W in each heater, then 1 W spread over the whole panel."""
        patches = [self.covered(heater.at_m, heater.size_m) for heater in self.panel.heaters.values()]
        loads = [self.problem(source=patch).load(self.shape) for patch in [*patches, np.ones(self.shape)]]
        return np.array([load / load.sum() for load in loads])

    def probes(self, shifts_m: Values = 0.0) -> Floats:
        """(thermocouples, nodes): bilinear weights."""
        places = np.array([each.at_m for each in self.panel.thermocouples.values()]) + shifts_m
        along_x, along_y = (
            np.maximum(0, 1 - np.abs(np.clip(place, 0, ticks[-1])[:, None] - ticks) / ticks[1])
            for place, ticks in zip(places.T, self.ticks_m, strict=True)
        )
        return np.asarray(along_x[:, :, None] * along_y[:, None]).reshape(len(places), -1)

    def draw(self, rng: np.random.Generator) -> Specimen:
        panel, material = self.panel, self.panel.material
        batch, loss = np.exp(rng.normal(0, [material.batch_deviation, FACE_LOSS_DEVIATION]))
        shifts_m = rng.normal(0, PLACING_DEVIATION_CELLS * panel.cell_m, (len(panel.thermocouples), 2))
        along_x, along_y = (length / panel.cell_m for length in material.lengthscales_m)
        median = batch * material.conductivity_w_mk * panel.thickness_m
        field = LogGaussian((along_x, along_y), material.deviation, median, self.elements_per_cell)
        conductance = field.sample(self.shape, 1, rng)[0].astype(float)
        return Specimen(conductance, self.problem(loss), self.probes(shifts_m))
