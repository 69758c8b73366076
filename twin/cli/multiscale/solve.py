from pathlib import Path
from typing import Annotated, Literal

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import check_targets, showing_progress
from twin.cli.multiscale import _options as options

Ends = tuple[float, float] | None


def command(
    file: Annotated[
        Path, typer.Argument(metavar="A", help="Conductivity per element: .npy, image or text table.")
    ],
    out: Annotated[Path, typer.Option(metavar="U.npy", help="The solution per node; .csv works too.")],
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="REL", help="In L2 against the fine solution; 0.01 by default, 1e-8 for fine."),
    ] = None,
    method: Annotated[
        Literal["auto", "fine", "msfem", "learned"],
        typer.Option(help="auto is the fastest that meets the tolerance; msfem and learned may miss it."),
    ] = "auto",
    cell: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Elements along a cell's side, for MsFEM.",
            show_default="32, or an eighth of the grid",
        ),
    ] = None,
    edges: Annotated[
        Literal["linear", "oscillatory"], typer.Option(help="MsFEM's boundary data.")
    ] = "oscillatory",
    phases: Annotated[Ends, typer.Option(metavar="DARK LIGHT", help="An image's two conductivities.")] = None,
    shades: Annotated[
        Ends, typer.Option("--range", metavar="DARK LIGHT", help="Those of its darkest and lightest grey.")
    ] = None,
    source: options.Source = "1",
    side: options.Sides = None,
    loss: options.Loss = 0.0,
    length: options.Length = 1.0,
    plot: options.Plot = None,
    as_json: options.Json = False,
    device: DeviceOption = "auto",
) -> None:
    """Solve -div(a grad u) = f: by default f = 1 on the unit square, and u = 0 on its edge."""
    check_targets([out, plot], [file, Path(source)])
    options.check_plot(plot)
    import orjson

    from twin.multiscale.grids import read_grid, write_grid
    from twin.multiscale.options import problem_from
    from twin.multiscale.solving import solve

    problem = problem_from(source, side or [], loss, length)
    conductivity = read_grid(file, phases=phases, shades=shades)
    with showing_progress(log=method == "learned") as tell:
        solution = solve(
            conductivity,
            problem,
            method=method,
            tolerance=tolerance,
            cell=cell,
            edges=edges,
            one_off=True,
            device=device,
            tell=tell,
        )
    write_grid(out, solution.u)
    if plot:
        from twin.multiscale.plots import plot_solution

        plot_solution(plot, conductivity, solution.u, length)
    print(orjson.dumps(solution.summary()).decode() if as_json else f"{out}: {solution}")
