from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import check_targets, showing_progress
from twin.compute.devices import using


def command(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `twin fleet fit`.")],
    x_file: Annotated[Path, typer.Argument(metavar="X.npy", help="Conditions: a table of rows, or one row.")],
    out: Annotated[Path, typer.Option(metavar="Y.npy", help="Gets (rows, draws, field...).")],
    draws: Annotated[int, typer.Option(min=1, help="Fields for each row.")] = 1,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    gauges: Annotated[
        Path | None,
        typer.Option(
            metavar="READINGS.npy", help="Draw given these strains: (rows, gauges) in um/m, or NaN."
        ),
    ] = None,
    device: DeviceOption = "auto",
) -> None:
    """Draw fields at given conditions."""
    check_targets([out], [model_file, x_file, gauges])
    from twin import fleet, models
    from twin.fleet.data import read_array, read_conditions, write_array

    generator = models.load_generator(model_file)
    x = read_conditions(x_file, generator)
    if gauges:
        blocks = fleet.given_gauges(models.load(model_file), x, read_array(gauges), draws, seed)
    else:
        blocks = generator.stream(x, draws, seed)
    shape = (len(x), draws, *generator.field_shape)
    with using(device), showing_progress() as tell:
        tell(f"Drawing {len(x) * draws:,} fields")
        write_array(out, shape, generator.dtype, blocks)
    print(f"Wrote {out}: {generator.dtype} of shape {shape}")
