import signal
from typing import Annotated

import typer

from twin.cli._operator import ConfigPath


def command(
    config: ConfigPath,
    as_json: Annotated[bool, typer.Option("--json", help="Print each change of an alarm as JSON.")] = False,
) -> None:
    """Follow telemetry over MQTT and raise alarms, until stopped."""
    stop_signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: stop_signals.append(received))

    from twin.service.console import run
    from twin.web import create_app

    run(config, create_app, as_json, stop_signals)
