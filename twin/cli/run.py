import signal
from typing import Annotated

import typer

from twin.cli._operator import ConfigPath
from twin.cli._shared import Ray
from twin.compute.devices import Device


def command(
    config: ConfigPath,
    as_json: Annotated[bool, typer.Option("--json", help="Print each change of an alarm as JSON.")] = False,
    workers: Annotated[
        str | None, typer.Option(metavar="N", show_default="auto", help="Share the assets among N workers.")
    ] = None,
    ray: Ray = None,
    device: Annotated[
        Device | None, typer.Option(show_default="auto", help="cuda steps the twins on a GPU.")
    ] = None,
) -> None:
    """Follow telemetry over MQTT and raise alarms, until stopped."""
    stop_signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: stop_signals.append(received))

    from twin.service.config import load_config
    from twin.service.console import run
    from twin.web import create_app

    settings = load_config(config).overridden(workers=workers, ray=ray, device=device)
    run(settings, create_app, as_json, stop_signals)
