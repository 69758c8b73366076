import math
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import Speed, not_negative
from twin.cli._shared import Ray, Workers, check_targets, showing_progress
from twin.cli.simulate._output import (
    FILE_PIECE_SAMPLES,
    CaFile,
    Mqtt,
    Payload,
    Seed,
    chosen_seed,
    publish_streams,
    write_recording,
)
from twin.errors import InputError

SAMPLES, DRAWS = 2000, 400
MOST_FIELDS = 100_000
FLIGHT_RANGE_S = (10, 4 * 3600)
MESSAGE_SAMPLES = 10
DATA_OPTIONS = {"samples", "fixed_states", "draws"}
FLIGHT_OPTIONS = {"airframe", "seconds", "flights", "softening", "onset"}
FLEET_OPTIONS = {"fleet", "soften", "payload", "speed", "ca_file"}
FILE_OPTIONS = {"workers", "ray"}
COST_S_PER_FIELD, COST_PER_SECOND = 2e-3, 1e-4


def _flight_length(seconds: float) -> float:
    if not FLIGHT_RANGE_S[0] <= seconds <= FLIGHT_RANGE_S[1]:
        raise typer.BadParameter("a flight lasts from {} to {} s".format(*FLIGHT_RANGE_S))
    return seconds


def command(
    context: typer.Context,
    out: Annotated[
        Path | None, typer.Option(help="Write a data set (.npz) or flights (.csv, .tsv or .parquet).")
    ] = None,
    airframe_file: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Write the file for `twin fleet fit --airframe`.")
    ] = None,
    mqtt: Mqtt = None,
    samples: Annotated[int, typer.Option(min=1, help="Fields in a data set.")] = SAMPLES,
    fixed_states: Annotated[
        int | None, typer.Option(min=1, help="Instead: draws at this many conditions, to judge a model by.")
    ] = None,
    draws: Annotated[int, typer.Option(min=1, help="Fields at each fixed state.")] = DRAWS,
    airframe: Annotated[
        int | None,
        typer.Option(
            min=1,
            show_default="1 flies; the airframe file fits any",
            help="The airframe's number, which fixes its scatter. A fleet counts on from it.",
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(callback=_flight_length, help="Each flight's length.")] = 600,
    flights: Annotated[
        int | None,
        typer.Option(min=1, show_default="1 to a file, endless over MQTT", help="Flown one after another."),
    ] = None,
    softening: Annotated[
        float, typer.Option(max=0.9, callback=not_negative, help="The tube's lost modulus: 0.1 is 10 %.")
    ] = 0,
    onset: Annotated[float, typer.Option(callback=not_negative, help="When the tube softens, in s.")] = 0,
    fleet: Annotated[
        int, typer.Option(min=1, max=100, help="Airframes that publish, each to twin/uav-NUMBER/telemetry.")
    ] = 1,
    soften: Annotated[
        int | None,
        typer.Option(metavar="NUMBER", show_default="the first", help="The one of the fleet that softens."),
    ] = None,
    seed: Seed = None,
    payload: Payload = "json",
    speed: Speed = 1,
    ca_file: CaFile = None,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """A fleet of small aircraft: fields of the wing tube to learn from, or flights with strain gauges."""
    if (out and mqtt) or not (out or mqtt or airframe_file):
        raise InputError("give either --out FILE or --mqtt URL, or just --airframe-file TOML")
    check_targets([out, airframe_file], [])
    if out and out.suffix.lower() == ".npy":
        raise InputError(f"{out}: a data set holds several arrays, so its name must end in .npz")
    is_data = bool(out and out.suffix.lower() == ".npz")
    if is_data:
        usable = FILE_OPTIONS | DATA_OPTIONS - {"samples" if fixed_states else "draws"}
        job = "--fixed-states" if fixed_states else "a data set without --fixed-states"
    elif mqtt:
        usable, job = FLIGHT_OPTIONS | FLEET_OPTIONS, "flights over MQTT"
    elif out:
        usable, job = FILE_OPTIONS | FLIGHT_OPTIONS, "flights to a file; a data set's name ends in .npz"
    else:
        usable, job = set(), "the airframe file alone"
    _refuse_unused(context, usable | {"airframe"} if airframe_file else usable, job)
    if (count := fixed_states * draws if fixed_states else samples) > MOST_FIELDS:
        raise InputError(f"{count:,} fields are too many for one file; the limit is {MOST_FIELDS:,}")
    numbers = range(airframe or 1, (airframe or 1) + fleet)
    if soften is not None and not (soften in numbers and softening):
        raise InputError(f"--soften needs --softening, and a number from {numbers[0]} to {numbers[-1]}")

    from simulators import uav
    from twin.compute.pool import Pool

    seed = chosen_seed(seed)
    if airframe_file:
        measured = uav.Airframe.draw(airframe) if airframe else None
        print(f"Wrote {uav.write_airframe(airframe_file, measured)}", file=sys.stderr)
    total_s = flights * seconds if flights else math.inf if mqtt else seconds
    cost_s = COST_S_PER_FIELD * count if is_data else COST_PER_SECOND * total_s
    mapper = partial(Pool(workers, ray).map, cost_s=0 if mqtt else cost_s)
    streams = {
        f"twin/uav-{number}/telemetry": uav.fly(
            uav.Airframe.draw(number),
            seed + place,
            total_s,
            seconds,
            softening if number == (soften or numbers[0]) else 0,
            onset,
            MESSAGE_SAMPLES if mqtt else FILE_PIECE_SAMPLES,
            mapper,
        )
        for place, number in enumerate(numbers)
    }
    if mqtt:
        publish_streams(streams, uav.RATE_HZ, mqtt, payload, speed, ca_file, seed)
    elif out and is_data:
        import numpy as np

        from twin.files import replacing

        with replacing(out) as file, showing_progress() as tell:
            tell(f"Simulating {count:,} fields")
            if fixed_states:
                x = uav.conditions(fixed_states, seed)
                y = uav.fields(x, draws, seed, mapper)
            else:
                x, y, _ = uav.data_set(samples, seed, mapper)
            np.savez(file, x=x, y=y.astype(np.float32), names=uav.CONDITIONS)
        print(f"Wrote {out}: x {x.shape}, y {y.shape}, seed {seed}", file=sys.stderr)
    elif out:
        (frames,) = streams.values()
        write_recording(out, frames, uav.RATE_HZ, total_s, seed)


def _refuse_unused(context: typer.Context, usable: set[str], job: str) -> None:
    for name in sorted((FILE_OPTIONS | DATA_OPTIONS | FLIGHT_OPTIONS | FLEET_OPTIONS) - usable):
        source = context.get_parameter_source(name)
        if source and source.name == "COMMANDLINE":
            raise InputError(f"--{name.replace('_', '-')} has no meaning for {job}")
