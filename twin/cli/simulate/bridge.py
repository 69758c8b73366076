import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import not_negative, positive
from twin.cli._shared import Ray, Workers, make_folder, showing_progress
from twin.cli.simulate._output import Seed, chosen_seed

COST_PER_SECOND = 5e-5


def command(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Gets a Parquet file for each recording.")],
    first_day: Annotated[float, typer.Option(max=3650, callback=not_negative, help="0 is in winter.")] = 0,
    days: Annotated[float, typer.Option(max=3650, callback=positive)] = 365,
    every: Annotated[float, typer.Option(min=1, help="Hours from one recording to the next.")] = 29,
    seconds: Annotated[float, typer.Option(max=3600, callback=positive, help="Of each recording.")] = 600,
    drop: Annotated[
        float,
        typer.Option(max=20, callback=not_negative, help="A local loss lowers one frequency by this many %."),
    ] = 0,
    seed: Seed = None,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """A road bridge under traffic and the seasons: four accelerometers and a thermometer."""
    import numpy as np

    from simulators.bridge import BridgeYears
    from twin.compute.pool import Pool
    from twin.writers import write_table

    seed = chosen_seed(seed)
    years = BridgeYears(seed=seed)
    make_folder(out)
    logged = partial(years.logged, seconds=seconds, loss=years.deck.loss_for(drop / 100))
    starts = np.arange(first_day, first_day + days, every / 24).tolist()
    recordings = Pool(workers, ray).map(logged, starts, COST_PER_SECOND * seconds * len(starts))
    with showing_progress() as tell:
        for day, columns in zip(starts, recordings, strict=True):
            tell(f"Simulating: day {day:.0f}")
            write_table(out / f"day-{day:07.2f}.parquet", columns)
    print(f"Wrote {out}: {days:g} days, seed {seed}", file=sys.stderr)
