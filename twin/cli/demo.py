import json
import math
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from twin.cli._options import Speed, positive
from twin.cli._shared import showing_progress

if TYPE_CHECKING:
    from twin.demo.show import Scenario
    from twin.models import Model

BASELINE_S = 24
BASELINE_LOAD_STEP_S = 2.0
"""The load changes its level faster than in service, so that a short baseline sees the whole range."""
LATEST_ONSET_S = 8.0
DAMAGE_LEVEL = 20


def command(
    asset: Annotated[Literal["rod"], typer.Argument(help="What to simulate.")] = "rod",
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

    say(f"Learning a twin from {BASELINE_S} s of a healthy {asset}. The first run also compiles it.")
    model, scenario = _rod(seconds, seed)
    say("\n".join(model.summary.lines()))
    length = f"{seconds:g} s of " * (seconds < math.inf)
    say(f"\nStreaming {length}new data. Ctrl-C ends it.")

    from twin.demo.show import Show

    show = Show(scenario, model, say)
    show.run(speed, port)
    say(show.conclusion())
    if as_json:
        print(json.dumps(show.outcome.line() | {"damage_at": scenario.damage_at_s}))


def _rod(seconds: float, seed: int) -> tuple["Model", "Scenario"]:
    from simulators.rod import Rod, RodRun
    from twin.demo.show import Scenario
    from twin.fitting import fit

    healthy = RodRun(Rod(envelope_step_s=BASELINE_LOAD_STEP_S), seed=2 * seed)
    with showing_progress(log=True) as tell, TemporaryDirectory(prefix="twin-demo-") as folder:
        structure = healthy.rod.write_structure(Path(folder))
        model = fit([healthy.record(BASELINE_S)], structure=structure, progress=tell)
    onset_s = min(LATEST_ONSET_S, seconds / 2)
    live = RodRun(seed=2 * seed + 1, damage=DAMAGE_LEVEL, onset_s=onset_s)
    frames = live.frames(seconds, model.block_samples)
    return model, Scenario("rod-1", frames, onset_s, "The rod's joint starts to rub")
