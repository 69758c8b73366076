import json
from typing import Annotated

import typer

from twin.cli._operator import ConfigPath


def command(
    config: ConfigPath,
    asset: Annotated[str | None, typer.Option(metavar="NAME", help="List this airframe's flights.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each row.")] = False,
) -> None:
    """Rank a monitor's airframes by fatigue, whether or not it is running."""
    from twin.service import ranking
    from twin.service.config import load_config

    settings = load_config(config)
    if asset is None:
        totals = ranking.ranking(settings)
        rows = [{"asset": name, **vars(total)} for name, total in totals.items()]
        lines = ranking.ranking_lines(totals)
    else:
        flights = ranking.flights(settings, asset)
        rows = [{"asset": asset, **flight.as_dict()} for flight in flights]
        lines = ranking.flight_lines(flights)
    for line in map(json.dumps, rows) if as_json else lines:
        print(line)
