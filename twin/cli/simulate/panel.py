import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import Speed, not_negative, positive
from twin.cli._shared import check_targets
from twin.cli.simulate._output import (
    FILE_PIECE_SAMPLES,
    CaFile,
    Mqtt,
    Payload,
    RecordingOut,
    Seed,
    check_destination,
    chosen_seed,
    publish_streams,
    write_recording,
)
from twin.errors import InputError

FILE_SECONDS = 7200.0


def command(
    out: RecordingOut = None,
    panel_file: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Write the description for `twin multiscale panel`.")
    ] = None,
    mqtt: Mqtt = None,
    seconds: Annotated[
        float | None, typer.Option(callback=positive, show_default="7200 to a file, endless over MQTT")
    ] = None,
    panel: Annotated[int, typer.Option(min=1, help="The panel's number, which fixes its structure.")] = 1,
    disbond: Annotated[
        str | None, typer.Option(metavar="PLACE", help="A cell such as C4, or a centre X,Y in m.")
    ] = None,
    severity: Annotated[
        float,
        typer.Option(max=0.999, callback=not_negative, help="The disbond's share of lost conductivity."),
    ] = 0.9,
    onset: Annotated[float, typer.Option(callback=not_negative, help="When it disbonds, in s.")] = 0,
    described_by: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Simulate a panel of your own description.")
    ] = None,
    power: Annotated[
        float, typer.Option(max=1e6, callback=positive, help="Each heater's highest, in W.")
    ] = 8,
    hold: Annotated[
        float,
        typer.Option(max=1e9, callback=positive, help="The mean time between changes of heating, in s."),
    ] = 450,
    rate: Annotated[float, typer.Option(metavar="HZ", max=1e4, callback=positive)] = 1,
    seed: Seed = None,
    topic: str = "twin/panel-1/telemetry",
    payload: Payload = "json",
    speed: Speed = 1,
    ca_file: CaFile = None,
) -> None:
    """A heated composite panel with a few thermocouples, which can disbond."""
    check_destination(out, mqtt, seconds, panel_file, "--panel-file TOML")
    if onset and not disbond:
        raise InputError("--onset needs --disbond, such as --disbond C4")
    check_targets([out, panel_file], [described_by])

    from simulators.panel import DESCRIPTION, Body, Disbond, PanelRun
    from twin.files import replacing
    from twin.mechanics.panel_file import read_panel

    source, seed = described_by or DESCRIPTION, chosen_seed(seed)
    description = read_panel(source)
    patch = Disbond.at(description, disbond, severity) if disbond else None
    if panel_file:
        with replacing(panel_file) as file:
            file.write(source.read_bytes())
        print(f"Wrote {panel_file}", file=sys.stderr)
    run = PanelRun(Body(description, panel), seed, patch, onset, rate, power, hold)
    if out:
        seconds = max(seconds or FILE_SECONDS, 1 / rate)
        write_recording(out, run.frames(seconds, FILE_PIECE_SAMPLES), rate, seconds, seed)
    if mqtt:
        streams = {topic: run.frames(seconds or math.inf, math.ceil(rate))}
        publish_streams(streams, rate, mqtt, payload, speed, ca_file, seed)
