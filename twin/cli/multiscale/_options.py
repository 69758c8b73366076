"""The options that describe a problem or a random material."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _option(panel: str, metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel)


Source = Annotated[str, _option("Problem", "F", "A number, or a file with one per element or per node.")]
Sides = Annotated[
    list[str] | None,
    _option(
        "Problem",
        "SIDE=CONDITION",
        "x-low, x-high, y-low, y-high or all = fixed:U, flux:INFLOW, insulated or "
        "cooled:COEFFICIENT:AMBIENT. x is axis 0. May be repeated; the rest are fixed at 0.",
    ),
]
Loss = Annotated[float, _option("Problem", "C", "Adds C u to the left side, as for a plate's faces.")]
Length = Annotated[float, _option("Problem", "L", "Of the longer side.")]

Kind = Annotated[Literal["log-gaussian", "two-phase", "layered"], typer.Option(rich_help_panel="Material")]
Size = Annotated[str, _option("Material", "N", "In elements: 256, or 256x128.")]
Conductivity = Annotated[float, _option("Material", "A", "The median, or that of the first phase.")]
Lengthscales = Annotated[
    tuple[float, float] | None, _option("Material", "X Y", "In cells; 0.1 1 for log-gaussian, else 0.1 0.1.")
]
Deviation = Annotated[float | None, _option("Material", "S", "Of a log-gaussian's logarithm; 1 by default.")]
Contrast = Annotated[
    float | None, _option("Material", "K", "The second phase over the first; 10 by default.")
]
Fraction = Annotated[float | None, _option("Material", "P", "The second phase's share; 0.5 by default.")]
Thickness = Annotated[float | None, _option("Material", "T", "Of the mean layer, in cells; 0.1 by default.")]
Cell = Annotated[int, _option("Material", "N", "Elements along a cell's side.")]

Seed = Annotated[int, typer.Option(min=0, metavar="N")]
Plot = Annotated[Path | None, typer.Option(metavar="PNG", help="Also draw it; .svg and .pdf work too.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def check_plot(path: Path | None) -> None:
    if path:
        from twin.multiscale.plots import picture_format

        picture_format(path)
