"""twin grafana"""

import os
from pathlib import Path
from typing import Annotated

import typer

from twin.errors import InputError

command = typer.Typer(help="Dashboards for Grafana, over what twin writes to InfluxDB.", no_args_is_help=True)


@command.command()
def install(
    url: Annotated[str, typer.Argument(help="Grafana's address.")],
    influxdb: Annotated[str, typer.Option(metavar="URL", help="InfluxDB's address, as Grafana reaches it.")],
    bucket: Annotated[str, typer.Option(help="The bucket or database that twin writes to.")] = "twin",
) -> None:
    """Install the data source and dashboards in a running Grafana.

    Tokens, or user:password, come from TWIN_GRAFANA_TOKEN and TWIN_INFLUXDB_TOKEN.
    """
    from twin.outputs.grafana.install import install

    token = os.environ.get("TWIN_GRAFANA_TOKEN")
    if not token:
        raise InputError("set TWIN_GRAFANA_TOKEN to a Grafana service account token, or to user:password")
    print(*install(url, token, influxdb, bucket, os.environ.get("TWIN_INFLUXDB_TOKEN")), sep="\n")


@command.command()
def export(folder: Annotated[Path, typer.Argument(help="Where to write them.")]) -> None:
    """Write the dashboards as JSON files, for provisioning or import."""
    from twin.outputs.grafana.dashboards import export

    print(*export(folder), sep="\n")
