"""A fixed-free rod with a nonlinear joint that can be damaged."""

from simulators.rod.definition import Rod
from simulators.rod.motion import RodRun

__all__ = ["Rod", "RodRun"]
