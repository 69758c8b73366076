import signal
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import positive
from twin.cli._shared import showing_progress
from twin.cli.simulate._output import CaFile


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="URL|CONFIG",
            help="A broker, whose password comes from TWIN_MQTT_PASSWORD, or a monitor's TOML file.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .parquet, .csv or .tsv file.")],
    topic: Annotated[
        list[str] | None, typer.Option(help="With a URL. For channels on several, repeat it or use + and #.")
    ] = None,
    asset: Annotated[
        str | None, typer.Option(metavar="NAME", help="With a configuration of several assets.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", callback=positive, show_default="until Ctrl-C")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", callback=positive, help="For messages that give none.")
    ] = None,
    ca_file: CaFile = None,
) -> None:
    """Save a live stream as a healthy baseline for `twin fit`."""
    stop_signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: stop_signals.append(received))

    from twin.start.recorder import record
    from twin.start.stream import stream_of

    stream = stream_of(source, topic or [], asset, rate, ca_file)
    with showing_progress(log=True) as tell:
        lines = record(stream, out, seconds, lambda: bool(stop_signals), tell)
    print(*lines, sep="\n")
