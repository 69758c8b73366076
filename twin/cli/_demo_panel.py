"""The panel for `twin demo`. It takes minutes to settle, so its clock runs faster than a real one's."""

from collections.abc import Callable
from dataclasses import replace

from simulators.panel import Body, Disbond, PanelRun, reference_panel
from twin.demo.show import Scenario
from twin.models import Model
from twin.models.summary import Remarks
from twin.multiscale.panel import fit_panel

COMPRESSION = 50
BASELINE_S = 7200
"""Of the panel's own time."""
LATEST_ONSET_S = 8.0
CELL = "F3"


def prepare(seconds: float, seed: int, tell: Callable[[str], None]) -> tuple[Model, Scenario]:
    body = Body(reference_panel(), 1 + seed)
    tell("Simulating a healthy panel")
    healthy = PanelRun(body, 2 * seed)
    recording = replace(healthy.record(BASELINE_S), rate_hz=COMPRESSION * healthy.rate_hz)
    model = fit_panel(body.panel, [recording], progress=tell)
    note = f"Time is compressed: each second here stands for {COMPRESSION} s of the real panel."
    onset_s = min(LATEST_ONSET_S, seconds / 2)
    live = PanelRun(body, 2 * seed + 1, Disbond.at(body.panel, CELL), COMPRESSION * onset_s)
    frames = live.frames(COMPRESSION * seconds, model.block_samples)
    return (
        replace(model, summary=Remarks((note, *model.summary.lines()))),
        Scenario("panel-1", frames, onset_s, f"Cell {CELL} of the panel disbonds"),
    )
