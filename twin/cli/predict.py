from pathlib import Path
from typing import Annotated

import typer

from twin.cli._shared import Channels, ModelArgument, check_targets, showing_progress


def command(
    model_file: ModelArgument,
    file: Annotated[Path, typer.Argument(help="A recording.")],
    out: Annotated[Path, typer.Option(metavar="CSV", help="The table to write; .parquet works too.")],
    free_run: Annotated[
        bool, typer.Option("--free-run", help="Use the outputs of the first 50 rows only.")
    ] = False,
    channels: Channels = None,
) -> None:
    """Predict each output one step ahead, with 95 % intervals, and the virtual sensors."""
    check_targets([out], [model_file, file, channels])
    from twin.api import predict
    from twin.models import load
    from twin.writers import write_table

    with showing_progress() as tell:
        tell(f"Predicting {file}")
        columns = predict(load(model_file), file, free_run=free_run, channels=channels)
        tell(f"Writing {out}")
        write_table(out, columns)
