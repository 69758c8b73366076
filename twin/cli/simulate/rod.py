import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from twin.cli._options import Speed, not_negative, positive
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

if TYPE_CHECKING:
    from collections.abc import Iterator

    from twin.signals import Frame

FILE_SECONDS = 60.0
MESSAGE_SAMPLES = 256


def command(
    out: RecordingOut = None,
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
    growth: Annotated[
        float, typer.Option(callback=not_negative, help="How long the damage takes to reach its level, in s.")
    ] = 0,
    weather: Annotated[
        float,
        typer.Option(max=20, callback=not_negative, help="The whole rod's stiffness wanders by this many %."),
    ] = 0,
    matrix_error: Annotated[
        float, typer.Option(min=-20, max=20, help="The matrices of --structure are this many % too stiff.")
    ] = 0,
    load: Annotated[
        Literal["random", "durability"], typer.Option(help="Durability is noise, dwells, a sweep and stops.")
    ] = "random",
    fault: Annotated[
        str | None,
        typer.Option(metavar="KIND:CHANNEL", help="A sensor fault from --onset on, such as gain:v16."),
    ] = None,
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

    from simulators.faults import Fault
    from simulators.rod import RodRun, Weather
    from simulators.rod.loads import LOADS

    seed = chosen_seed(seed)
    run = RodRun(
        seed=seed,
        damage=damage,
        onset_s=onset,
        noise=noise,
        unmeasured_load=unmeasured_load,
        growth_s=growth,
        stiffness=Weather(weather / 100, seed),
        load=LOADS[load],
    )
    rate_hz = run.rod.rate_hz
    try:
        broken = Fault.parse(fault, onset, seed=seed) if fault else None
    except ValueError as error:
        raise InputError(str(error)) from None
    if broken and (unknown := set(broken.channels) - set(run.rod.units)):
        raise InputError(f"the rod has no channel {min(unknown)}; it has {', '.join(run.rod.units)}")

    def frames(seconds: float, samples: int) -> "Iterator[Frame]":
        stream = run.frames(seconds, samples)
        return broken.stream(stream, rate_hz, run.rod.rms) if broken else stream

    if structure:
        print(f"Wrote {run.rod.write_structure(structure, error=matrix_error / 100)}", file=sys.stderr)
    if out:
        seconds = max(seconds or FILE_SECONDS, 1 / rate_hz)
        write_recording(out, frames(seconds, FILE_PIECE_SAMPLES), rate_hz, seconds, seed)
    if mqtt:
        streams = {topic: frames(seconds or math.inf, MESSAGE_SAMPLES)}
        publish_streams(streams, rate_hz, mqtt, payload, speed, ca_file, seed)
