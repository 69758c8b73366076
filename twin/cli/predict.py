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
    from twin.channel_table import read_channel_table
    from twin.models import load
    from twin.prediction import predicted_rows
    from twin.sources.source import Source
    from twin.writers import write_pieces

    with showing_progress() as tell:
        tell(f"Predicting {file}")
        model = load(model_file)
        pieces = Source(str(file)).for_model(model, read_channel_table(channels))
        write_pieces(out, predicted_rows(model, pieces, free_run=free_run))
