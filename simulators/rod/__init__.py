"""A fixed-free rod with a nonlinear joint that can be damaged."""

from simulators.rod.definition import Rod
from simulators.rod.motion import RodRun
from simulators.rod.weather import Weather

__all__ = ["Rod", "RodRun", "Weather"]
