"""The file that describes a heated panel. Places are measured from its lower left corner."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from twin.toml_file import Table, read_toml

MOST_HEATERS, MOST_THERMOCOUPLES = 16, 64
FEWEST_THERMOCOUPLES = 4
"""Two readings' worth goes into following the surroundings."""
MOST_CELLS = 12


def _two(numbers: list[float]) -> list[float]:
    if len(numbers) != 2:
        raise ValueError("it must be 2 numbers, [x, y]")
    return numbers


Pair = Annotated[list[float], AfterValidator(_two)]
Sizes = Annotated[list[Annotated[float, Field(ge=1e-6, le=1e3)]], AfterValidator(_two)]
Edge = Annotated[Literal["held", "insulated"], BeforeValidator(lambda text: str(text).strip().lower())]


class Material(Table):
    conductivity_w_mk: float = Field(ge=1e-3, le=1e4)
    """The median, in the panel's plane."""
    deviation: float = Field(ge=0, le=2)
    """Of the conductivity's logarithm, from point to point."""
    lengthscales_m: Sizes
    batch_deviation: float = Field(0.1, ge=0, le=1)
    """Of the median's logarithm, from panel to panel."""
    heat_capacity_j_m3k: PositiveFloat = 1.5e6
    """For the simulator. A twin learns from the data how long its panel takes to settle."""


class Edges(Table):
    left: Edge
    right: Edge
    bottom: Edge
    top: Edge


class Heater(Table):
    at_m: Pair
    size_m: Sizes


class Thermocouple(Table):
    at_m: Pair


class Panel(Table):
    size_m: Sizes
    thickness_m: float = Field(ge=1e-6, le=1)
    face_loss_w_m2k: float = Field(ge=0, le=1e5)
    """From both faces together."""
    cells: int = Field(8, ge=2, le=MOST_CELLS)
    """Of the map, along the longer side."""
    material: Material
    edges: Edges
    heaters: dict[str, Heater]
    thermocouples: dict[str, Thermocouple]

    @property
    def cell_m(self) -> float:
        return max(self.size_m) / self.cells

    @property
    def channels(self) -> tuple[str, ...]:
        return (*self.heaters, *self.thermocouples)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for kind, count, fewest, most in (
            ("heaters", len(self.heaters), 1, MOST_HEATERS),
            ("thermocouples", len(self.thermocouples), FEWEST_THERMOCOUPLES, MOST_THERMOCOUPLES),
        ):
            if not fewest <= count <= most:
                raise ValueError(f"a panel needs {fewest} to {most} {kind}, not {count}")
        folded = [name.casefold() for name in self.channels]
        if repeated := [name for name in self.channels if folded.count(name.casefold()) > 1]:
            raise ValueError(f"the name {repeated[0]!r} is used twice")
        if min(self.size_m) < self.cell_m * 0.999:
            raise ValueError(f"the panel is narrower than one of its cells, {self.cell_m:g} m; raise `cells`")
        if not self.face_loss_w_m2k and all(edge == "insulated" for _, edge in self.edges):
            raise ValueError("the heat has no way out: hold an edge, or give face_loss_w_m2k")
        for name, heater in self.heaters.items():
            self.require_inside(f"heater {name}", heater.at_m, heater.size_m)
        for name, thermocouple in self.thermocouples.items():
            self.require_inside(f"thermocouple {name}", thermocouple.at_m, [0, 0])
        return self

    def require_inside(self, what: str, at_m: list[float], size_m: list[float]) -> None:
        for centre, size, side in zip(at_m, size_m, self.size_m, strict=True):
            if not abs(centre - side / 2) <= (side - size) / 2 + 1e-9:
                raise ValueError(
                    f"{what} at {at_m} reaches beyond the panel, {self.size_m}; "
                    "places are centres, in m from the lower left corner"
                )


def read_panel(path: Path) -> Panel:
    return read_toml(path, Panel)
