"""The tables and keys of `structure.toml`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from twin.mechanics.layout import direction_of
from twin.toml_file import Table

MOST_REGIONS = 16
UNIT_SYSTEMS = {
    "m-kg-s": (1.0, 1.0, 1.0),
    "mm-tonne-s": (1e-3, 1e3, 1.0),
    "mm-kg-ms": (1e-3, 1.0, 1e-3),
    "mm-kg-s": (1e-3, 1.0, 1.0),
    "in-lbf-s": (0.0254, 4.4482216152605 / 0.0254, 1.0),
}
"""The units of length, mass and time, in m, kg and s."""
_OTHER_NAMES = {"si": "m-kg-s", "m-n-s": "m-kg-s", "mm-t-s": "mm-tonne-s", "mm-n-s": "mm-tonne-s"}


def _unit_system(text: Any) -> str:
    known = {name: name for name in UNIT_SYSTEMS} | _OTHER_NAMES
    for spelling, name in known.items():
        if sorted(spelling.split("-")) == sorted(re.findall(r"[a-z]+", str(text).lower())):
            return name
    raise ValueError(f"it must be SI or one of {', '.join(UNIT_SYSTEMS)}")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _directions(value: Any) -> list[int]:
    """A list, or a text such as "x, y, rz", "xyz" or "123456"."""
    words = value if isinstance(value, list) else re.findall(r"[^\s,;]+", str(value).lower())
    apart = (
        each for word in words for each in (str(word) if re.fullmatch(r"[xyz]+|\d+", str(word)) else [word])
    )
    return [direction_of(each)[0] for each in apart]


def _places(value: Any) -> list[Any]:
    return [
        int(each) if isinstance(each, str) and each.strip().isdigit() else each for each in _listed(value)
    ]


_Direction = Annotated[tuple[int, float], BeforeValidator(direction_of)]
_Directions = Annotated[list[int], BeforeValidator(_directions), Field(min_length=1)]
_Numbers = Annotated[list[int], BeforeValidator(_listed)]
_Nodes = Annotated[list[int | str], BeforeValidator(_places), Field(min_length=1)]
_Name = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, int) else name)]
_File = Annotated[
    str, BeforeValidator(lambda text: text.replace("\\", "/") if isinstance(text, str) else text)
]


class _Choice(Table):
    def require_one(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError("it needs just one of " + ", ".join(f"`{key}`" for key in keys))


class Source(_Choice):
    file: _File | None = None
    name: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.file is None:
            raise ValueError("it needs a `file`")
        return self


class Damping(Source):
    ratio: Annotated[list[Annotated[float, Field(ge=0, lt=1)]], BeforeValidator(_listed)] | None = None
    rayleigh: tuple[Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.require_one("file", "ratio", "rayleigh")
        return self


class Place(_Choice):
    dof: int | None = None
    node: int | None = None
    direction: _Direction | None = None


class Load(Place):
    base: _Direction | None = None
    measured: bool = True

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.measured:
            self.require_one("dof", "node", "base")
        return self


class Sensor(Place):
    quantity: Annotated[
        Literal["displacement", "velocity", "acceleration", "strain"],
        BeforeValidator(lambda text: str(text).strip().lower()),
    ]
    between: tuple[int, int] | None = None
    length_m: float | None = Field(default=None, gt=0)
    weights: list[tuple[int, float] | tuple[int, _Direction, float]] | None = Field(
        default=None, min_length=1
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.require_one(*(("dof", "node") if self.quantity != "strain" else ()), "between", "weights")
        return self


class Support(_Choice):
    dofs: _Numbers | None = None
    nodes: _Nodes | None = None
    directions: _Directions | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.require_one("dofs", "nodes")
        return self


class RegionTable(_Choice):
    name: _Name = Field(min_length=1)
    boundary: Annotated[_Numbers, Field(min_length=1)] | None = None
    interior: _Numbers | None = None
    boundary_nodes: _Nodes | None = None
    nodes: _Nodes | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.require_one("boundary", "boundary_nodes", "nodes")
        return self


class StructureFile(_Choice):
    mass: Source | None = None
    stiffness: Source | None = None
    modes: _File | None = None
    damping: Damping | None = None
    units: Annotated[str, BeforeValidator(_unit_system)] = "m-kg-s"
    nodes: _File | list[int] | None = None
    directions: _Directions | None = None
    mesh: _File | None = None
    supports: Annotated[list[Support], BeforeValidator(_listed)] = Field(default=[])
    loads: dict[str, Load] = Field(default={})
    sensors: dict[str, Sensor] = Field(min_length=1)
    virtual: dict[str, Sensor] = Field(default={})
    regions: Annotated[list[RegionTable], BeforeValidator(_listed)] = Field(
        default=[], max_length=MOST_REGIONS
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.modes is None and not (self.mass and self.stiffness):
            raise ValueError(
                f"{'stiffness' if self.mass else 'mass'} is missing; give both matrices, or `modes`"
            )
        if self.modes and (self.mass or self.stiffness or self.nodes or self.supports):
            raise ValueError(
                "`modes` stands in for `mass`, `stiffness`, `nodes` and `supports`; leave those out"
            )
        for names in ([*self.loads, *self.sensors, *self.virtual], [entry.name for entry in self.regions]):
            folded = [name.strip().casefold() for name in names]
            if len(set(folded)) < len(folded):
                raise ValueError(f"the name {max(folded, key=folded.count)!r} is used twice")
        return self
