"""A bolted portal frame, solved by CalculiX and watched by accelerometers."""

from simulators.frame.deck import JOINTS, PortalFrame
from simulators.frame.rig import RATE_HZ, SENSORS, Rig

__all__ = ["JOINTS", "RATE_HZ", "SENSORS", "PortalFrame", "Rig"]
