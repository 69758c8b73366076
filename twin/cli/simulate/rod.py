import math
import os
import secrets
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from twin.cli._options import Speed, not_negative, positive
from twin.cli._shared import showing_progress
from twin.errors import InputError

FILE_SECONDS = 60.0
FILE_PIECE_SAMPLES = 1 << 16
MESSAGE_SAMPLES = 256


def command(
    out: Annotated[Path | None, typer.Option(help="Write a recording: .csv, .tsv or .parquet.")] = None,
    structure: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write structure.toml and its matrices.")
    ] = None,
    mqtt: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Publish to this broker. A password comes from TWIN_MQTT_PASSWORD."),
    ] = None,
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
    seed: Annotated[int | None, typer.Option(min=0, show_default="a new one, which is printed")] = None,
    unmeasured_load: Annotated[
        bool, typer.Option("--unmeasured-load", help="Add a load, a tenth as strong, that is not recorded.")
    ] = False,
    topic: str = "twin/rod-1/telemetry",
    payload: Literal["json", "binary"] = "json",
    speed: Speed = 1,
    ca_file: Annotated[Path | None, typer.Option(help="The authority that signed a TLS broker.")] = None,
) -> None:
    """A rod under a random load, with a nonlinear joint that can be damaged."""
    if (out and mqtt) or not (out or mqtt or structure):
        raise InputError("give either --out FILE or --mqtt URL, or just --structure FOLDER")
    if out and seconds == math.inf:
        raise InputError("a file cannot be endless: give --seconds a number")

    from simulators.rod import RodRun

    seed = secrets.randbelow(2**32) if seed is None else seed
    run = RodRun(seed=seed, damage=damage, onset_s=onset, noise=noise, unmeasured_load=unmeasured_load)
    rate_hz = run.rod.rate_hz
    if structure:
        print(f"Wrote {run.rod.write_structure(structure)}", file=sys.stderr)
    if out:
        from twin.signals import Frame
        from twin.writers import write_frames

        seconds = max(seconds or FILE_SECONDS, 1 / rate_hz)
        with showing_progress() as tell:

            def told(frame: Frame) -> Frame:
                tell(f"Simulating: {frame.index / rate_hz:g} of {seconds:g} s")
                return frame

            write_frames(out, map(told, run.frames(seconds, FILE_PIECE_SAMPLES)), rate_hz)
        print(f"Wrote {out}: {seconds:g} s, seed {seed}", file=sys.stderr)
    if mqtt:
        from twin.wire import encode_binary, encode_json
        from twin.wire.mqtt import Broker
        from twin.wire.publishing import publish

        broker = Broker.at(mqtt, password=os.environ.get("TWIN_MQTT_PASSWORD"), ca_file=ca_file)
        print(f"Publishing to {topic} at {broker}, seed {seed}. Ctrl-C ends it.", file=sys.stderr)
        encode = encode_json if payload == "json" else encode_binary
        publish(run.frames(seconds or math.inf, MESSAGE_SAMPLES), rate_hz, broker, topic, encode, speed)
