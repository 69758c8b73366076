from pathlib import Path
from typing import Annotated, Literal

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import ModelOut, check_targets, showing_progress


def command(
    data_file: Annotated[
        Path, typer.Argument(metavar="DATA.npz", help="Arrays x (samples, conditions), y and maybe names.")
    ],
    out: ModelOut,
    airframe: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Channels, tube, gauges and S-N curve, for flights.")
    ] = None,
    form: Annotated[Literal["pod", "cubic", "paper"], typer.Option(help="The generator.")] = "pod",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    beta: Annotated[float | None, typer.Option(help="The KL term's weight, for the paper's form.")] = None,
    epochs: Annotated[int | None, typer.Option(help="The most that the paper's form trains for.")] = None,
    device: DeviceOption = "auto",
) -> None:
    """Learn how a field is distributed over a fleet, at any conditions."""
    check_targets([out], [data_file, airframe])
    with showing_progress(log=True) as tell:
        tell(f"Reading {data_file}")
        from twin.fleet.data import read_data_set
        from twin.fleet.fitting import fit
        from twin.models import Model, save

        data = read_data_set(data_file)
        model = fit(
            data.x,
            data.y,
            data.names,
            airframe=airframe,
            form=form,
            seed=seed,
            beta=beta,
            epochs=epochs,
            device=device,
            progress=tell,
        )
        save(model, out)
    print(*(model.summary if isinstance(model, Model) else model).lines(), f"Wrote {out}", sep="\n")
