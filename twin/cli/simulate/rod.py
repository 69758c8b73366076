import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import Speed, not_negative, positive
from twin.cli.simulate._output import (
    CaFile,
    Mqtt,
    Payload,
    Seed,
    check_destination,
    chosen_seed,
    publish_streams,
    write_recording,
)

FILE_SECONDS = 60.0
FILE_PIECE_SAMPLES = 1 << 16
MESSAGE_SAMPLES = 256


def command(
    out: Annotated[Path | None, typer.Option(help="Write a recording: .csv, .tsv or .parquet.")] = None,
    structure: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write structure.toml and its matrices.")
    ] = None,
    mqtt: Mqtt = None,
    seconds: Annotated[
        float | None, typer.Option(callback=positive, show_default="60 to a file, endless over MQTT")
    ] = None,
    damage: Annotated[
        float,
        typer.Option(
            max=100, callback=not_negative, help="Friction in the joint: 1 low, 10 medium, 20 high."
        ),
    ] = 0,
    onset: Annotated[float, typer.Option(callback=not_negative, help="When the damage starts, in s.")] = 0,
    noise: Annotated[
        float, typer.Option(callback=not_negative, help="The sensors' noise variance over the signal's.")
    ] = 0.05,
    seed: Seed = None,
    unmeasured_load: Annotated[
        bool, typer.Option("--unmeasured-load", help="Add a load, a tenth as strong, that is not recorded.")
    ] = False,
    topic: str = "twin/rod-1/telemetry",
    payload: Payload = "json",
    speed: Speed = 1,
    ca_file: CaFile = None,
) -> None:
    """A rod under a random load, with a nonlinear joint that can be damaged."""
    check_destination(out, mqtt, seconds, structure, "--structure FOLDER")

    from simulators.rod import RodRun

    seed = chosen_seed(seed)
    run = RodRun(seed=seed, damage=damage, onset_s=onset, noise=noise, unmeasured_load=unmeasured_load)
    rate_hz = run.rod.rate_hz
    if structure:
        print(f"Wrote {run.rod.write_structure(structure)}", file=sys.stderr)
    if out:
        seconds = max(seconds or FILE_SECONDS, 1 / rate_hz)
        write_recording(out, run.frames(seconds, FILE_PIECE_SAMPLES), rate_hz, seconds, seed)
    if mqtt:
        streams = {topic: run.frames(seconds or math.inf, MESSAGE_SAMPLES)}
        publish_streams(streams, rate_hz, mqtt, payload, speed, ca_file, seed)
