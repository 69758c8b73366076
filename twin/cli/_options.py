"""Options that several commands share."""

import math
from typing import Annotated

import typer

from twin.compute.devices import Device, checked


def positive(value: float | None) -> float | None:
    if value is not None and not value > 0:
        raise typer.BadParameter("it must be a number above 0")
    return value


def not_negative(value: float) -> float:
    if not 0 <= value < math.inf:
        raise typer.BadParameter("it must be a finite number, 0 or more")
    return value


Speed = Annotated[
    float, typer.Option(callback=not_negative, help="Times real time; 0 is as fast as possible.")
]
DeviceOption = Annotated[
    Device, typer.Option(callback=checked, help="auto takes a GPU only for a job that is faster on it.")
]
