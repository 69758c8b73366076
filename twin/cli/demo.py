import importlib
import json
import math
import signal
import sys
from typing import Annotated, Literal

import typer

from twin.cli._options import Speed, positive
from twin.cli._shared import showing_progress


def command(
    asset: Annotated[Literal["rod", "uav", "panel"], typer.Argument(help="What to simulate.")] = "rod",
    seconds: Annotated[
        float, typer.Option(callback=positive, help="Of telemetry; inf goes on until Ctrl-C.")
    ] = 60,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only the result: a replay line plus damage_at.")
    ] = False,
    speed: Speed = 1,
    seed: Annotated[int, typer.Option(min=0, help="For the loads and the noise.")] = 0,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="The dashboard's.", show_default="8350, or a free one"),
    ] = None,
) -> None:
    """Learn a twin of a simulated structure, stream it over MQTT, damage it, and see the alarm."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)

    def say(text: str) -> None:
        (sys.stderr if as_json else sys.stdout).write(text + "\n")
        sys.stdout.flush()

    say(f"Learning a twin of a healthy {asset}. The first run also compiles it.")
    with showing_progress(log=True) as tell:
        model, scenario = importlib.import_module(f"twin.cli._demo_{asset}").prepare(seconds, seed, tell)
    say("\n".join(model.summary.lines()))
    length = f"{seconds:g} s of " * (seconds < math.inf)
    say(f"\nStreaming {length}new data. Ctrl-C ends it.")

    from twin.demo.show import Show

    show = Show(scenario, model, say)
    show.run(speed, port)
    say(show.conclusion())
    if as_json:
        print(json.dumps(show.outcome.line() | {"damage_at": scenario.damage_at_s}))
