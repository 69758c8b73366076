"""The rod's demo."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from simulators.rod import Rod, RodRun
from twin.demo.show import Scenario
from twin.fitting import fit
from twin.models import Model

BASELINE_S = 24
BASELINE_LOAD_STEP_S = 2.0
"""The load changes its level faster than in service, so that a short baseline sees the whole range."""
LATEST_ONSET_S = 8.0
DAMAGE_LEVEL = 20


def prepare(seconds: float, seed: int, tell: Callable[[str], None]) -> tuple[Model, Scenario]:
    healthy = RodRun(Rod(envelope_step_s=BASELINE_LOAD_STEP_S), seed=2 * seed)
    with TemporaryDirectory(prefix="twin-demo-") as folder:
        structure = healthy.rod.write_structure(Path(folder))
        model = fit([healthy.record(BASELINE_S)], structure=structure, progress=tell)
    onset_s = min(LATEST_ONSET_S, seconds / 2)
    live = RodRun(seed=2 * seed + 1, damage=DAMAGE_LEVEL, onset_s=onset_s)
    frames = live.frames(seconds, model.block_samples)
    return model, Scenario("rod-1", frames, onset_s, "The rod's joint starts to rub")
