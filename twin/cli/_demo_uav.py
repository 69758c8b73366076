"""The built-in airframe: the simulator's aircraft as a fleet model, and its demo."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from simulators import uav
from twin.fleet.fitting import calibrate, fit
from twin.models import Model

if TYPE_CHECKING:
    from twin.demo.show import Scenario

DEMO_FIELDS, DEMO_FLIGHTS, DEMO_SOFTENING = 500, 3, 0.25
CLIMB_S, LATEST_ONSET_S = 60.0, 15.0


def built_in(fields: int, form: str, tell: Callable[[str], None]) -> Model:
    tell(f"Simulating {fields} fields of the tube")
    x, y, names = uav.data_set(fields, seed=0)
    with TemporaryDirectory(prefix="twin-uav-") as folder:
        airframe = uav.write_airframe(Path(folder, "airframe.toml"))
        model = fit(x, y, names, airframe=airframe, form=form, progress=tell)
    assert isinstance(model, Model)
    return model


def prepare(seconds: float, seed: int, tell: Callable[[str], None]) -> tuple[Model, "Scenario"]:
    from twin.demo.show import Scenario

    fleet, airframe = built_in(DEMO_FIELDS, "cubic", tell), uav.Airframe.draw(seed)
    tell(f"Learning this airframe from {DEMO_FLIGHTS} healthy flights")
    first = seed * (DEMO_FLIGHTS + 1)
    model = calibrate(fleet, [uav.Flight(airframe, first + 1 + n).record() for n in range(DEMO_FLIGHTS)])
    # The demo joins the first flight after its climb, so that even a short one is all in the air.
    onset_s, skipped = min(LATEST_ONSET_S, seconds / 3), round(CLIMB_S * uav.RATE_HZ)
    flown = uav.fly(airframe, first, seconds + CLIMB_S, softening=DEMO_SOFTENING, onset_s=onset_s + CLIMB_S)
    frames = (replace(frame, index=frame.index - skipped) for frame in flown if frame.index >= skipped)
    return model, Scenario(
        "uav-1", frames, onset_s, f"The wing tube loses {100 * DEMO_SOFTENING:g} % of its stiffness"
    )
