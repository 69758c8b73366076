from pathlib import Path
from typing import Annotated

import typer

from twin.cli._shared import Channels, FleetModelArgument, check_targets


def command(
    model_file: FleetModelArgument,
    file: Annotated[Path, typer.Argument(help="A flight log or a recording.")],
    out: Annotated[Path, typer.Option(metavar="INP", help="The input deck to write.")],
    at: Annotated[
        list[float] | None,
        typer.Option(
            metavar="S", help="A time; repeat for more.", show_default="the highest and lowest stress"
        ),
    ] = None,
    draws: Annotated[int, typer.Option(min=0, max=1000, help="Sampled fields at each, after the mean.")] = 0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    channels: Channels = None,
) -> None:
    """Write the tube with a flight's fields as boundary conditions, for CalculiX or Abaqus."""
    check_targets([out], [model_file, file, channels])
    from twin.channel_table import apply_table, read_channel_table
    from twin.fleet.fields import export
    from twin.models import load
    from twin.readers.for_model import read_for

    model = load(model_file)
    flight = apply_table(read_for(model, file), read_channel_table(channels))
    titles = export(model, flight, out, times_s=at or (), draws=draws, seed=seed)
    print(*(f"Step {step}: {title}" for step, title in enumerate(titles, 1)), f"Wrote {out}", sep="\n")
