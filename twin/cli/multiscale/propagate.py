from pathlib import Path
from typing import Annotated, Literal

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import check_targets, showing_progress
from twin.cli.multiscale import _options as options
from twin.errors import InputError


def command(
    quantity: Annotated[
        Literal["peak", "mean"] | None, typer.Option(help="Of u over the area; the peak by default.")
    ] = None,
    at: Annotated[tuple[float, float] | None, typer.Option(metavar="X Y", help="Or u at this point.")] = None,
    threshold: Annotated[
        list[float] | None, typer.Option(metavar="U", help="How likely is more than this? May be repeated.")
    ] = None,
    budget: Annotated[int, typer.Option(metavar="N", help="Work for about as long as N fine solves.")] = 2000,
    out: Annotated[Path | None, typer.Option(metavar="NPZ", help="Write the maps and the curve.")] = None,
    gpu: Annotated[
        bool, typer.Option("--gpu", hidden=True, help="The former name of --device cuda.")
    ] = False,
    device: DeviceOption = "auto",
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
    source: options.Source = "1",
    side: options.Sides = None,
    loss: options.Loss = 0.0,
    length: options.Length = 1.0,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Mean, variance and exceedance probability of u in a random material, with error bars."""
    if quantity and at:
        raise InputError("give --quantity or --at, not both")
    check_targets([out, plot], [Path(source)])
    options.check_plot(plot)
    import orjson

    from twin.multiscale.options import field_from, problem_from, shape_from

    field = field_from(kind, conductivity, cell, lengthscales, deviation, contrast, fraction, thickness)
    shape, problem = shape_from(size), problem_from(source, side or [], loss, length)
    from twin.multiscale.propagation import propagate

    with showing_progress() as tell:
        result = propagate(
            field,
            shape,
            problem,
            quantity=at or quantity or "peak",
            thresholds=threshold or [],
            budget=budget,
            seed=seed,
            device="cuda" if gpu else device,
            tell=tell,
        )
    print(orjson.dumps(result.summary()).decode() if as_json else result)
    if out:
        result.save(out)
    if plot:
        from twin.multiscale.plots import plot_propagation

        plot_propagation(plot, result)
