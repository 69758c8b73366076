"""The airframe file that an operator of this aircraft would write."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path

from simulators.uav import design
from simulators.uav.flight import RATE_HZ
from simulators.uav.population import Airframe

FATIGUE = """\
# ILLUSTRATIVE: of the order of an aluminium tube that frets in its collars, and not from any test.
# One point on a Basquin curve of stress range. Put your own part's curve here.
[fatigue]
exponent = 4
stress_range_pa = 50e6
cycles = 2e6
stress_concentration = 1
rest_stress_pa = -10e6    # on the ground the wings hang
"""


def write_airframe(path: str | PathLike[str], airframe: Airframe | None = None) -> Path:
    """For any airframe of the fleet, or for one whose tube has been measured."""
    if airframe is None:
        tube = ["[{:g}, {:g}]".format(*design.ENVELOPE[name]) for name in design.CONDITIONS[6:]]
    else:
        tube = [str(airframe.tube_modulus_pa), str(airframe.tube_wall_m)]
    lines = [f"rate_hz = {RATE_HZ:g}", ""]
    lines += ["# Each column of x: a channel, a known number, or [low, high] for a fixed but unknown one."]
    lines += ["[conditions]", *(f'{name} = "{name}"' for name in design.CONDITIONS[:6])]
    lines += [f"{name} = {value}" for name, value in zip(design.CONDITIONS[6:], tube, strict=True)]
    lines += ["", "# Positions are to the right of the centre line; angles run from the top to the front."]
    shape = asdict(design.TUBE) | {"rings_m": list(design.TUBE.rings_m)}
    lines += ["[tube]", *(f"{name} = {value}" for name, value in shape.items())]
    lines += ['modulus_pa = "tube_modulus"', 'wall_m = "tube_wall"', "", "[gauges]"]
    for name, (position_m, angle_deg, direction_deg) in design.GAUGES.items():
        place = f"position_m = {position_m:g}, angle_deg = {angle_deg:g}, direction_deg = {direction_deg:g}"
        lines.append(f"{name} = {{ {place}, noise_microstrain = {design.GAUGE_NOISE_MICROSTRAIN:g} }}")
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([*lines, "", FATIGUE]))
    return path
