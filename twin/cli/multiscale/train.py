from pathlib import Path
from typing import Annotated, Literal

import typer

from twin.cli._options import DeviceOption
from twin.cli._shared import check_targets, showing_progress
from twin.compute.devices import choose, using

PER_PIXEL_S = 700.0


def command(
    form: Annotated[
        Literal["convolutional", "joint", "per-pixel"],
        typer.Option(help="The default is what `solve --method learned` uses; per-pixel is the baseline."),
    ] = "convolutional",
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=200_000, help="Train this long, and leave the cache as it is."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0)] = 0,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Write here, not to the cache.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Train a network for the bases of a cell, and test it on fresh fields."""
    check_targets([out], [])
    # The other forms take small steps, which a GPU would not shorten.
    place = choose(device, PER_PIXEL_S * (form == "per-pixel"))
    with using(place), showing_progress(log=True) as tell:
        import orjson

        from twin.multiscale.learned_training import train

        figures, text = train(form, steps, seed, out, tell)
    print(orjson.dumps(figures).decode() if as_json else text)
