from pathlib import Path
from typing import Annotated

import typer

from twin.cli._shared import check_targets
from twin.cli.multiscale import _options as options


def command(
    out: Annotated[Path, typer.Option(metavar="A.npy", help="Conductivity per element; .csv works too.")],
    count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Write N fields, along a first axis.")
    ] = None,
    seed: options.Seed = 0,
    kind: options.Kind = "log-gaussian",
    size: options.Size = "256",
    conductivity: options.Conductivity = 1.0,
    lengthscales: options.Lengthscales = None,
    deviation: options.Deviation = None,
    contrast: options.Contrast = None,
    fraction: options.Fraction = None,
    thickness: options.Thickness = None,
    cell: options.Cell = 32,
    plot: options.Plot = None,
) -> None:
    """Write a random conductivity field."""
    check_targets([out, plot], [])
    options.check_plot(plot)
    from twin.multiscale.grids import write_grid
    from twin.multiscale.options import field_from, shape_from

    field = field_from(kind, conductivity, cell, lengthscales, deviation, contrast, fraction, thickness)
    fields = field.sample(shape_from(size), count or 1, seed)
    write_grid(out, fields if count else fields[0])
    if plot:
        from twin.multiscale.plots import plot_solution

        plot_solution(plot, fields[0])
    print(f"{out}: conductivity from {fields.min():.3g} to {fields.max():.3g}")
